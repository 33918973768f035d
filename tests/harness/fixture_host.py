"""Copies of hosts, as plain directories that the daemon's --path.* flags point at.

The files in tests/fixtures/hosts hold the trees. A line "-- PATH --" starts a file, "-- PATH/ --"
is a directory, and "-- PATH -> TARGET --" is a symlink.
"""

import os
import re
from pathlib import Path

from .daemon import Daemon
from .manual import TOP

LAYOUTS = {"v1": ["v1"], "v2": ["v2"], "hybrid": ["v1", "unified"], "crio": ["crio"]}
DOCKER_ID = "d0c" + "1" * 61
WEB = f"/docker/{DOCKER_ID}"  # the container of v1, v2 and hybrid
MADE_AT = 1700003600  # every file's mtime
OPTIONAL_COLLECTORS = [f"--collector.{name}" for name in (
    "process", "hugetlb", "numa", "schedstat", "tcp", "udp", "advtcp", "cpuset", "topology")]


class FixtureHost:
    def __init__(self, root, layout):
        self.root = Path(root)
        for part in ["machine", *LAYOUTS[layout]]:
            text = (TOP / "tests/fixtures/hosts" / f"{part}.txt").read_text()
            pieces = re.split(r"^-- (.*) --\n", text, flags=re.MULTILINE)
            self.write(dict(zip(pieces[1::2], pieces[2::2])))
        for path in self.root.rglob("*"):
            os.utime(path, (MADE_AT, MADE_AT), follow_symlinks=False)

    def write(self, files):
        """`files` maps paths below the root to their text. Each appears whole or not at all."""
        for name, text in files.items():
            name, _, target = name.partition(" -> ")
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if target:
                path.symlink_to(target)
            elif name.endswith("/"):
                path.mkdir(exist_ok=True)
            else:
                draft = self.root / "draft"
                draft.write_bytes(text if isinstance(text, bytes) else str(text).encode())
                draft.replace(path)

    def cgroup(self, cgroup_id):
        """The directory of a cgroup; on v1 the id starts with the hierarchy."""
        return self.root / f"sys/fs/cgroup{cgroup_id}"

    def write_cgroup(self, cgroup_id, files):
        self.write({f"sys/fs/cgroup{cgroup_id}/{name}": text for name, text in files.items()})

    def daemon(self, *flags, **options):
        return Daemon(f"--path.rootfs={self.root}", f"--path.procfs={self.root}/proc",
                      f"--path.sysfs={self.root}/sys", f"--path.cgroupfs={self.root}/sys/fs/cgroup",
                      "--no-collector.perf", *flags, **options)
