"""The release's .deb and its unit, under a real systemd."""

import contextlib
import json
import re
import secrets

import pytest

from harness.backends import BACKENDS, require_backend
from harness.manual import code_block
CAPABILITIES = {2: "DAC_READ_SEARCH", 19: "SYS_PTRACE", 21: "SYS_ADMIN", 38: "PERFMON", 39: "BPF"}
DROP_INS = "/run/systemd/system/cgmeter.service.d"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def configure(machine, verb, **settings):
    machine.path("/etc/cgmeter/config.json").write_text(json.dumps({"version": 1, **settings}))
    machine.run("systemctl", verb, "cgmeter")


@contextlib.contextmanager
def drop_in(machine, text):
    machine.run("sh", "-c", f'mkdir {DROP_INS}; echo "$0" >{DROP_INS}/override.conf', text)
    machine.run("systemctl", "daemon-reload")
    try:
        yield
    finally:
        machine.run("rm", "-r", DROP_INS)
        machine.run("systemctl", "daemon-reload")


def process_status(machine):
    text = machine.run("cat", f"/proc/{machine.unit('MainPID')}/status")
    return dict(re.findall(r"^(\w+):\t(.*)$", text, re.MULTILINE))


def start_container(machine, name):
    """A scope like Docker's that wakes now and then, with a state file that only root may read."""
    container_id = secrets.token_hex(32)
    directory = machine.path(f"/var/lib/docker/containers/{container_id}")
    directory.mkdir(mode=0o700, parents=True)
    (directory / "config.v2.json").write_text(json.dumps({"Name": f"/{name}"}))
    machine.run("systemd-run", "--scope", f"--unit=docker-{container_id}", "sh", "-c",
                "while sleep 0.2; do :; done >/dev/null 2>&1 &")
    return f"docker-{container_id}.scope"


def test_installation_starts_the_daemon(booted):
    booted.run("dpkg", "--purge", "cgmeter")
    booted.install()
    assert booted.unit("UnitFileState") == "enabled"
    scrape = booted.scrape_until(lambda scrape: True, "the daemon")
    version = booted.run("dpkg-query", "--show", "--showformat=${Version}", "cgmeter")
    assert scrape.one("cgmeter_build_info").labels["version"] == version
    assert booted.run("dpkg", "--verify", "cgmeter") == ""
    assert booted.listen_address() == "127.0.0.1:8080"


def test_systemd_finds_nothing_wrong_with_the_unit(machine):
    assert machine.run("systemd-analyze", "verify", "--man=no", "cgmeter.service") == ""
    machine.run("systemd-analyze", "security", "--threshold=35", "cgmeter.service")


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_sandbox_lets_the_daemon_count_and_name_containers(machine, backend):
    require_backend(backend)
    configure(machine, "restart", perf={"backend": backend}, collector={"process": True})
    machine.scrape_until(lambda scrape: True, "the daemon")
    scope = start_container(machine, f"web-{backend}")
    scrape = machine.scrape_until(
        lambda scrape: all(
            scrape.total("container_perf_events_total", name=f"web-{backend}", event=event) > 0
            for event in ("cpu-clock", "context-switches", "page-faults")), "counts")
    machine.run("systemctl", "stop", scope)
    assert scrape.one("cgmeter_perf_backend_info").labels["backend"] == backend
    assert scrape.total("container_file_descriptors", name=f"web-{backend}") > 0
    assert scrape.total("container_memory_working_set_bytes", id="/") > 0
    assert scrape.select("container_cpu_wait_seconds_total", name=f"web-{backend}")
    assert [s.labels for s in scrape.select("cgmeter_collector_success") if s.value != 1] == [], (
        machine.journal())


@pytest.mark.parametrize("level, kept", [(2, {"DAC_READ_SEARCH", "PERFMON"}),
                                         (3, {"DAC_READ_SEARCH", "PERFMON", "SYS_ADMIN"})])
