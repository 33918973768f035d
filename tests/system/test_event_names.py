"""Tracepoints against `perf stat`, and what the commands say of events that this host lacks."""

import json

import pytest

from harness import Daemon, require_program, require_root, run_cgmeter
from harness.backends import BACKENDS, require_backend
from stat_runner import Stat, rows, values

SYSCALLS = ["/usr/bin/python3", "-S", "-c", "import os\nfor _ in range(12345): os.getsid(0)"]


def with_tracing(mount):
    """A prefix that mounts something over /sys/kernel/tracing, in a namespace of its own."""
    require_root()
    return ["unshare", "--mount", "sh", "-ec", f'{mount}; exec "$@"', "-"]


def with_tracefs():
    return with_tracing("mountpoint -q /sys/kernel/tracing || "
                        "mount -t tracefs tracefs /sys/kernel/tracing")


@pytest.mark.parametrize("backend", BACKENDS)
def test_tracepoints_equal_perfs(cgroups, tmp_path, backend):
    busy = cgroups.child("busy")
    flags = ["-x,", "-a", "--for-each-cgroup", busy.id[1:], "-e",
             "cpu-clock,syscalls:sys_*_getsid,raw_syscalls:sys_enter"]
    perf = ["env", "LC_ALL=C", require_program("perf"), "stat", *flags, "-o", tmp_path / "perf"]
    stat = Stat(cgroups)
    with stat.counting(*flags, require_backend(backend), prefix=[*with_tracefs(), *perf, "--"]):
        busy.run(*SYSCALLS)
    lines = (tmp_path / "perf").read_text().splitlines()
    perfs = "\n".join(line for line in lines if line and not line.startswith("#"))

    def layout(text):
        return sorted((row.event, row.unit, row.percent, row.metric_unit) for row in rows(text))

    def count(text, event):
        return values(text)[busy.id[1:], event]

    assert layout(stat.output) == layout(perfs)
    for event in ("syscalls:sys_enter_getsid", "syscalls:sys_exit_getsid"):
        assert count(stat.output, event) == count(perfs, event) == 12345
    # Where a kernel skips BPF at a switch, the outgoing task's calls are added. tests/vm has none.
    ours, theirs = (count(text, "raw_syscalls:sys_enter") for text in (stat.output, perfs))
    assert ours == theirs if backend == "cgroup" else ours >= theirs


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_daemon_counts_a_tracepoint_that_a_reload_adds(cgroups, tmp_path, backend):
    busy = cgroups.child("busy")
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"perf": {"events": "cs"}}))
    event = "syscalls:sys_enter_getsid"
    with Daemon(f"--config.file={config}", cgroups.include_flag, require_backend(backend),
                prefix=with_tracefs()) as daemon:
        config.write_text(json.dumps({"perf": {"events": f"cs,{event},absent:*"}}))
        daemon.process.send_signal(1)
        daemon.wait_for(lambda: "absent:*: matches no tracepoint" in daemon.log, "the reload")
        daemon.scrape()
        busy.run(*SYSCALLS)
        assert daemon.scrape().value("container_perf_events_total", id=busy.id,
                                     event=event) == 12345


def test_events_lists_tracepoints():
    listing = run_cgmeter("events", "raw_syscalls:*", prefix=with_tracefs()).stdout.split()
    assert listing == ["raw_syscalls:sys_enter", "tracepoint",
                       "raw_syscalls:sys_exit", "tracepoint"]


@pytest.mark.parametrize("mode, remedy", [(0o755, "mount -t tracefs"), (0, "CAP_DAC_READ_SEARCH")])
def test_a_missing_or_unreadable_tracefs_has_a_remedy(tmp_path, mode, remedy):
    require_root()
    (tmp_path / "sys/kernel/tracing").mkdir(parents=True)
    (tmp_path / "sys/kernel/tracing").chmod(mode)
    for name in ("devices", "bus"):
        (tmp_path / "sys" / name).symlink_to(f"/sys/{name}")
    (tmp_path / "proc").mkdir()
    result = run_cgmeter("events", f"--path.sysfs={tmp_path}/sys", f"--path.procfs={tmp_path}/proc",
                         "block:*",
                         prefix=["setpriv", "--bounding-set=-dac_override,-dac_read_search"])
    assert result.returncode == 1 and remedy in result.stderr


def test_rules_take_tracepoints(tmp_path):
    (tmp_path / "calls.json").write_text(json.dumps({"variants": [{
        "events": "raw_syscalls:*",
        "metrics": [{"name": "calls", "formula": "raw_syscalls:sys_enter"}]}]}))
    result = run_cgmeter("rules", f"--perf.groups-dir={tmp_path}", "--perf.groups=calls")
    assert 'container_perf_events_total{event="raw_syscalls:sys_enter"}' in result.stdout


def test_stat_and_check_name_what_the_host_lacks(cgroups):
    output, log = Stat(cgroups).run("-x,", "-e", "cs,other_vendors.event", "--", "true")
    assert "not counting other_vendors.event: unknown on this host" in log
    assert [row.value for row in rows(output) if "vendor" in row.event] == ["<not supported>"]

    flags = ["check", cgroups.include_flag, "--web.listen-address=127.0.0.1:0"]
    result = run_cgmeter(*flags, "--perf.events=cs,other_vendors.event")
    assert result.returncode == 1
    assert "FAIL  events        not counting other_vendors.event: unknown on this" in result.stdout
    assert run_cgmeter(*flags, "--perf.events=context-switchs").returncode == 2
