"""What the runtimes keep in other places than they used to: health, names and layers."""

import pytest

from harness import output_of, run_cgmeter, wait_until
from harness.engines import labels_of, wait_for_container
from harness.invariants import errors
from harness.manual import code_block

MIB = 2**20
HEALTH = "container_health_state"
CHECK = ["--health-cmd=test ! -e /tmp/down", "--health-retries=1"]
WRITE_8_MIB = ["sh", "-c", "dd if=/dev/zero of=/tmp/data bs=1M count=8; exec sleep 86400"]


def wait_for_health(service, expected, name):
    service.scrape_until(lambda s: [each.value for each in s.select(HEALTH, name=name)]
                         == [expected], f"health {expected}")


def test_dockers_health_is_absent_without_its_socket_and_live_with_it(docker, service, name):
    docker.run(name, *CHECK, "--health-interval=3s")
    wait_until(lambda: docker.inspect(name)["State"]["Health"]["Status"] == "healthy", "health",
               interval=2)
    assert not wait_for_container(service, name).select(HEALTH, name=name)
    assert "--runtime.docker-socket" in service.check().stdout

    settings = {"runtime.docker-socket": "/run/docker.sock"}
    service.reconfigure(**settings)
    service.scrape_until(lambda s: errors(s)["docker_socket"], "the sandbox's refusal")
    assert "SupplementaryGroups=docker" in service.journal()

    drop_in = code_block("docs/reference/deployment.md", "[Service]\nSupplementary")
    service.reconfigure(drop_in, **settings)
    wait_for_health(service, 1, name)
    docker("exec", name, "touch", "/tmp/down")
    wait_for_health(service, 0, name)


def test_a_transient_store_and_a_health_log_of_its_own(podman, service, name):
    output_of("mkdir", "-p", "/var/log/health")
    transient = podman.with_flags("--transient-store")
    try:
        transient.run(name, "--label=io.podman.compose.service=a", *CHECK,
                      "--health-interval=disable", "--health-log-destination=/var/log/health")
        labels = labels_of(wait_for_container(service, name), name)
        assert labels["container_label_io_podman_compose_service"] == "a"
        wait_for_health(service, 0, name)
        transient("healthcheck", "run", name)
        wait_for_health(service, 1, name)
    finally:
        transient.remove_all()


@pytest.mark.parametrize("runtime", ["snapshotter", "podman", "ctr"], indirect=True)
def test_the_writable_layer_is_measured(runtime, service, name):
    container = runtime.run(name, command=WRITE_8_MIB)
    wait_until(lambda: "sleep" in output_of("ps", "-eo", "comm").split(), "the write", interval=1)
    name = runtime.name_of(container)
    scrape = service.scrape_until(lambda s: s.select("container_fs_usage_bytes", name=name), "use")
    assert 8 * MIB <= scrape.value("container_fs_usage_bytes", name=name) < 9 * MIB


def test_a_throttled_service_is_a_workload_that_stat_finds(service):
    output_of("systemd-run", "--unit=shop", "--property=CPUQuota=10%", "sh", "-c",
              "while :; do :; done")
    try:
        unit = "/system.slice/shop.service"
        scrape = service.scrape_until(
            lambda s: s.total("container_cpu_cfs_throttled_periods_total", id=unit), "throttling")
        report = run_cgmeter("stat", "--container=shop.service", "--timeout=500")
    finally:
        output_of("systemctl", "stop", "shop")
    assert scrape.one("container_workload_info", workload="shop.service").labels == {
        "id": unit, "kind": "service", "workload": "shop.service"}
    assert (report.returncode, "shop.service" in report.stdout) == (0, True), report.stderr
