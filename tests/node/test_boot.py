"""The guest is the kind of host that the other tests take it for."""

import json
from pathlib import Path

from units import require_guest


def test_systemd_runs_on_cgroup_v2_alone():
    require_guest()
    assert Path("/proc/1/comm").read_text() == "systemd\n"
    assert Path("/proc/1/cgroup").read_text() == "0::/init.scope\n"


def test_docker_has_the_systemd_driver(docker):
    info = json.loads(docker("info", "--format=json"))
    assert (info["CgroupDriver"], info["CgroupVersion"]) == ("systemd", "2")


def test_podman_has_the_systemd_driver_and_crun(podman):
    host = json.loads(podman("info", "--format=json"))["host"]
    assert (host["cgroupManager"], host["ociRuntime"]["name"]) == ("systemd", "crun")
