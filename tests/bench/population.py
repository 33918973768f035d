"""Real cgroups, each with a process."""

import contextlib
import ctypes
import json
import os
import secrets
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import binary, hierarchies
from harness.polling import wait_until

_READ = {"cpu", "cpuacct", "memory", "blkio", "pids", "perf_event"}
_PER_PARENT = 100
_IN_ACCESS = 1
_COMPOSE_LABELS = ("project", "service", "version", "oneoff", "container-number",
                   "project.working_dir", "project.config_files")


class Population:
    """A busy node below `tree`: cgroups five levels down, each with a process that wakes once a
    second. With `docker_root` they are Docker containers."""

    def __init__(self, tree, docker_root=None):
        self.tree = tree
        self.members = []  # (id, pid)
        self._docker_root = docker_root
        self._mounts = [h.mount for h in hierarchies() if h.version == 2 or h.controllers & _READ]
        self._parents = []
        self._wakers = contextlib.ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._wakers.close()

    def grow_to(self, size):
        """The levels above the members come on top of `size`."""
        wakers = self._wakers.enter_context(subprocess.Popen(
            [Path(binary()).with_name("bench_probe"), "wake", str(size - len(self.members))],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        while len(self.members) < size:
            number = len(self.members)
            if number % _PER_PARENT == 0:
                parent = self.tree.child(f"node.slice/class.slice/{len(self._parents)}.slice")
                parent.child("idle.service").remove()  # which enables v2's controllers
                self._parents.append(parent)
            pid = int(wakers.stdout.readline())
            name = self._describe(number, pid) if self._docker_root else f"job-{number}.service"
            self.members.append((f"{self._parents[-1].id}/{name}", pid))
            self._start(*self.members[-1])

    @contextlib.contextmanager
    def churning(self):
        """Meanwhile a job starts and ends twice a second."""
        done = threading.Event()

        def churn():
            while not done.is_set():
                job = f"{self._parents[0].id}/short-{secrets.token_hex(4)}.service"
                with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
                    self._start(job, process.pid)
                    done.wait(0.5)
                for directory in self.directories(job):
                    wait_until(lambda: directory.rmdir() is None, "a job's end", retry_on=OSError)

        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(churn)
            try:
                yield
            finally:
                done.set()
            running.result()

    def _start(self, cgroup_id, pid):
        for directory in self.directories(cgroup_id):
            directory.mkdir()
            (directory / "cgroup.procs").write_text(str(pid))

    def directories(self, cgroup_id):
        return [mount / cgroup_id[1:] for mount in self._mounts]

    def files_read_by(self, scrape):
        """Every member's files that `scrape()` reads, found by watching one member."""
        libc = ctypes.CDLL(None)
        inotify = libc.inotify_init1(os.O_NONBLOCK)
        sample_id, _ = self.members[0]
        mounts = {libc.inotify_add_watch(inotify, bytes(directory), _IN_ACCESS): mount
                  for mount, directory in zip(self._mounts, self.directories(sample_id))}
        scrape()
        events, names = os.read(inotify, 1 << 16), set()
        os.close(inotify)
        while events:
            watch, _, _, length = struct.unpack_from("iIII", events)
            names.add((mounts[watch], events[16:16 + length].rstrip(b"\0").decode()))
            events = events[16 + length:]
        paths = []
        for cgroup_id, pid in self.members:
            for mount, name in sorted(names):
                paths.append(f"{mount}{cgroup_id}/{name}")
                if name in ("tasks", "cgroup.threads"):  # and the state of each
                    paths.append(f"/proc/{pid}/task/{pid}/stat")
        return paths

    def _describe(self, number, pid):
        """Writes the state of a container with Compose's usual labels; returns its cgroup name."""
        container = secrets.token_hex(32)
        directory = Path(self._docker_root, "containers", container)
        directory.mkdir(parents=True)
        labels = {f"com.docker.compose.{key}": f"{key}-{number // 10}" for key in _COMPOSE_LABELS}
        (directory / "hostconfig.json").write_text('{"NetworkMode": "host"}')
        (directory / "config.v2.json").write_text(json.dumps({
            "ID": container, "Name": f"/shop-web-{number}", "Created": "2026-01-01T00:00:00Z",
            "State": {"Running": True, "Pid": pid, "StartedAt": "2026-01-01T00:00:01Z"},
            "Config": {"Image": "example/web:1.2", "Labels": labels}}))
        return f"docker-{container}.scope"
