"""What SECURITY.md promises of the binary and of the running process."""

import re
from pathlib import Path

import pytest

from harness import Daemon, binary, output_of, require_program
from harness.usage import is_sanitized

CAPABILITIES = {"DAC_OVERRIDE": 1, "DAC_READ_SEARCH": 2, "SYS_PTRACE": 19, "SYS_ADMIN": 21,
                "PERFMON": 38, "BPF": 39}


def mask(names):
    return sum(1 << CAPABILITIES[name] for name in names)


def status_fields(directory):
    return dict(re.findall(r"(\w+):\s*(.*)", Path(directory, "status").read_text()))


def test_the_binary_is_hardened():
    elf = output_of(require_program("readelf"), "--wide", "--program-headers", "--dynamic",
                    "--dyn-syms", binary())
    assert re.search(r"FLAGS_1.* PIE", elf)
    assert "GNU_RELRO" in elf and "BIND_NOW" in elf
    assert re.search(r"GNU_STACK.* RW ", elf) and " RWE " not in elf
    assert "TEXTREL" not in elf
    assert "__stack_chk_fail" in elf
    assert "__glibcxx_assert_fail" in elf


def test_the_binary_has_fortified_calls():
    with Daemon("--no-collector.perf", "--cgroup.include=/") as daemon:
        if is_sanitized(daemon.pid):
            pytest.skip("a sanitizer takes the place of _FORTIFY_SOURCE")
    assert re.search(r"__\w+_chk@", output_of("readelf", "--wide", "--dyn-syms", binary()))


def test_the_daemon_gives_khugepaged_no_cause_to_interrupt_a_cpu():
    with Daemon("--no-collector.perf", "--cgroup.include=/") as daemon:
        assert status_fields(f"/proc/{daemon.pid}")["THP_enabled"] == "0"


@pytest.mark.parametrize("flags, needed", [
    (["--no-collector.perf"], []),
    (["--no-collector.perf", "--collector.process"], ["SYS_PTRACE"]),
    (["--perf.backend=cgroup"], ["PERFMON"]),
    (["--no-collector.perf", "--collector.contention"], ["PERFMON", "BPF"]),
    (["--no-collector.perf", "--collector.blocking"], ["PERFMON", "BPF"]),
    (["--perf.backend=auto"], ["PERFMON", "BPF"]),
])
def test_every_thread_has_only_the_capabilities_that_the_settings_need(cgroups, flags, needed):
    allowed = {"DAC_READ_SEARCH", *needed}
    if "PERFMON" in needed and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        allowed.add("SYS_ADMIN")
    if "hidepid=" in Path("/proc/self/mounts").read_text():
        allowed.add("SYS_PTRACE")
    if mask(allowed) & ~int(status_fields("/proc/self")["CapEff"], 16):
        pytest.skip(f"needs the capabilities {allowed}")

    # The node suite covers cgroup v2's needs.
    with Daemon("--no-cgroup.bpf", "--no-collector.contention", "--no-collector.peaks",
                "--no-collector.blocking", *flags) as daemon:
        daemon.scrape()
        tasks = Path(f"/proc/{daemon.pid}/task")  # one may end between the listing and the read
        threads = daemon.wait_for(lambda: list(map(status_fields, tasks.iterdir())), "the threads")
    assert len(threads) >= 3
    for thread in threads:
        assert int(thread["CapPrm"], 16) == int(thread["CapEff"], 16) == mask(allowed)
        assert int(thread["CapInh"], 16) == int(thread["CapAmb"], 16) == 0
        assert thread["NoNewPrivs"] == "1"
