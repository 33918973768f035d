"""`cgmeter stat` on this host's cgroups."""

import csv
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import output_of, require_program, run_cgmeter, wait_until
from harness.backends import BACKENDS, require_backend
from harness.limits import limit_cpu
from stat_runner import Stat, burn, rows, values

POD_UIDS = {"cart": "0a1b2c3d-0000-4000-8000-000000000001",
            "till": "0a1b2c3d-0000-4000-8000-000000000002"}
# Numbers as in German. All of de_DE takes seconds to compile.
COMMA_LOCALE = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


@pytest.fixture
def stat(cgroups):
    return Stat(cgroups)


def by_event(text):
    return {event: value for (_, event), value in values(text).items()}


@pytest.mark.parametrize("command, status", [
    (["true"], 0), (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -USR1 $$"], 138),
    (["/no/such/program"], 127), (["/dev/null"], 126)])
def test_the_exit_status_is_the_commands(stat, command, status):
    output, log = stat.run("--", *command, status=status)
    if status in (126, 127):
        assert not output and f"can't run '{command[0]}'" in log
    else:
        assert "CPUs utilized" in output


def test_a_command_is_counted_from_its_start_with_its_children(stat):
    output, _ = stat.run("-x,", "--times", "--", "sh", "-c", '"$@"; sleep 0.3', "-",
                         *burn(0.2, pages=3000))
    counts = by_event(output)
    assert {re.sub(r"[-0-9a-f]+$", "", row.cgroup) for row in rows(output)} == {
        f"{stat.home.id}/cgmeter-stat"}
    assert 3000 <= counts["page-faults"] < 6000
    assert counts["cpu-clock"] >= 190
    # Time asleep is no CPU time. cgroup v1 counts the latter in ticks.
    assert 0.15e9 <= counts["user_time"] + counts["system_time"] <= counts["cpu-clock"] * 1.3e6
    if counts["cpu_wait_time"] is not None:
        assert counts["blocked_time"] >= 0.1e9


@pytest.mark.parametrize("flag", ["--no-cgroup.bpf", "--no-cgroup.bpf-reads",
                                  "--cgroup.max-tracked=10000"])
def test_a_flag_that_selects_nothing_leaves_the_command_as_the_scope(stat, flag):
    output, _ = stat.run("-x,", flag, "--", "true")
    assert {re.sub(r"[-0-9a-f]+$", "", row.cgroup) for row in rows(output)} == {
        f"{stat.home.id}/cgmeter-stat"}


def test_a_command_inherits_nothing_of_stats_own(stat):
    prefix = ["prlimit", "--nofile=500:"]
    for probe in (["grep", "-E", "^Sig(Blk|Ign)|open files", "/proc/self/status",
                   "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        output, _ = stat.run("-o", os.devnull, "--", *probe, prefix=prefix)
        assert output == subprocess.check_output([*prefix, *probe], text=True)


def test_what_a_command_leaves_running_moves_to_the_callers_cgroup(stat):
    output, _ = stat.run("-o", os.devnull, "--", "sh", "-c", "sleep 600 >&- 2>&- & echo $!")
    assert "cgmeter-stat" not in Path(f"/proc/{int(output)}/cgroup").read_text()


def test_a_timeout_ends_the_command(stat):
    output, _ = stat.run("--timeout=100", "--", "sh", "-c", "sleep 600; sleep 600")
    assert float(re.match(r"Totals for (\S+) s", output)[1]) >= 0.1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_the_totals(stat, cgroups, tmp_path, stop):
    job, output = cgroups.child("job"), tmp_path / "counts"
    job.run(*burn(0.05, pages=5000))  # before the start, so not counted
    process = stat.spawn("-x,", "--times", "-G", job.id, "-o", output)
    wait_until(output.exists, "the start", interval=0.01)
    job.run("true")
    process.send_signal(stop)
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 0
    counts = by_event(output.read_text())
    assert 0 < counts["page-faults"] < 5000
    assert counts["user_time"] + counts["system_time"] <= counts["cpu-clock"] * 1e6 + 25e6


def test_ctrl_c_ends_intervals_with_their_sum(stat, cgroups):
    job = cgroups.child("job")
    process = stat.spawn("-x,", "-I", "20", "-e", "page-faults", "-G", job.id)
    first = process.stdout.readline()
    job.run(*burn(0.05, pages=1000))
    process.send_signal(signal.SIGINT)
    *intervals, summary = csv.reader([first, *process.stdout])
    assert process.wait(60) == 0
    assert summary[0] == "summary" and len(summary) == len(intervals[0]) == 9
    assert int(summary[1]) == sum(int(row[1]) for row in intervals if row[1].isdigit()) >= 1000


@pytest.mark.parametrize("by_terminal", [True, False])
def test_the_command_gets_ctrl_c_once(stat, by_terminal):
    keyboard, terminal = pty.openpty()
    process = stat.spawn("--", "/usr/bin/python3", "-S", "-c", """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print(flush=True)
signal.sigwait([signal.SIGINT])
raise SystemExit(2 if signal.sigtimedwait([signal.SIGINT], 0.3) else 41)""",
                         prefix=["setsid", "--ctty"], stdin=terminal)
    assert process.stdout.readline()
    if by_terminal:
        os.write(keyboard, b"\x03")
    else:
        process.send_signal(signal.SIGINT)
    assert "CPUs utilized" in process.stdout.read()
    assert process.wait(60) == 41 and not stat.leftovers()
    os.close(keyboard)
    os.close(terminal)


def test_it_ends_and_cleans_up_when_nobody_reads(stat):
    process = stat.spawn("-I", "10", "--", "sleep", "600")
    process.stdout.close()
    assert process.wait(60) == 0 and not stat.leftovers()


def test_a_signal_ends_it_while_the_reader_takes_nothing(stat):
    process = stat.spawn("-I", "1", "--", "sleep", "600", pipesize=4096)
    select.select([process.stdout], [], [], 60)
    time.sleep(0.3)  # for the pipe to fill
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM and not stat.leftovers()


def test_a_fifo_is_waited_for_until_a_signal(stat, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    patient = stat.spawn("-x,", "-e", "cs", "-o", fifo, "--", "true")
    assert ",cs," in fifo.read_text() and patient.wait(60) == 0
    stopped = stat.spawn("-o", fifo, "--", "true")
    wait_until(stat.leftovers, "the command's cgroup")
    stopped.terminate()
    assert stopped.wait(60) == 1 and "nobody has opened it" in stopped.stderr.read()


def test_a_command_may_make_the_shared_output_non_blocking(stat):
    process = stat.spawn("-I", "1", "--", "/usr/bin/python3", "-S", "-c",
                         "import os, time; os.set_blocking(1, False); time.sleep(0.5); os._exit(7)",
                         pipesize=4096)
    time.sleep(1)
    assert "CPUs utilized" in process.stdout.read() and process.wait(60) == 7


def test_a_child_that_outlasts_the_command_and_the_signal_is_killed(stat):
    process = stat.spawn("--", "sh", "-c", "sh -c 'trap \"\" TERM; echo $$; exec sleep 600' & wait")
    child = os.pidfd_open(int(process.stdout.readline()))
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    assert select.select([child], [], [], 60)[0]
    os.close(child)


def test_a_full_disk_is_an_error(stat):
    assert "No space left" in stat.run("-o", "/dev/full", "--", "true", status=1)[1]


def test_interval_count_and_append(stat, tmp_path):
    output = tmp_path / "counts"
    output.write_text("old\n")
    for more in ([], ["--append"]):
        stat.run("-j", "-I", "10", "--interval-count=3", "-e", "cs", "-G", stat.home.id, "-o",
                 output, *more)
    times = [json.loads(line)["interval"] for line in output.read_text().splitlines()]
    assert len(times) == 6
    assert 0.01 <= times[0] < times[1] < times[2] and times[2] >= 0.03


def test_throttling_is_told_from_cpu_time(stat, cgroups):
    job = cgroups.child("job")
    limit_cpu(job, 0.01)

    def throttled():
        stat_file = dict(line.split() for line in job.file("cpu.stat").read_text().splitlines())
        return int(stat_file.get("throttled_time") or int(stat_file["throttled_usec"]) * 1000)

    def spin_until_throttled():
        before = throttled()
        spinner = job.spawn("sh", "-c", "while :; do :; done")
        wait_until(lambda: throttled() > before + 0.1e9, "throttling", interval=0.02)
        spinner.kill()
        spinner.wait()

    spin_until_throttled()
    before = throttled()
    with stat.counting("-x,", "--times", "-G", job.id):
        started = throttled()
        spin_until_throttled()
        ended = throttled()
    counts = by_event(stat.output)
    assert ended - started <= counts["throttled_time"] <= throttled() - before


@pytest.mark.parametrize("backend", BACKENDS)
def test_cgroups_that_come_and_go_are_counted(stat, cgroups, backend):
    require_backend(backend)
    old = cgroups.child("old")
    process = stat.spawn("-x,", "-I", "20", "-e", "page-faults", cgroups.include_flag,
                         f"--perf.backend={backend}")
    assert process.stdout.readline()
    new = cgroups.child("new")
    marker = cgroups.child("later")  # by its first row, every hierarchy has the one before
    assert any(marker.id in line for line in process.stdout)
    for job in (old, new):
        job.run(*burn(0, pages=2000))
        job.remove()
    process.send_signal(signal.SIGINT)
    totals = values("".join(line.removeprefix("summary,") for line in process.stdout
                            if line.startswith("summary,")))
    assert process.wait(60) == 0
    assert 2000 <= totals[old.id, "page-faults"] < 4000
    assert 2000 <= totals[new.id, "page-faults"] < 4000


def docker_container(cgroups, root, digit, name, **kubernetes):
    state = root / "containers" / (digit * 64) / "config.v2.json"
    state.parent.mkdir(parents=True)
    labels = {"io.kubernetes." + key.replace("_", "."): value for key, value in kubernetes.items()}
    state.write_text(json.dumps({"Name": "/" + name, "Config": {"Labels": labels}}))
    if not kubernetes:
        return cgroups.child(f"docker/{digit * 64}")
    return cgroups.child(f"kubepods/pod{POD_UIDS[kubernetes['pod_name']]}/{digit * 64}")


def test_containers_are_selected_and_shown_by_name(stat, cgroups, tmp_path):
    hostile = '=cmd("a,b")\x1b[2J'
    docker_container(cgroups, tmp_path, "1", "web")
    docker_container(cgroups, tmp_path, "2", hostile)
    for digit, pod, name in [("3", "cart", "app"), ("4", "cart", "proxy"), ("5", "till", "app"),
                             ("6", "till", "app")]:
        docker_container(cgroups, tmp_path, digit, f"k8s_{digit}", pod_name=pod,
                         pod_namespace="shop", container_name=name)
    flags = [cgroups.include_flag, f"--runtime.docker-root={tmp_path}", "--timeout=1", "-e", "cs"]

    def shown(*selection):
        return [row.cgroup for row in rows(stat.run("-x,", *flags, *selection)[0])]

    assert shown("--container=web") == shown("--container=" + "1" * 12) == ["web"]
    assert shown("--pod=cart") == shown("--pod=shop/c*") == [
        "shop/cart", "shop/cart/app", "shop/cart/proxy"]
    assert shown("--pod=cart", "--container=app") == ["shop/cart/app"]
    assert shown("--container=shop/till/app") == [
        f"shop/till/app ({digit * 12})" for digit in "56"]
    assert shown("--container==*") == ["'" + hostile.replace("\x1b", r"\x1b")]
    assert json.loads(stat.run("-j", *flags, "--container==*")[0])["cgroup"] == hostile
    assert r'=cmd("a,b")\x1b[2J' in stat.run(*flags, "--container==*")[0]
    room_for_one = ["--perf.backend=cgroup", f"--perf.max-descriptors={os.cpu_count()}"]
    assert "too few" not in stat.run(*flags, *room_for_one, "--container=shop/cart/proxy")[1]
    assert "did you mean 'web'" in stat.run(*flags, "--container=wep", status=2)[1]


def test_a_groups_formulas_follow_the_counts(stat):
    output, _ = stat.run("-x,", "-g", "scheduler", "--", *burn(0.05))
    metrics = {row.metric_unit: float(row.metric) for row in rows(output) if row.metric}
    counts = by_event(output)
    assert metrics["CPUs utilized (cpus_utilized)"] == metrics["CPUs utilized"]
    assert metrics["us per switch (microseconds_per_switch)"] == pytest.approx(
        1000 * counts["cpu-clock"] / counts["context-switches"], rel=0.001)


def test_the_locale_changes_nothing(stat, tmp_path):
    subprocess.run([require_program("localedef"), "--force", "--quiet", tmp_path / "de_DE"],
                   input=COMMA_LOCALE, text=True)  # its status is 1 for the missing categories
    german = ["env", f"LOCPATH={tmp_path}", "LC_ALL=de_DE"]
    assert output_of(*german, "printf", "%.1f", "1").strip() == "1,0"
    for flags, pattern in [(["-x;"], r"^\d+\.\d\d;msec;.*\n\d{4,};;page-faults"),
                           (["-j"], r'"pcnt-running" : 100\.00, "metric-value" : \d\.\d{6},'),
                           ([], r"\d\.\d\d msec.*\n +\d+,\d{3} +page-faults")]:
        output, _ = stat.run(*flags, "-e", "cpu-clock,page-faults", "--", *burn(0, pages=1000),
                             prefix=german)
        assert re.search(pattern, output)


def test_without_permission_it_says_what_to_grant(stat):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this host lets everyone count")
    output, log = stat.run("--timeout=1", "-G", stat.home.id, status=1,
                           prefix=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert not output and "CAP_PERFMON" in log


@pytest.mark.parametrize("arguments, cause", [
    (["-I", "0"], "-I"), (["--timeout=soon"], "--timeout"), (["--interval-count=2"], "needs -I"),
    (["-x,", "-j"], "exclude"), (["-x", '"'], "separator"), (["-A", "--per-die"], "exclude"),
    (["-e", "cycels"], "cycels"), (["-g", "icp"], "icp"), (["--"], "no command"),
    (["-G", "no/such/cgroup"], "no cgroup '/no/such/cgroup'"), (["--append"], "needs -o"),
    (["-G", "/", "--no-cgroup.root"], "filters"), (["--per-cat"], "unknown flag"),
    (["--no-collector.cpu"], "unknown flag '--no-collector.cpu'")])
def test_bad_input_is_named(arguments, cause):
    result = run_cgmeter("stat", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
