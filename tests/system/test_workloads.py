"""Which cgroups are workloads, and what a container takes in from its children."""

import json
import subprocess

import pytest

from harness import run_cgmeter
from harness.fixture_host import WEB, FixtureHost
from harness.limits import have_forks_refused, have_one_killed, limit_memory
from real_cgroups import CPU, MIB, OOM, REFUSED, daemon_for

ID = "c2" * 32


def workloads(scrape, tree):
    return {s.labels["id"].removeprefix(tree.id): (s.labels["kind"], s.labels["workload"])
            for s in scrape.select("container_workload_info")}


def test_workloads_do_not_nest_and_hold_every_task(cgroups):
    with daemon_for(cgroups) as daemon:
        for path in ("system.slice/nginx.service/workers",
                     f"system.slice/web.service/libpod-payload-{ID}/init.scope",
                     "system.slice/web.service/runtime",
                     r"machine.slice/machine-qemu\x2d1\x2ddb\x2d2.scope/libvirt/vcpu0",
                     "lxc.payload.box/system.slice/cron.service",
                     "system.slice/slurmstepd.scope/job_7/step_0",
                     "batch/one"):
            cgroups.child(path).spawn("sleep", "600")
        cgroups.child("batch/unused")
        cgroups.child("empty.slice")
        scrape = daemon.scrape_until(lambda s: len(workloads(s, cgroups)) >= 7, "the container")
        assert "no name for the container" in daemon.log
    found = workloads(scrape, cgroups)
    assert found == {
        "/system.slice/nginx.service": ("service", "nginx.service"),
        f"/system.slice/web.service/libpod-payload-{ID}": ("container", ID[:12]),
        "/system.slice/web.service/runtime": (
            "cgroup", f"{cgroups.id}/system.slice/web.service/runtime"),
        r"/machine.slice/machine-qemu\x2d1\x2ddb\x2d2.scope": ("vm", "db-2"),
        "/lxc.payload.box": ("container", "box"),
        "/system.slice/slurmstepd.scope/job_7": ("job", "slurm/7"),
        "/batch/one": ("cgroup", f"{cgroups.id}/batch/one"),
    }
    assert sum(scrape.value(CPU, id=cgroups.id + path) for path in found) == pytest.approx(
        scrape.value(CPU, id=cgroups.id), abs=1e-4)
    assert scrape.one(CPU, id=f"{cgroups.id}/system.slice/nginx.service").labels.keys() == {
        "id", "cpu"}


def test_a_cgroup_that_held_tasks_before_the_start_is_a_workload(cgroups):
    cgroups.child("old").spawn("sleep", "600")
    with daemon_for(cgroups) as daemon:
        assert list(workloads(daemon.scrape(), cgroups)) == ["/old"]


def stat_counts(cgroups, *flags):
    """cpu-clock, by the name in the output."""
    result = run_cgmeter("stat", cgroups.include_flag, "-x,", "-ecpu-clock", *flags)
    assert result.returncode == 0, result.stderr
    rows = [line.split(",") for line in result.stdout.splitlines() if "cpu-clock" in line]
    return {row[3]: row[0] for row in rows}


@pytest.mark.parametrize("name, shown", [
    ("nginx.service", "nginx.service"), ("ng*.service", "nginx.service"),
    ("nginx", "nginx.service"), ("ng*", "nginx.service"),
    ("{top}/system.slice/nginx.service", "nginx.service"), ("one", "{top}/batch/one"),
    ("/sys/fs/cgroup{top}/system.slice", "{top}/system.slice")])
def test_stat_and_why_take_the_same_names_and_durations(cgroups, name, shown):
    name, shown = (text.format(top=cgroups.id) for text in (name, shown))
    for path in ("system.slice/nginx.service", "batch/one"):
        cgroups.child(path).spawn("sh", "-c", "while :; do :; done")
    cgroups.child("other.slice/cron.service").spawn("sleep", "600")
    [(label, milliseconds)] = stat_counts(cgroups, "--container", name, "--duration=0.2s").items()
    assert label == shown and float(milliseconds) > 0
    why = json.loads(run_cgmeter("why", cgroups.include_flag, name, "-j", "--duration=0.2s").stdout)
    assert [each["id"].rsplit("/")[-1] for each in why["workloads"]] == [
        "one" if name == "one" else "nginx.service"]


@pytest.mark.parametrize("name", ["web", "*"])
def test_a_name_that_fits_a_container_gives_stat_no_service(cgroups, tmp_path, name):
    state = tmp_path / "containers" / ID / "config.v2.json"
    state.parent.mkdir(parents=True)
    state.write_text(json.dumps({"Name": "/web"}))
    for path in (ID, "web.service"):
        cgroups.child(path).spawn("sleep", "600")
    assert list(stat_counts(cgroups, f"--runtime.docker-root={tmp_path}", "--container", name,
                            "--timeout=1")) == ["web"]


def test_with_wait_a_pattern_is_not_satisfied_by_a_service(cgroups):
    """A command lets the workload be missing, so stat reports on whatever it has selected."""
    cgroups.child("job.service").spawn("sleep", "600")
    assert list(stat_counts(cgroups, "--wait", "--container=job", "true")) == ["job.service"]
    assert list(stat_counts(cgroups, "--wait", "--container=jo[b]", "true")) == []


