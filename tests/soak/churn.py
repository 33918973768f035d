"""Cgroups that come and go, at a given pace or as fast as the kernel allows."""

import collections
import mmap
import os
import time

from harness import hierarchies

_LIVING = 30
REUSED = "reused-"  # these paths are made again and again, so their counters start again
_LIMITS = {"memory.max": "1G", "memory.limit_in_bytes": "1G", "cpu.weight": "50",
           "cpu.shares": "512"}


def _write(path, text):
    descriptor = os.open(path, os.O_WRONLY)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)


class Churn:
    """run() moves the calling process between cgroups, so give it a process of its own."""

    def __init__(self, parent, pause_seconds=0):
        self._pause_seconds = pause_seconds
        parent.child("home")
        # Without v1's cpuset, where each change rebuilds the scheduler's domains.
        used = [h for h in hierarchies()
                if h.version == 2 or h.controllers & {"cpu", "cpuacct", "memory", "perf_event"}]
        self._tops = {f"{h.mount}{parent.id}": h.version for h in used}
        self._limits = [(top, name, text) for top in self._tops for name, text in _LIMITS.items()
                        if os.path.exists(f"{top}/home/{name}")]

    def run(self, numbers):
        living = collections.deque()
        for number in numbers:
            name = f"{REUSED}{number % (3 * _LIVING)}" if number % 10 == 0 else f"job-{number}"
            directories = [f"{top}/{name}" for top in self._tops]
            for directory in directories:
                os.mkdir(directory)
            if number % 7 != 0:  # the others stay empty
                self._limit_and_fill(name)
            if number % 10 == 5:
                directories = [self._rename(top, name) for top in self._tops]
            living.append(directories)
            if number % 11 == 0:  # gone before the daemon has heard of it
                self._remove(living.pop())
            if len(living) > _LIVING:
                self._remove(living.popleft())
            time.sleep(self._pause_seconds)
        for directories in living:
            self._remove(directories)

    def _limit_and_fill(self, name):
        for top, file, text in self._limits:
            _write(f"{top}/{name}/{file}", text)
        self._enter(name)
        with mmap.mmap(-1, 4 * mmap.PAGESIZE, mmap.MAP_PRIVATE) as pages:
            pages.write(bytes(len(pages)))
        self._enter("home")

    def _enter(self, name):
        for top in self._tops:
            _write(f"{top}/{name}/cgroup.procs", "0")

    def _rename(self, top, name):
        if self._tops[top] == 2:  # which does not allow it
            return f"{top}/{name}"
        os.rename(f"{top}/{name}", f"{top}/renamed-{name}")
        return f"{top}/renamed-{name}"

    @staticmethod
    def _remove(directories):
        for directory in directories:
            os.rmdir(directory)
