"""What a workload can do to its own cgroups, as fast as it can. Each ends at SIGTERM."""

import contextlib
import itertools
import multiprocessing
import os
import time

from harness import hierarchies


def _rewrite(*paths_and_texts):
    files = [(os.open(path, os.O_WRONLY), text.encode()) for path, text in paths_and_texts]
    for descriptor, text in itertools.cycle(files):
        os.write(descriptor, text)


def rewrite_pids_limit(cgroup):
    _rewrite((cgroup.file("pids.max"), "1000"))


def rewrite_many_weights(cgroup):
    children = [cgroup.child(str(number)) for number in range(200)]
    _rewrite(*((each.file("cpu.weight") or each.file("cpu.shares"), "100") for each in children))


def move_itself(cgroup):
    _rewrite(*((directory / "cgroup.procs", "0")
               for name in "ab" for directory in cgroup.child(name).directories()))


def make_and_remove(cgroup):
    top = cgroup.directory("perf_event")
    for number in itertools.count():
        os.mkdir(f"{top}/{number}")
        os.rmdir(f"{top}/{number}")


def make_and_remove_containers(cgroup):
    """Each is named as a container, so its state is looked for again and again."""
    top = cgroup.directory("perf_event")
    for number in itertools.count():
        os.mkdir(f"{top}/docker-{number:064x}.scope")
        time.sleep(0.002)
        if number >= 500:
            os.rmdir(f"{top}/docker-{number - 500:064x}.scope")


def rename_a_large_parent(cgroup):
    """Only v1 allows it."""
    mount = next(h.mount for h in hierarchies() if h.version == 1 and "cpuacct" in h.controllers)
    top = f"{mount}{cgroup.id}"
    for number in range(1000):
        os.makedirs(f"{top}/a/{number}")
    for old, new in itertools.cycle(["ab", "ba"]):
        os.rename(f"{top}/{old}", f"{top}/{new}")
        time.sleep(0.02)


def make_and_remove_long_names(cgroup):
    top = cgroup.child("/".join(["x" * 250] * 3)).directory("perf_event")
    for number in itertools.count():
        os.mkdir(f"{top}/{number:0200}")
        time.sleep(0.002)
        os.rmdir(f"{top}/{number:0200}")


STORMS = [rewrite_pids_limit, rewrite_many_weights, move_itself, make_and_remove]
if any(h.version == 1 and "cpuacct" in h.controllers for h in hierarchies()):
    STORMS.append(rename_a_large_parent)


@contextlib.contextmanager
def raging(storm, cgroup):
    child = multiprocessing.get_context("fork").Process(target=storm, args=(cgroup,))
    child.start()
    try:
        yield
        assert child.is_alive()
    finally:
        child.terminate()
        child.join()
