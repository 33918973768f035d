"""A real Prometheus finds all of a new culprit's wait, while other readers look on."""

import os
from pathlib import Path

import pytest

from harness import Daemon, Prometheus
from redis_scene import SPIN, run_on

BY_NEIGHBOR = "container_cpu_wait_by_neighbor_seconds_total"


def test_increase_has_a_new_culprits_first_interval(cgroups):
    if 0 not in os.sched_getaffinity(0) or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs CPU 0, and BTF")
    victim, hog = cgroups.child("victim.service"), cgroups.child("hog.service")
    run_on(0, victim, *SPIN)
    series = f'{BY_NEIGHBOR}{{id="{victim.id}",neighbor="hog.service"}}'
    with Daemon(cgroups.include_flag, "--no-collector.perf") as daemon, \
            Prometheus(daemon.address, config={"global": {"scrape_interval": "1s"}}) as server:
        server.query_until("up == 1")
        process = hog.spawn("taskset", "1", *SPIN)
        # These readers see the culprit first.
        daemon.scrape_until(
            lambda scrape: scrape.total(BY_NEIGHBOR, id=victim.id, neighbor="hog.service") > 0.2,
            "the culprit")
        daemon.get("/page/live.json")
        process.kill()
        process.wait()
        whole = daemon.scrape().value(BY_NEIGHBOR, id=victim.id, neighbor="hog.service")
        server.query_until(f"{series} >= {whole}")
        samples = server.api("query", query=f"{series}[1h]")["result"][0]["values"]
    assert float(samples[0][1]) == 0  # rate() and increase() count from the first sample
