"""The shipped unit, under Debian 13's systemd."""

import re
from pathlib import Path

import pytest


def test_check_passes(service):
    result = service.check()
    assert result.returncode == 0, result.stdout + result.stderr
    assert "BPF takes their final counts" in result.stdout


def test_a_reload_changes_the_events_in_the_same_process(service):
    pid = service.unit_property("MainPID")
    service.reload(perf={"events": ["minor-faults"]})
    service.scrape_until(
        lambda scrape: scrape.total("container_perf_events_total", event="minor-faults") > 0,
        "the new event")
    assert service.unit_property("MainPID") == pid


def test_a_drop_in_and_settings_apply_at_a_restart(service_with):
    service = service_with(drop_in="[Service]\nNice=5\n", perf={"backend": "cgroup"})
    assert service.unit_property("Nice") == "5"
    assert service.scrape().one("cgmeter_perf_backend_info").labels["backend"] == "cgroup"
    assert "listening on" in service.journal()


@pytest.mark.parametrize("bpf, capabilities", [(True, [2, 38, 39]), (False, [2])])
def test_final_counts_alone_keep_cap_perfmon_and_cap_bpf(service_with, bpf, capabilities):
    service = service_with(collector={"perf": False, "contention": False, "peaks": False,
                                      "blocking": False},
                           cgroup={"bpf": bpf, "bpf-reads": False})
    status = Path(f"/proc/{service.unit_property('MainPID')}/status").read_text()
    assert int(re.search(r"CapPrm:\s*(\w+)", status)[1], 16) == sum(1 << c for c in capabilities)
    assert "no final counts" not in service.journal()
