"""Command lines of `perf stat`, and what `cgmeter stat` adds to them."""

import csv
import json
import os
import re
import signal
import statistics

import pytest

from harness import run_cgmeter, wait_until
from stat_runner import Stat, burn, rows, values

MIB = 1 << 20


@pytest.fixture
def stat(cgroups):
    return Stat(cgroups)


def counts_of(output):
    return {event: value for (_, event), value in values(output).items()}


@pytest.mark.parametrize("line", [
    "true", "-d true", "-ddd -B true", "-d -d -r3 true", "-a sleep 0.01", "-ae cs,faults -- true",
    "-v true",
    "-C 0 -e cpu-clock sleep 0.01", "-M IPC,TopdownL1 true", "--topdown --td-level 2 true",
    "-M tma_memory_bound --metric-only -M ipc true", "--null -r 2 --table --sync true",
    "-D 1 --no-big-num true", "--repeat=2 --pre true --post true true", "-I1000 -x; true",
    "-e duration_time --log-fd 1 --append true", "--event cs --field-separator , --scale true"])
def test_perfs_command_lines_work(stat, line):
    output, _ = stat.run(*line.split())
    assert output.strip()


def test_cpus_that_the_host_lacks_get_a_warning(stat):
    _, log = stat.run("-C", "60000", "-e", "cs", "--timeout=1")
    assert log.count("none of the CPUs of --perf.cpus is online") == 1


def test_the_commands_own_flags_are_left_to_it(stat):
    words = ["-e", "--no-cgroup.root", "--output=", "--", "--help"]
    output, _ = stat.run("-o", os.devnull, "-e", "cs", "printf", "%s ", *words)
    assert output.split() == words


@pytest.mark.parametrize("arguments, cause", [
    ("-p 1", "--container NAME"), ("-p1 sleep 1", "-G"), ("--tid=1", "--container"),
    ("-ai true", "children"), ("--per-thread", "use perf stat"), ("--all-user true", "cycles:u"),
    ("record true", "-j -o FILE"), ("-r 2", "needs a command"), ("-r 2 -I 10 true", "exclude"),
    ("-M IPX true", "the groups are"), ("--log-fd 9 true", "not open"), ("--wait", "needs"),
    ("-e cs --metric-only -G /", "no ratio"), ("-D -1 true", "-D"), ("-C x", "-C"),
    ("--timeout 0", "at least 1ms"), ("-I 5x", "not a duration"), ("--duration=", "not a duration"),
    ("--for-each-cgroup ^no-such", "basic regular"), ("--for-each-cgroup [", "not a basic")])
