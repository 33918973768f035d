"""Every panel's figures, on rule-test series with known answers.

A pod's container and a Docker container run on one node, beside a container that is idle and one
whose hardware events are starved. Their parents and a second job must change nothing.
"""

import pytest

from grafana import PANELS, interpolate, query_of
from rule_tests import counter, expect, gauge, hardware_event, run_cases

IN_POD = {"namespace": "shop", "pod": "cart-0"}
APP, POD, WEB = "shop/cart-0/app", "shop/cart-0", "web"
# Labels, and the multiple of the figures below that each has.
CGROUPS = [
    ({"id": "/kubepods/pod1/a", "name": "a", "container": "app", **IN_POD}, 1),
    ({"id": "/docker/w", "name": "web"}, 3),
    ({"id": "/docker/i", "name": "idle"}, 0),
    ({"id": "/kubepods/pod1", **IN_POD}, 1),
    ({"id": "/docker"}, 3),
    ({"id": "/"}, 50),
]
PAUSE = {"id": "/kubepods/pod1/p", "name": "p", **IN_POD}
STARVED = {"id": "/docker/s", "name": "starved"}
VARIABLES = {"node": ".*", "namespace": ".*", "pod": ".*", "container": ".*", "top": "50",
             "job": "cgmeter", "pressure_job": "cgmeter", "oom_job": "cgmeter",
             "__rate_interval": "5m", "__range": "30m"}
TARGETS = [{"job": job, "instance": f"{job}:80", "node": "n1"} for job in ("cgmeter", "kubelet")]

COUNTERS = {"cpu_usage_seconds": 0.5, "cpu_cfs_periods": 2, "cpu_cfs_throttled_periods": 0.5,
            "cpu_cfs_throttled_seconds": 0.1, "pressure_cpu_waiting_seconds": 0.1,
            "pressure_memory_waiting_seconds": 0.2, "pressure_io_waiting_seconds": 0.3}
DISK = {"fs_reads_bytes": 4096, "fs_writes_bytes": 8192, "fs_reads": 1, "fs_writes": 2}
NETWORK = {"receive_bytes": 100, "transmit_bytes": 200, "receive_packets_dropped": 1,
           "transmit_packets_dropped": 2, "receive_errors": 4, "transmit_errors": 8}
GAUGES = {"memory_working_set_bytes": 1000, "memory_rss": 600, "memory_cache": 700,
          "spec_memory_limit_bytes": 4000, "oom_events_total": 1}
SOFTWARE = {"cpu-clock": 5e8, "context-switches": 100, "cpu-migrations": 10, "page-faults": 50,
            "major-faults": 2}
CORE = {"cycles": 1.5e9, "instructions": 3e9}
VARIANTS = {
    "generic": {"cache-misses": 6e6, "branch-misses": 1.2e7, "branches": 6e8},
    "neoverse": {"llc_misses": 6e6, "retired_branch_misses": 1.2e7, "retired_branches": 6e8},
    "zen4": {"l1d_llc_misses": 4e6, "l2_prefetch_llc_misses": 2e6, "branch-misses": 1.2e7,
             "branches": 6e8},
}
TOPDOWN = {"Retiring": ("retiring", 0.24), "Frontend bound": ("frontend_bound", 0.23),
           "Bad speculation": ("bad_speculation", 0.05), "Backend bound": ("backend_bound", 0.31),
           "Memory bound": ("memory_bound", 0.2), "Sibling thread": ("smt_contention", 0.17)}


def scaled(value, **more):
    return {APP: value, WEB: 3 * value, **more}


def same(value, **more):
    return {APP: value, WEB: value, **more}


def statistics():
    for target in TARGETS:
        for cgroup, times in CGROUPS:
            labels = {**target, **cgroup}
            for name, rate in COUNTERS.items():
                yield counter(f"container_{name}_total", times * rate, **labels)
            for name, rate in DISK.items():
                yield counter(f"container_{name}_total", times * rate, device="/dev/sda", **labels)
            for name, value in GAUGES.items():
                yield gauge(f"container_{name}", times * value, **labels)
            yield gauge("container_spec_cpu_period", 100000, **labels)
            if times:
                yield gauge("container_spec_cpu_quota", 200000, **labels)
        yield gauge("container_memory_working_set_bytes", 77, **target, **PAUSE)
        for cgroup, times in [(PAUSE, 1), *CGROUPS[1:3], CGROUPS[-1]]:
            for name, rate in NETWORK.items():
                for interface in ("eth0", "eth1"):
                    yield counter(f"container_network_{name}_total", times * rate / 2,
                                  interface=interface, **target, **cgroup)


def perf(hardware):
    """Counted for each of two CPUs, and measured half of the time."""
    for target in TARGETS:
        for cpu in "01":
            for cgroup, times in CGROUPS:
                labels = {**target, **cgroup, "cpu": cpu}
                for event, rate in SOFTWARE.items():
                    yield counter("container_perf_events_total", times * rate / 2, event=event,
                                  **labels)
                for event, rate in hardware.items():
                    yield from hardware_event(times * rate / 2, times / 4, times / 8, event=event,
                                              **labels)
        for cgroup in (cgroup for cgroup, times in CGROUPS if times):
            for metric, share in TOPDOWN.values():
                yield gauge("container_perf_group_metric", share, group="topdown",
                            metric=f"topdown_{metric}", **target, **cgroup)
        for event in hardware:
            yield from hardware_event(0, 2, 0, event=event, **target, **STARVED)
        yield gauge("cgmeter_cgroups_skipped", 2, reason="limit", **target)
        yield gauge("cgmeter_cgroups_skipped", 3, reason="descriptors", **target)
        yield gauge("cgmeter_perf_descriptors", 64, **target)
        yield counter("process_cpu_seconds_total", 0.05, **target)


