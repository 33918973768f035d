"""What a process holds, as the kernel tells it."""

import ctypes
import os
import re
import time
from pathlib import Path


def resident_bytes(pid, field="VmRSS"):
    """With the field "VmHWM", the most that it has ever had."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def descriptors(pid):
    """What each open descriptor refers to, by its number."""
    found = {}
    for number in os.listdir(f"/proc/{pid}/fd"):
        try:
            found[int(number)] = os.readlink(f"/proc/{pid}/fd/{number}")
        except FileNotFoundError:
            continue
    return found


def count_descriptors(pid, kind):
    """`kind` is part of the link's text, such as "socket:" or "[perf_event]"."""
    return sum(kind in target for target in descriptors(pid).values())


def inotify_marks(pid):
    return "".join(Path(f"/proc/{pid}/fdinfo/{number}").read_text()
                   for number, target in descriptors(pid).items() if "inotify" in target)


def inotify_watches(pid):
    return inotify_marks(pid).count("inotify wd:")


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def is_sanitized(pid):
    """A sanitizer holds on to freed memory, so the resident size means nothing then."""
    program = Path(f"/proc/{pid}/exe").read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program
