"""A small cgroup v2 host made of plain files, for tests that need no root."""

import json
from pathlib import Path


class PlainHost:
    def __init__(self, root):
        self.root = Path(root)
        self.cgroupfs = self.root / "sys/fs/cgroup"
        (self.root / "proc").mkdir(parents=True)
        self.add("/")
        (self.cgroupfs / "cgroup.controllers").write_text("cpu memory\n")

    @property
    def flags(self):
        return [f"--path.rootfs={self.root}", "--no-collector.machine",
                "--no-collector.filesystem", "--no-collector.network"]

    def add(self, cgroup):
        directory = self.cgroupfs / cgroup[1:]
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "cpu.stat").write_text("usage_usec 3\nuser_usec 2\nsystem_usec 1\n")
        return directory

    def docker_state(self, container_id):
        """Where Docker keeps a container's state. The file itself is not made."""
        directory = self.root / "var/lib/docker/containers" / container_id
        directory.mkdir(parents=True, exist_ok=True)
        return directory / "config.v2.json"


def docker_state_text(name, labels=None):
    return json.dumps({"Name": f"/{name}", "Config": {"Image": "nginx:1", "Labels": labels or {}},
                       "State": {"Running": True}})


def cgroup_ids(scrape):
    """The living cgroups in a scrape."""
    return {sample.labels["id"] for sample in scrape.select("container_start_time_seconds")}