CONTAINERS = {
    "Containers": {"": 3}, "CPUs in use": {"": 2}, "Memory in use": {"": 4000},
    "OOM kills": {"": 4},
    "Top containers by CPU": scaled(0.5, idle=0), "CPU usage": scaled(0.5, idle=0),
    "Top containers by memory": scaled(1000, idle=0), "Working set": scaled(1000, idle=0),
    "CPU usage against the limit": scaled(0.25), "Throttled periods": same(0.25),
    "Throttled time": scaled(0.1, idle=0), "CPU pressure": scaled(0.1, idle=0),
    "Memory pressure": scaled(0.2, idle=0), "I/O pressure": scaled(0.3, idle=0),
    "Working set against the limit": same(0.25), "Anonymous memory": scaled(600, idle=0),
    "Page cache": scaled(700, idle=0), "OOM kills in a container's life": scaled(1, idle=0),
    "Bytes read": scaled(4096, idle=0), "Bytes written": scaled(8192, idle=0),
    "Reads": scaled(1, idle=0), "Writes": scaled(2, idle=0),
    "Bytes received": {POD: 100, WEB: 300, "idle": 0},
    "Bytes sent": {POD: 200, WEB: 600, "idle": 0}, "Packets lost": {POD: 15, WEB: 45, "idle": 0},
}


def counters_answers(events):
    """The panels that have a line for each event are added up over the events."""
    return {
        "CPUs in use": {"": 2}, "Overall IPC": {"": 2}, "Least measured": {"": 0},
        "Cgroups skipped": {"": 5}, "Instructions per cycle": same(2), "Clock": same(3e9),
        "CPU time": scaled(0.5, idle=0), "Cache misses per 1,000 instructions": same(2),
        "Cache misses": scaled(6e6), "Branch misses per 1,000 instructions": same(4),
        "Branch miss ratio": same(0.02), "Context switches": scaled(100, idle=0),
        "CPU migrations": scaled(10, idle=0), "Page faults": scaled(50, idle=0),
        "Major page faults": scaled(2, idle=0),
        "Share of the node's cache misses": scaled(0.25),
        "Share of the node's CPU time": scaled(0.25, idle=0),
        "Share of the node's context switches": scaled(0.25, idle=0),
        "Likely victims: IPC against the past hour": same(1),
        "Time measured, by event": {"": 0.25 * events},
        "Time measured, lowest containers": same(0.5 * events, starved=0),
        "Skipped cgroups": {"": 5}, "Perf descriptors": {"": 64}, "cgmeter's own CPU": {"": 0.05},
        **{title: same(share) for title, (_, share) in TOPDOWN.items()},
    }


def expect_panel(dashboard, title, values, **chosen):
    query = interpolate(query_of(PANELS[dashboard, title]), {**VARIABLES, **chosen})
    return expect(query, "workload", values)


def check_all(directory, dashboard, series, answers):
    assert answers.keys() == {title for name, title in PANELS if name == dashboard}
    run_cases(directory, list(series),
              [expect_panel(dashboard, title, values) for title, values in answers.items()])


def test_container_rates(tmp_path):
    check_all(tmp_path, "containers", statistics(), CONTAINERS)


@pytest.mark.parametrize("variant", VARIANTS)
def test_counters(tmp_path, variant):
    hardware = {**CORE, **VARIANTS[variant]}
    check_all(tmp_path, "counters", perf(hardware), counters_answers(len(hardware)))


def test_a_share_is_of_the_whole_node_whatever_is_chosen(tmp_path):
    run_cases(tmp_path, list(perf(VARIANTS["generic"])), [
        expect_panel("counters", "Share of the node's cache misses", {WEB: 0.75}, container="web"),
        expect_panel("counters", "Share of the node's CPU time", {APP: 0.25}, namespace="shop")])


def test_a_container_whose_ipc_has_halved_is_a_likely_victim(tmp_path):
    labels = {**TARGETS[0], "id": "/docker/w", "name": "web"}
    instructions = counter("container_perf_events_total", 0, event="instructions", **labels)
    instructions["values"] = "0+180e9x6 1140e9+60e9x5"  # an IPC of 3, then of 1
    run_cases(tmp_path, [
        instructions, counter("container_perf_events_total", 1e9, event="cycles", **labels),
        counter("container_perf_events_total", 1e9, event="cpu-clock", **labels),
    ], [expect_panel("counters", "Likely victims: IPC against the past hour", {WEB: 0.5})])


def test_hosts_without_a_node_label_stay_apart(tmp_path):
    series = [gauge("container_memory_working_set_bytes", size, job="cgmeter", instance=host,
                    id=f"/docker/{host}", name="web") for host, size in (("a", 10), ("b", 20))]
    run_cases(tmp_path, series, [expect_panel("containers", "Containers", {"": 2}),
                                 expect_panel("containers", "Memory in use", {"": 30})])
