"""The kernel's own figures. A cgroup is named as in the `id` label."""

from pathlib import Path


def read(cgroup, name):
    return Path(f"/sys/fs/cgroup{cgroup}/{name}").read_text().strip()


def read_keyed(cgroup, name):
    """A file such as cpu.stat or memory.events."""
    return {key: int(value) for key, value in map(str.split, read(cgroup, name).splitlines())}
