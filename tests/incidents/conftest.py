"""The node, its disk, and the table of results."""

import contextlib
import os
from pathlib import Path

import pytest

from harness import CgroupTree, Daemon, Prometheus, require_root
from incident import Node
from slow_disk import slow_disk

_RESULTS = []


def pytest_addoption(parser):
    parser.addoption("--without-prometheus", action="store_true",
                     help="check neither the alerts nor the verdicts afterwards")


@pytest.fixture(scope="session")
def watched(request):
    """A cgroup with a high weight, a daemon with the default settings, and its Prometheus."""
    require_root()
    if not {0, 1} <= os.sched_getaffinity(0) or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs CPUs 0 and 1, and BTF")
    with CgroupTree() as tree, Daemon(tree.include_flag) as daemon:
        tree.write({"cpu.shares": 262_144, "cpu.weight": 10_000})
        recorder = contextlib.nullcontext()
        if not request.config.getoption("--without-prometheus"):
            recorder = Prometheus(daemon.address, config={"global": {"scrape_interval": "500ms"}})
        with recorder as prometheus:
            if prometheus:
                prometheus.query_until("cgmeter_host_info")
            yield tree, daemon, prometheus


@pytest.fixture
def node(watched, request):
    with Node(*watched) as node:
        yield node
    _RESULTS.append(f"{request.node.name.removeprefix('test_')}: {'; '.join(node.results)}")


@pytest.fixture
def disk(node):
    with slow_disk(node.outside, node.directory) as disk:
        try:
            yield disk
        finally:
            node.cgroups.remove()  # or the filesystem would be busy


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("results")
    for line in _RESULTS:
        terminalreporter.line(line)
