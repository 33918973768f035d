"""`cgmeter check --measure` with software events. tests/vm has the hardware ones."""

import os
import re
import shutil

import pytest

from harness import run_cgmeter


@pytest.fixture
def measure(cgroups):
    def run(*flags, status=0, prefix=()):
        """Returns the findings of --measure, each with its fix on one line."""
        result = run_cgmeter("check", "--measure", "--web.listen-address=127.0.0.1:0",
                             cgroups.include_flag, *flags, prefix=prefix)
        assert result.returncode == status, result.stdout + result.stderr
        output = re.sub(" +", " ", result.stdout).replace("\n fix:", " fix:")
        return "\n".join(re.findall(r"^\w+ measure .*", output, re.MULTILINE))
    return run


def sysfs_with(directory, file, cpus):
    """A sysfs in which `file` lists `cpus`."""
    cpu = directory / "devices/system/cpu"
    cpu.mkdir(parents=True)
    shutil.copy("/sys/devices/system/cpu/online", cpu)
    (cpu / file).write_text(",".join(map(str, cpus)) + "\n")
    return f"--path.sysfs={directory}"


def test_software_events_and_their_formulas_are_plausible(measure):
    output = measure("--perf.events=task-clock,faults:u", "--perf.groups=scheduler")
    subjects = ["task-clock", "faults:u", "cpu-clock", "context-switches", "page-faults"]
    subjects += [f"group scheduler, {name}" for name in (
        "cpus_utilized", "switches_per_second", "microseconds_per_switch",
        "page_faults_per_second")]
    for subject in subjects:
        assert re.search(rf"^ok measure {subject}: plausible: .*, expected ", output, re.MULTILINE)
    assert "note measure major-faults: not judged" in output


def test_migrations_need_a_second_cpu(measure):
    cpus = sorted(os.sched_getaffinity(0))
    alone = measure("--perf.events=migrations", prefix=["taskset", "-c", str(cpus[0])])
    assert f"on CPU {cpus[0]}\n" in alone and "migrations: not judged" in alone
    if len(cpus) > 1:
        assert "migrations: plausible: 10 for" in measure("--perf.events=migrations")


def test_a_wrong_encoding_fails(measure):
    output = measure("--perf.events=software/config=3,name=page-faults/", status=1)
    assert re.search(r"FAIL measure page-faults: implausible: \d+ for page faults, expected "
                     r".* fix: It does not count what its name says", output)


def test_an_unknown_event_runs_every_workload_and_is_not_called_plausible(measure):
    output = measure("--perf.events=cgroup-switches")
    assert "note measure cgroup-switches: nothing is known about this event; it counted" in output
    assert "plausible" not in output and "WARN" not in output


def test_nothing_to_measure_fails(measure):
    assert "FAIL measure there is no event" in measure("--no-collector.perf", status=1)


@pytest.mark.parametrize("file", ["isolated", "nohz_full"])
def test_isolated_cpus_are_left_alone(measure, tmp_path, file):
    first, *others = sorted(os.sched_getaffinity(0))
    flags = ["--perf.events=faults,migrations", "--path.cgroupfs=/sys/fs/cgroup"]
    output = measure(*flags, sysfs_with(tmp_path / "some", file, others))
    assert f"on CPU {first}\n" in output and "faults: plausible" in output
    assert "migrations: not judged" in output
    output = measure(*flags, sysfs_with(tmp_path / "all", file, [first, *others]))
    assert "WARN measure nothing was measured: each CPU is isolated" in output
    assert "plausible" not in output


def test_each_core_pmu_is_measured_on_a_cpu_of_its_own(measure, tmp_path):
    """These PMUs have the software PMU's type, so that the real kernel counts their events."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    sysfs = sysfs_with(tmp_path, "isolated", [])
    for name, file, cpu in (("cpu_core", "cpus", cpus[0]), ("cpu_atom", "cpus", cpus[1]),
                            ("uncore_box", "cpumask", cpus[1])):
        pmu = tmp_path / "bus/event_source/devices" / name
        pmu.mkdir(parents=True)
        (pmu / "type").write_text("1\n")
        (pmu / file).write_text(f"{cpu}\n")
    output = measure(sysfs, "--path.cgroupfs=/sys/fs/cgroup",
                     "--perf.events=cpu_core/config=2,name=faults/,cpu_atom/config=3,name=faults/,"
                     "uncore_box/config=0,name=cycles/", status=1)
    assert f"on CPU {cpus[0]} for cpu_core" in output and f"on CPU {cpus[1]} for cpu_atom" in output
    assert "ok measure faults (cpu_core): plausible" in output
    assert "FAIL measure faults (cpu_atom): implausible" in output
    assert len(re.findall("note measure cycles: nothing is known .* counted [1-9]", output)) == 1


def test_the_workloads_keep_within_the_memory_limit(measure, cgroups, tmp_path):
    pod = cgroups.child("pod")
    limit = pod.file("memory.max") or pod.file("memory.limit_in_bytes")
    if not limit:
        pytest.skip("needs the memory controller")
    enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(limit.parent / "cgroup.procs")]
    every_workload = "--perf.events=cgroup-switches"
    limit.write_text(str(64 << 20))
    assert "WARN" not in measure(every_workload, prefix=enter)

    # A real limit that is this tight would end the rest of the check, so it is only shown.
    (tmp_path / "limit").write_text(str(9 << 20))
    show = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"',
            str(tmp_path / "limit"), str(limit)]
    assert re.search(r"WARN measure the workload 'loads from memory' did not run: it needs 10 MiB, "
                     r"and the memory limit leaves \d fix: Raise",
                     measure(every_workload, prefix=enter + show))
