"""Real cgroups that pass for pods and containers, by their paths and the runtimes' state files."""

import json
import secrets
import sys
import uuid
from pathlib import Path

from harness import Daemon
from harness.disks import new_loop_device
from harness.limits import limit_cpu, limit_memory

WORKLOAD = (sys.executable, "-S", Path(__file__).with_name("workload.py"))


def limit(cgroup, cpus=None, mebibytes=None):
    if cpus:
        limit_cpu(cgroup, cpus)
    if mebibytes:
        limit_memory(cgroup, mebibytes << 20)
    return cgroup


def new_disk(directory):
    """As new_loop_device(), of 1 MiB."""
    (directory / "disk").write_bytes(bytes(2**20))
    return new_loop_device(directory / "disk")


def _write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


class Node:
    """`tree` is a CgroupTree, and `state` a directory."""

    def __init__(self, tree, state):
        self.tree = tree
        self.state = state

    def daemon(self, *flags, include=None, **options):
        return Daemon(f"--cgroup.include={include}" if include else self.tree.include_flag,
                      f"--runtime.docker-root={self.state}/docker",
                      f"--runtime.containerd-state={self.state}/containerd", *flags, **options)

    def docker(self, name, image):
        container_id = secrets.token_hex(32)
        _write_json(self.state / "docker/containers" / container_id / "config.v2.json",
                    {"Name": f"/{name}", "Config": {"Image": image}})
        return self.tree.child(f"docker/{container_id}")

    def pod(self, namespace, name):
        return Pod(self, namespace, name)


class Pod:
    def __init__(self, node, namespace, name):
        uid = str(uuid.uuid4())
        self.cgroup = node.tree.child(f"kubepods/burstable/pod{uid}")
        self._tasks = node.state / "containerd/io.containerd.runtime.v2.task/k8s.io"
        self._names = {"sandbox-namespace": namespace, "sandbox-name": name, "sandbox-uid": uid}

    def container(self, name, image):
        return self._add({"container-type": "container", "container-name": name,
                          "image-name": image})

    def sandbox(self, packets_per_turn):
        """With a network namespace that has traffic."""
        cgroup = self._add({"container-type": "sandbox"})
        process = cgroup.spawn("unshare", "--net", *WORKLOAD, "talk", packets_per_turn)
        (self._tasks / Path(cgroup.id).name / "init.pid").write_text(str(process.pid))
        return cgroup

    def _add(self, annotations):
        container_id = secrets.token_hex(32)
        _write_json(self._tasks / container_id / "config.json", {"annotations": {
            f"io.kubernetes.cri.{key}": value
            for key, value in {**self._names, **annotations}.items()}})
        return self.cgroup.child(container_id)
