"""Waits, culprits and `cgmeter why`."""

import json

import pytest

from harness import output_of, run_cgmeter
from installed_service import SECONDS_TO_VERIFY
from units import systemctl

SPIN = ["sh", "-c", "while :; do :; done"]


@pytest.fixture
def start_service():
    units = []

    def start(unit, setting, command):
        output_of("systemd-run", f"--unit={unit}", f"--property={setting}", *command)
        units.append(unit)

    yield start
    for unit in units:
        systemctl("stop", unit)


def test_a_service_is_blamed_for_a_containers_wait(service, podman, start_service, name):
    """crun sets the quota on a child of the container too."""
    podman.run(name, "--cpus=0.1", "--cpuset-cpus=0", command=SPIN)
    start_service("encode", "CPUAffinity=0", SPIN)

    def waited(scrape, cause):
        return scrape.total("container_cpu_wait_seconds_total", name=name, cause=cause)

    scrape = service.scrape_until(
        lambda s: waited(s, "own_limit") > 1 and s.total(
            "container_cpu_wait_by_neighbor_seconds_total", name=name,
            neighbor="encode.service") > 0.05, "the quota and the blame")
    assert waited(scrape, "parent_limit") == 0
    assert scrape.value("container_cpu_peak_cores", id="/system.slice/encode.service") > 0.3


def test_why_finds_memory_high(start_service):
    start_service("cache", "MemoryHigh=16M",
                  ["dd", "if=/dev/zero", "of=/dev/null", "bs=64M"])
    result = run_cgmeter("why", "--json", "cache", timeout=SECONDS_TO_VERIFY)
    (entry,) = json.loads(result.stdout)["workloads"]
    verdict = entry["verdicts"][0]
    assert verdict["cause"] in ("memory_reclaim", "thrashing"), entry  # of its own program's pages
    assert "It is above its memory.high." in verdict["evidence"]
    assert entry["cannot_see"] == []
