"""Cgroups of a test's own, made in every mounted hierarchy: v1, v2 or hybrid."""

import contextlib
import functools
import os
import secrets
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .polling import wait_until


@dataclass(frozen=True)
class Hierarchy:
    mount: Path
    version: int
    controllers: frozenset  # on v1, all of the mount's options


@functools.cache
def hierarchies():
    found = []
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, mount, kind, options = line.split()[:4]
        if kind not in ("cgroup", "cgroup2") or not mount.startswith("/sys/fs/cgroup"):
            continue
        if kind == "cgroup":
            found.append(Hierarchy(Path(mount), 1, frozenset(options.split(","))))
        else:
            enabled = Path(mount, "cgroup.subtree_control").read_text().split()
            found.append(Hierarchy(Path(mount), 2, frozenset(enabled)))
    return list(dict.fromkeys(found))


class Cgroup:
    """One path in every hierarchy. `id` is the path as the daemon labels it."""

    def __init__(self, path):
        self.id = path
        self._processes = []

    def directories(self):
        return [hierarchy.mount / self.id[1:] for hierarchy in hierarchies()]

    def directory(self, controller):
        """The directory in the hierarchy that has `controller`, else the v2 one, else None."""
        matching = [h for h in hierarchies() if controller in h.controllers]
        matching += [h for h in hierarchies() if h.version == 2]
        return matching[0].mount / self.id[1:] if matching else None

    def file(self, name):
        """The path of a control file such as "cpu.max", or None if this host doesn't have it."""
        directory = self.directory(name.split(".")[0])
        return directory / name if directory and (directory / name).exists() else None

    def write(self, settings):
        """Writes those of the control files that this host has. If it has none, skips the test."""
        files = {path: value for name, value in settings.items() if (path := self.file(name))}
        if not files:
            pytest.skip(f"needs one of {', '.join(settings)}")
        for path, value in files.items():
            path.write_text(str(value))

    @property
    def include_flag(self):
        """The flag that confines a daemon to this cgroup and those below it."""
        return f"--cgroup.include={self.id}(/.*)?"

    def create(self):
        for hierarchy, directory in zip(hierarchies(), self.directories()):
            directory.mkdir(exist_ok=True)
            if hierarchy.version == 1 and "cpuset" in hierarchy.controllers:
                for name in ("cpuset.cpus", "cpuset.mems"):  # empty sets admit no process
                    (directory / name).write_text((directory.parent / name).read_text())
        return self

    def child(self, path):
        """Creates and returns a descendant, with the levels between."""
        name, _, rest = path.partition("/")
        for hierarchy, directory in zip(hierarchies(), self.directories()):
            if hierarchy.version == 2 and not (directory / "cgroup.procs").read_text():
                enable = " ".join("+" + controller for controller in hierarchy.controllers)
                (directory / "cgroup.subtree_control").write_text(enable)
        child = Cgroup(f"{self.id}/{name}").create()
        child._processes = self._processes
        return child.child(rest) if rest else child

    def add(self, pid):
        for directory in self.directories():
            (directory / "cgroup.procs").write_text(str(pid))

    def spawn(self, *command, **popen_options):
        """Starts a process that is in this cgroup from its first instruction."""
        process = subprocess.Popen([str(word) for word in command],
                                   preexec_fn=lambda: self.add(0), **popen_options)
        self._processes.append(process)
        return process

    def run(self, *command, timeout=120):
        assert self.spawn(*command).wait(timeout) == 0, command

    def remove(self):
        """Kills what runs in this cgroup and below it, and removes them all."""
        wait_until(self._try_remove, f"the removal of {self.id}", interval=0.02, retry_on=OSError)
        for process in self._processes:
            process.poll()

    def _try_remove(self):
        for top in self.directories():
            for directory, _, _ in os.walk(top, topdown=False):
                for pid in map(int, Path(directory, "cgroup.procs").read_text().split()):
                    if pid not in (0, os.getpid()):  # 0 stands for another PID namespace's process
                        with contextlib.suppress(ProcessLookupError):
                            os.kill(pid, signal.SIGKILL)
                with contextlib.suppress(OSError):  # busy until its processes have gone
                    os.rmdir(directory)
        return not any(top.exists() for top in self.directories())


class CgroupTree(Cgroup):
    """A uniquely named parent, as a context manager."""

    def __init__(self):
        super().__init__(f"/cgmeter-test-{secrets.token_hex(4)}")

    def __enter__(self):
        return self.create()

    def __exit__(self, *_):
        self.remove()