@pytest.mark.parametrize("flags", [[], ["-docker_only"]], ids=["every cgroup", "containers only"])
def test_a_container_takes_in_its_plain_children_and_no_sum_counts_twice(cgroups, tmp_path, flags):
    state = tmp_path / "containers" / ID / "config.v2.json"
    state.parent.mkdir(parents=True)
    state.write_text(json.dumps({"Name": "/web"}))
    container = cgroups.child(ID)
    payload = container.child("container")
    limit_memory(payload, 32 * MIB)
    with daemon_for(cgroups, f"--runtime.docker-root={tmp_path}", "--collector.process",
                    "--collector.schedstat", *flags) as daemon:
        have_one_killed(payload)
        have_forks_refused(payload, 5)
        payload.write({"pids.max": 9})
        for _ in range(2):
            payload.spawn("sleep", "600", stdin=subprocess.DEVNULL)
        scrape = daemon.scrape_until(
            lambda s: s.value("container_tasks_state", name="web", state="sleeping") == 2, "rest")
        for family, value in {OOM: 1, REFUSED: 5, "container_processes": 2,
                              "container_file_descriptors": 6}.items():
            assert scrape.value(family, name="web") == scrape.total(family) == value, family
        assert scrape.total("container_tasks_state") == 2
        assert scrape.value("container_cpu_schedstat_run_seconds_total", name="web") > 0
        assert scrape.value("container_spec_memory_limit_bytes", name="web") == 32 * MIB
        assert scrape.value("container_threads_max", name="web") == 9

        payload.remove()
        scrape = daemon.scrape()
    for family, value in {OOM: 1, REFUSED: 5}.items():
        assert scrape.value(family, name="web") == scrape.total(family) == value, family


def test_a_container_is_throttled_as_much_as_the_worse_of_cruns_two_levels(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    for cgroup, quota, periods, microseconds in ((WEB, 21000, 189, 7_000_000),
                                                 (f"{WEB}/container", 20500, 186, 18_000_000)):
        host.write_cgroup(cgroup, {
            "cpu.max": f"{quota} 100000\n",
            "cpu.stat": f"nr_periods 204\nnr_throttled {periods}\nthrottled_usec {microseconds}\n"})
    with host.daemon() as daemon:
        scrape = daemon.scrape()
    for family, value in {"spec_cpu_quota": 20500, "cpu_cfs_periods_total": 204,
                          "cpu_cfs_throttled_periods_total": 189,
                          "cpu_cfs_throttled_seconds_total": 18}.items():
        assert scrape.value(f"container_{family}", name="web") == value


def test_refused_forks_are_counted_once_where_the_kernel_sums_them_up(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    host.write_cgroup("/pod", {"pids.events": "max 7\n", "pids.events.local": "max 3\n"})
    host.write_cgroup("/pod/job", {"pids.events": "max 4\n", "pids.events.local": "max 4\n"})
    with host.daemon() as daemon:
        scrape = daemon.scrape()
    assert [scrape.value(REFUSED, id=path) for path in ("/pod", "/pod/job")] == [3, 4]


def test_a_service_that_has_run_a_container_stays_no_workload(cgroups):
    service = cgroups.child("runner.service")
    cgroups.child("slurmstepd.scope")
    with daemon_for(cgroups) as daemon:
        assert list(workloads(daemon.scrape(), cgroups)) == ["/runner.service"]
        box = service.child("lxc.payload.box")
        assert list(workloads(daemon.scrape(), cgroups)) == ["/runner.service/lxc.payload.box"]
        box.remove()
        assert not workloads(daemon.scrape(), cgroups)


def test_throttling_does_not_leap_when_one_of_cruns_levels_loses_its_quota_for_a_while(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    for cgroup, periods in ((WEB, 10), (f"{WEB}/container", 50)):
        host.write_cgroup(cgroup, {"cpu.max": "20000 100000\n",
                                   "cpu.stat": f"nr_periods 60\nnr_throttled {periods}\n"})
    with host.daemon() as daemon:
        for quota in (20000, "max", 20000):
            host.write_cgroup(f"{WEB}/container", {"cpu.max": f"{quota} 100000\n"})
            scrape = daemon.scrape()
            assert scrape.value("container_cpu_cfs_throttled_periods_total", name="web") == 50


@pytest.mark.parametrize(("outer", "inner"), [(20000, 50000), (50000, 20000), ("max", 20000),
                                              (20000, "max")])
def test_the_tighter_limit_of_cruns_two_levels_is_the_containers(tmp_path, outer, inner):
    host = FixtureHost(tmp_path, "v2")
    for cgroup, limit in ((WEB, outer), (f"{WEB}/container", inner)):
        host.write_cgroup(cgroup, {"cpu.max": f"{limit} 100000\n", "memory.max": f"{limit}\n"})
    with host.daemon() as daemon:
        scrape = daemon.scrape()
    for family in ("container_spec_cpu_quota", "container_spec_memory_limit_bytes"):
        assert scrape.value(family, name="web") == 20000
