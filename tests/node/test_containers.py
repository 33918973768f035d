"""Each runtime's containers, as the installed service sees them from its sandbox."""

import pytest

from cgroup_files import read, read_keyed
from harness import wait_until
from harness.engines import IMAGE, labels_of, wait_for_container
from harness.invariants import errors

WAKE_OFTEN = ["sh", "-c", "while sleep 0.5; do :; done"]

every_runtime = pytest.mark.parametrize("runtime", ["docker", "podman", "ctr"], indirect=True)


def kernel_figures(cgroup):
    return {"container_cpu_usage_seconds_total": read_keyed(cgroup, "cpu.stat")["usage_usec"] / 1e6,
            "container_memory_usage_bytes": int(read(cgroup, "memory.current"))}


def scrape_at_rest(service, cgroup):
    """A scrape during which the kernel's figures stood still, and those figures."""
    def probe():
        before = kernel_figures(cgroup)
        scrape = service.scrape()
        return (scrape, before) if kernel_figures(cgroup) == before else None

    return wait_until(probe, "the container to rest")


@every_runtime
def test_a_container_has_its_name_and_the_kernels_figures(runtime, service, name):
    container = runtime.run(name)
    name, scope = runtime.name_of(container), runtime.scope_of(container)
    wait_for_container(service, name)
    scrape, expected = scrape_at_rest(service, scope)
    labels = labels_of(scrape, name)
    assert (labels["id"], labels["image"]) == (scope, IMAGE)
    assert min(expected.values()) > 0
    assert {metric: scrape.value(metric, name=name) for metric in expected} == pytest.approx(
        expected, rel=1e-9)
    assert errors(scrape) == {}


@every_runtime
def test_a_containers_events_are_counted(runtime, service, name):
    name = runtime.name_of(runtime.run(name, command=WAKE_OFTEN))
    scrape = service.scrape_until(
        lambda scrape: all(scrape.total("container_perf_events_total", name=name, event=event) > 0
                           for event in ("cpu-clock", "context-switches", "page-faults")), "counts")
    assert [s.labels for s in scrape.select("cgmeter_collector_success") if s.value != 1] == []
    assert errors(scrape) == {}


@pytest.mark.parametrize("settings", [{"userns-remap": "default"},
                                      {"features": {"containerd-snapshotter": True}}],
                         ids=["userns-remap", "containerd-snapshotter"])
def test_names_are_found_when_docker_keeps_its_state_elsewhere(docker_with, service, name,
                                                               settings):
    docker = docker_with(settings)
    container = docker.run(name)
    labels = labels_of(wait_for_container(service, name), name)
    assert (labels["id"], labels["image"]) == (docker.scope_of(container), IMAGE)