def test_what_cannot_work_says_what_to_use(arguments, cause):
    result = run_cgmeter("stat", *arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_repeats_have_the_mean_and_its_standard_error(stat, tmp_path):
    """Each run touches 2,000 pages more than the one before, and --pre touches many."""
    script = f"""
import mmap, os
with open("{tmp_path}/runs", "a") as log:
    pages = 2000 * (log.tell() + 1)
    log.write("x")
memory = mmap.mmap(-1, pages * mmap.PAGESIZE)
memory[::mmap.PAGESIZE] = bytes(pages)"""
    output, _ = stat.run("-x,", "-r", "3", "-e", "page-faults", "--pre", "ls -R /usr/share >&-; :",
                         "/usr/bin/python3", "-S", "-c", script)
    [[mean, _, _, _, spread, *_]] = csv.reader(output.splitlines())
    assert (tmp_path / "runs").read_text() == "xxx"
    assert 4000 < int(mean) < 6000
    error = statistics.stdev([2000, 4000, 6000]) / 3**0.5
    assert float(spread.rstrip("%")) / 100 * int(mean) == pytest.approx(error, rel=0.05)


def test_later_runs_inherit_nothing_of_stats_own(stat):
    output, _ = stat.run("-r", "2", "-o", os.devnull, "sh", "-c", "ulimit -n; ls /proc/self/fd",
                         prefix=["prlimit", "--nofile=500:"])
    assert output.split() == ["500", "0", "1", "2", "3"] * 2


def test_endless_repeats_end_with_the_whole_runs(stat, tmp_path):
    process = stat.spawn("-r", "0", "sh", "-c", f"""
        echo >>{tmp_path}/runs
        [ $(wc -l <{tmp_path}/runs) -lt 3 ] || {{ echo; exec sleep 600; }}""")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert "Means of 2 runs" in process.communicate(timeout=60)[0]


def test_a_delay_leaves_out_the_start(stat, cgroups, tmp_path):
    job = cgroups.child("job")
    output, _ = stat.run("-x,", "-D", "600000", "-e", "page-faults,duration_time", *burn(0, 3000))
    assert counts_of(output)["page-faults"] is None
    job.spawn("sh", "-c", "while :; do :; done")
    output, _ = stat.run("-x,", "-D", "300", "--timeout=1", "-e", "cpu-clock,duration_time", "-G",
                         job.id)
    counts = counts_of(output)
    assert (counts["cpu-clock"] or 0) * 1e6 < counts["duration_time"] + 0.1e9


def test_a_cpu_list_counts_only_there(stat, cgroups):
    first, *_, last = [*sorted(os.sched_getaffinity(0))] * 2
    job = cgroups.child("job")
    with stat.counting("-x,", "-A", "-C", str(last), "-e", "page-faults", "-G", job.id):
        job.run("taskset", "--cpu-list", first, *burn(0, pages=9000))
        job.run("taskset", "--cpu-list", last, *burn(0, pages=2000))
    [[cpu, faults, *_]] = csv.reader(stat.output.splitlines())
    assert cpu == f"CPU{last}" and int(faults) >= 2000
    assert int(faults) < 9000 or first == last


def test_the_report_goes_to_a_descriptor(stat, tmp_path):
    prefix = ["sh", "-c", f'exec "$@" 3>{tmp_path}/report', "-"]
    output, _ = stat.run("--log-fd", "3", "-x,", "-e", "cs", "echo", "own", prefix=prefix)
    assert output == "own\n" and ",cs," in (tmp_path / "report").read_text()


def test_only_metrics_have_a_column_each(stat):
    flags = ["--metric-only", "-e", "cs", "-M", "cpus_utilized"]
    [row] = csv.DictReader(stat.run("-x,", *flags, *burn(0.05))[0].splitlines())
    assert 0 < float(row["CPUs utilized (cpus_utilized)"]) <= 1.05
    assert list(row)[-1] == "cgroup" and "cgmeter-stat" in row["cgroup"]
    assert list(json.loads(stat.run("-j", *flags, "true")[0])) == list(row)
    table, _ = stat.run(*flags, "true")
    assert "cpus_utilized" in table and "context-switches" not in table and "user" not in table


def test_a_pattern_takes_in_later_cgroups_and_a_real_name_stays_one(stat, cgroups):
    top = cgroups.id[1:]
    for name in ("web-1", "db-1", "a*", "aa"):
        cgroups.child(name)
    with stat.counting("-x,", "-e", "cs", "--for-each-cgroup", f"^{top}/web-[0-9]$,{top}/a*"):
        cgroups.child("web-2")
    assert [row.cgroup for row in rows(stat.output)] == [
        f"{top}/{name}" for name in ("a*", "web-1", "web-2")]


def test_it_waits_for_a_container_and_ends_with_it(stat, cgroups, tmp_path):
    output = tmp_path / "counts"
    process = stat.spawn("--wait", "--container=job", f"--runtime.docker-root={tmp_path}", "-x,",
                         cgroups.include_flag, "-I", "20", "--summary", "-o", output, "-e",
                         "page-faults,peak_memory")
    wait_until(output.exists, "the start", interval=0.01)
    state = tmp_path / "containers" / ("7" * 64) / "config.v2.json"
    state.parent.mkdir(parents=True)
    state.write_text('{"Name": "/job"}')
    assert output.read_text() == ""
    job = cgroups.child("docker/" + "7" * 64)
    wait_until(output.read_text, "the first interval", interval=0.01)
    job.run(*burn(0, pages=5000))
    length = len(output.read_text().splitlines())
    wait_until(lambda: len(output.read_text().splitlines()) > length + 2, "another interval")
    job.remove()
    assert process.wait(60) == 0
    totals = values("\n".join(re.findall(r"^summary,(.*)", output.read_text(), re.MULTILINE)))
    assert 5000 <= totals["job", "page-faults"] < 7000
    assert 1 <= totals["job", "peak_memory"] / (5000 * os.sysconf("SC_PAGESIZE")) < 2


def test_a_wait_that_is_ended_says_for_what(stat, tmp_path):
    process = stat.spawn("--wait", "-G", "no/such", "-o", tmp_path / "counts")
    wait_until((tmp_path / "counts").exists, "the start", interval=0.01)
    process.terminate()
    assert process.wait(60) == 1 and "'/no/such'" in process.stderr.read()


def test_peak_memory_is_of_the_measurement_alone(stat, cgroups):
    job, hold = cgroups.child("job"), ["/usr/bin/python3", "-S", "-c"]
    job.run(*hold, "b'x' * (64 << 20)")
    table, _ = stat.run("-G", job.id, "--timeout=1")
    assert float(re.search(r"(\S+) MiB +peak memory +the highest sample", table)[1]) < 32
    with stat.counting("-x,", "-e", "peak_memory", "-G", job.id):
        job.run(*hold, "b'x' * (96 << 20)")
    assert 96 <= counts_of(stat.output)["peak_memory"] / MIB < 128
    output, _ = stat.run("-x,", "-e", "peak_memory", *hold, "b'x' * (48 << 20)")
    assert 48 <= counts_of(output)["peak_memory"] / MIB < 80


@pytest.mark.parametrize("number", [1, 999999], ids=["ftrace's", "none"])
def test_root_is_not_advised_to_run_as_root(stat, number):
    output, log = stat.run("-x,", "-e", f"tracepoint/config={number}/", "true")
    assert not re.search("run as root", log, re.IGNORECASE)
    assert output.startswith("<not supported>") and "not counting" in log or (
        number == 1 and not log)  # on some kernels it is an ordinary tracepoint


def test_list_takes_perfs_categories():
    software = run_cgmeter("list", "sw").stdout
    assert {"cpu-clock", "duration_time"} <= set(software.split()) and "group:" not in software
    assert run_cgmeter("list", "metric").stdout.count("group:") >= 1
    assert run_cgmeter("list", "page-f").stdout == run_cgmeter("events", "page-f").stdout != ""