def test_the_daemon_is_not_root_and_keeps_what_the_paranoia_demands(machine, level, kept):
    """The kernel's own setting is left alone: the daemon is shown a file in its place."""
    if int(machine.run("cat", PARANOID)) > 2 >= level:
        pytest.skip("needs a kernel.perf_event_paranoid of 2 or less")
    machine.path("/srv/paranoid").write_text(f"{level}\n")
    with drop_in(machine, f"[Service]\nBindReadOnlyPaths=/srv/paranoid:{PARANOID}"):
        configure(machine, "restart", perf={"backend": "cgroup"}, cgroup={"bpf": False},
                  collector={"contention": False, "peaks": False, "blocking": False})
        machine.scrape_until(lambda scrape: True, "the daemon")
        status = process_status(machine)
    permitted = int(status["CapPrm"], 16)
    assert {CAPABILITIES.get(bit, bit) for bit in range(64) if permitted >> bit & 1} == kept
    assert "0" not in status["Uid"].split()
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_it_counts_without_the_two_strongest_capabilities(machine):
    """With the drop-in that the manual gives."""
    if int(machine.run("cat", PARANOID)) > 2:
        pytest.skip("needs a kernel.perf_event_paranoid of 2 or less")
    with drop_in(machine, code_block("docs/reference/deployment.md", "[Service]\nAmbient")):
        machine.run("systemctl", "restart", "cgmeter")
        machine.scrape_until(
            lambda scrape: scrape.total("container_perf_events_total", event="page-faults") > 0,
            "counts")
        allowed = machine.unit("CapabilityBoundingSet")
    assert set(allowed.split()) == {"cap_dac_read_search", "cap_perfmon", "cap_bpf"}


def test_reload_changes_the_events_and_fails_for_bad_settings(machine):
    pid = machine.unit("MainPID")
    configure(machine, "reload", perf={"events": ["minor-faults"]})
    machine.scrape_until(
        lambda scrape: scrape.select("container_perf_events_total", event="minor-faults"),
        "the new event")
    with pytest.raises(AssertionError, match="Job for cgmeter.service failed"):
        configure(machine, "reload", perf={"backend": "abacus"})
    machine.scrape_until(lambda scrape: scrape.value("cgmeter_config_last_reload_successful") == 0,
                         "the refusal")
    assert machine.unit("MainPID") == pid


def test_bad_settings_are_named_and_not_retried(machine):
    machine.path("/etc/cgmeter/config.json").write_text('{"version": 1, "pref": {}}')
    machine.run("systemctl", "restart", "cgmeter", check=False)
    machine.wait_for(lambda: machine.unit("ActiveState") == "failed", "the failure")
    assert (machine.unit("ExecMainStatus"), machine.unit("NRestarts")) == ("2", "0")
    machine.wait_for(lambda: "pref" in machine.run("journalctl", "--output=cat"), "the message")


def test_an_upgrade_restarts_the_daemon_and_keeps_edited_settings(machine, upgrades):
    configure(machine, "restart", perf={"events": ["minor-faults"]})
    pid = machine.unit("MainPID")
    machine.run("dpkg", "--install", "--force-confold", upgrades["deb"])
    assert machine.unit("MainPID") not in ("0", pid)
    machine.scrape_until(
        lambda scrape: scrape.select("container_perf_events_total", event="minor-faults"),
        "the edited settings")


def test_an_upgrade_of_a_fresh_installation_stays_on_loopback(machine, upgrades):
    machine.run("dpkg", "--install", upgrades["deb"])
    assert machine.listen_address() == "127.0.0.1:8080"


def test_an_upgrade_leaves_a_disabled_unit_off(machine, upgrades):
    machine.run("systemctl", "disable", "--now", "cgmeter")
    machine.run("dpkg", "--install", upgrades["deb"])
    state = machine.unit("UnitFileState"), machine.unit("ActiveState")
    machine.run("systemctl", "enable", "cgmeter")
    assert state == ("disabled", "inactive")


def test_removal_stops_the_daemon_and_a_purge_leaves_nothing(machine):
    machine.run("dpkg", "--remove", "cgmeter")
    assert machine.unit("ActiveState") == "inactive"
    assert machine.path("/etc/cgmeter/config.json").exists()
    machine.run("dpkg", "--purge", "cgmeter")
    assert machine.run("find", "/etc", "/usr", "/var/lib", "-name", "*cgmeter*") == ""
