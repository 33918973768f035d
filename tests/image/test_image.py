"""What the image holds, and that it takes cAdvisor's place."""

import io
import json
import os
import re
import tarfile
from pathlib import Path

import pytest
import yaml

from harness import hierarchies
from harness.images import cgmeter_image
from harness.manual import TOP, code_block

BUSY = ["sh", "-c", "while :; do :; done"]
PERF = "container_perf_events_total"


def image_files():
    files = {}
    with tarfile.open(cgmeter_image()[0]) as archive:
        for layer in json.load(archive.extractfile("manifest.json"))[0]["Layers"]:
            with tarfile.open(fileobj=io.BytesIO(archive.extractfile(layer).read())) as content:
                files.update((member.name, member) for member in content if not member.isdir())
    return files


def privileged_flag():
    """Docker 20.10's --privileged fails where the machine itself lacks a capability."""
    bounds = int(re.search(r"CapBnd:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    count = int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1
    return "--privileged" if bounds == (1 << count) - 1 else "--cap-add=SYS_ADMIN"


def test_it_is_small(docker):
    assert json.loads(docker("image", "inspect", cgmeter_image()[1]))[0]["Size"] < 40e6


def test_its_only_other_programs_are_for_cadvisors_health_checks():
    files = image_files()
    assert {name.removeprefix("usr/bin/") for name in files if "bin/" in name} == {
        "cgmeter", "cadvisor", "busybox", "sh", "wget", "grep", "healthcheck.sh"}
    assert not [name for name, member in files.items() if member.mode & 0o6000]


def test_it_has_what_tls_and_a_terminal_need():
    assert {"etc/ssl/certs/ca-certificates.crt", "usr/share/terminfo/x/xterm"} <= set(image_files())


def test_its_libraries_come_with_their_licences():
    files = image_files()
    packages = [Path(name).name for name in files if name.startswith("var/lib/dpkg/status.d/")]
    assert {"libc6", "libgnutls30", "wget"} <= set(packages)
    # An image around CGMETER_IMAGE_BINARY has the host's busybox, which other suites need static.
    assert ("busybox-static" if os.environ.get("CGMETER_IMAGE_BINARY") else "busybox") in packages
    assert all(f"usr/share/doc/{package}/copyright" in files for package in packages)


def test_its_version_is_its_tag(docker, cgroups):
    name = cgmeter_image()[1]
    assert docker("run", f"--cgroup-parent={cgroups.id}", name, "--version").split() == (
        name.split(":"))


def test_cadvisors_mounts_and_command_line_work(docker, cgroups, start):
    busy = docker.run(cgroups, "busy", "--cpus=0.1", "--memory=64m", "--label=team=db",
                      command=BUSY)
    volumes = {"/": "/rootfs", "/var/run": "/var/run", "/sys": "/sys",
               "/var/lib/docker/": "/var/lib/docker", "/dev/disk/": "/dev/disk"}
    exporter = start(
        [*(f"--volume={host}:{inside}:ro" for host, inside in volumes.items()
           if Path(host).exists()), privileged_flag(), "--entrypoint=/usr/bin/cadvisor"],
        ["-logtostderr", "-housekeeping_interval=10s", "-docker_only=true",
         "-store_container_labels=false", "-whitelisted_container_labels=team",
         "-disable_metrics=percpu,sched,tcp,udp,advtcp"])
    scrape = exporter.scrape_until(
        lambda s: s.total(PERF, name="busy", event="cpu-clock") > 0
        and s.select("container_fs_usage_bytes", name="busy"), "the container's figures")

    assert scrape.one("container_cpu_usage_seconds_total", name="busy").labels == {
        "id": f"{cgroups.id}/{busy}", "name": "busy", "image": "localhost/busybox:test",
        "container_label_team": "db", "cpu": "total"}
    assert scrape.value("container_spec_memory_limit_bytes", name="busy") == 64 << 20
    assert scrape.value("container_processes", name="busy") == 1
    assert scrape.select("container_network_receive_bytes_total", name="busy", interface="eth0")
    assert scrape.value("container_scrape_error") == 0

    docker("stop", exporter.id)
    assert exporter.inspect()["State"]["ExitCode"] == 0


@pytest.mark.parametrize("namespace", ["host", "private"])  # Docker's defaults on v1 and on v2
def test_the_documented_command_works(docker, cgroups, start, namespace):
    command = code_block("docs/docker.md", "docker run").removeprefix("docker run")
    docker.run(cgroups, "busy", "--cpus=0.1", command=BUSY)
    exporter = start([*command.replace("\\\n", " ").split()[:-1], f"--cgroupns={namespace}"])
    scrape = exporter.scrape_until(
        lambda s: s.total(PERF, name="busy", event="cpu-clock") > 0
        and s.select("container_fs_usage_bytes", name="busy"), "the container's figures")
    assert scrape.select("container_network_receive_bytes_total", name="busy", interface="eth0")
    assert scrape.value("container_scrape_error") == 0
    in_container = ("exec", exporter.id, "cgmeter")
    assert "Its own CPU quota" in docker(*in_container, "why", "-d1", cgroups.include_flag, "busy")
    assert "every container has a name" in docker(*in_container, "check", cgroups.include_flag)
    docker(*in_container, "reload")
    assert "reloaded the settings" in exporter.log


@pytest.mark.parametrize("backend", ["cgroup", "bpf"])
@pytest.mark.parametrize("layout", ["the host's", "v2 alone"])
def test_the_daemonsets_mounts_show_the_host_from_a_cgroup_namespace(
        docker, cgroups, start, layout, backend):
    """Kubernetes gives a pod such a namespace only on v2 nodes; Docker can on any."""
    daemonset = yaml.safe_load((TOP / "deploy/kubernetes/base/daemonset.yaml").read_text())
    volumes = [volume["hostPath"]["path"] for volume in daemonset["spec"]["template"]["spec"][
        "volumes"] if "hostPath" in volume]
    sources = dict(zip(volumes, volumes))
    unified = [str(hierarchy.mount) for hierarchy in hierarchies() if hierarchy.version == 2]
    perf_on_v1 = any("perf_event" in h.controllers for h in hierarchies() if h.version == 1)
    if (layout == "v2 alone" or backend == "bpf") and (not unified or perf_on_v1):
        pytest.skip("perf_event is not in a v2 hierarchy on this host")
    if layout == "v2 alone":
        sources["/sys/fs/cgroup"] = unified[0]

    busy = docker.run(cgroups, "busy", "--cpus=0.1", command=BUSY)
    exporter = start(
        [*(f"--volume={source}:/rootfs{path}:ro,rslave" for path, source in sources.items()),
         "--cgroupns=private", "--read-only", "--cap-drop=ALL", "--cap-add=SYS_ADMIN"],
        [f"--perf.backend={backend}", "--collector.process"])
    pid = exporter.inspect()["State"]["Pid"]
    assert Path(f"/proc/{pid}/ns/cgroup").readlink() != Path("/proc/self/ns/cgroup").readlink()

    names = {"name": "busy", "id": f"{cgroups.id}/{busy}"}
    scrape = exporter.scrape_until(lambda s: s.total(PERF, event="cpu-clock", **names) > 0,
                                   "counts under the host's path")
    assert scrape.one("cgmeter_perf_backend_info").labels == {"backend": backend}
    assert scrape.value("container_cpu_usage_seconds_total", **names) > 0
    assert scrape.value("container_processes", **names) == 1
    assert scrape.select("container_network_receive_bytes_total", interface="eth0", **names)
