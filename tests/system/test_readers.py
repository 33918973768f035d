"""Two Prometheus servers and the page read one daemon, and none disturbs another's gauges.

A derived gauge covers the time since the newest kept reading that is at least a window old, or else
since the daemon's start. Nothing here assumes that anything was on time: the readers note between
which moments each reading was taken, and the workload notes its own CPU time.
"""

import bisect
import contextlib
import json
import math
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import Daemon, Prometheus
from harness.backends import BACKENDS, require_backend

WINDOW = 2
KEPT_APART = WINDOW / 10
SCRAPES = 8  # by each server
SCRAPE_INTERVAL = "500ms"
PAGE_INTERVAL = 0.3
TIMESTAMP_ERROR = 0.01  # Prometheus moves a timestamp a little, back onto its schedule
CLOCKS_DIFFER = 0.03  # cpu-clock and the scheduler start and stop at different points of a switch
TICK = 0.01  # the unit of /proc/stat


class Span(NamedTuple):
    """A reading was taken somewhere between these times."""
    first: float
    last: float


class Workload:
    def __init__(self, cgroup):
        self._process = cgroup.spawn(sys.executable, "-S", Path(__file__).with_name("bursts.py"),
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._process.stdout.readline()
        self._rows = None

    def finish(self):
        self._rows = json.loads(self._process.communicate(timeout=60)[0])

    def _before(self, moment):
        return self._rows[bisect.bisect(self._rows, moment, key=lambda row: row[3]) - 1]

    def _after(self, moment):
        return self._rows[bisect.bisect(self._rows, moment, key=lambda row: row[0])]

    def cpus_utilized(self, start, end):
        """The least and the most that can be true between two readings."""
        least = self._before(end.first)[1] - self._after(start.last)[1]
        earliest, latest = self._before(start.first), self._after(end.last)
        most = latest[1] - earliest[1]
        stolen = latest[2] - earliest[2] + TICK  # cpu-clock runs on through that
        shortest = end.first - start.last
        return (least * (1 - CLOCKS_DIFFER) / (end.last - start.first),
                (most * (1 + CLOCKS_DIFFER) + stolen) / shortest if shortest > 0 else math.inf)


@contextlib.contextmanager
def open_page(daemon):
    """Polls as the page's script does. Gives a list that gathers the requests' spans."""
    polls, closed = [], threading.Event()

    def poll():
        rest = 0
        while not closed.wait(rest):
            began = time.time()
            assert daemon.get("/page/live.json").status == 200
            polls.append(Span(began, time.time()))
            took = polls[-1].last - began
            rest = max(PAGE_INTERVAL - took, 3 * took)

    with ThreadPoolExecutor(1) as thread:
        polling = thread.submit(poll)
        try:
            yield polls
        finally:
            closed.set()
        polling.result()


def stored(server, selector):
    """Time -> value, for every sample of one series."""
    rows = server.api("query", query=f"{selector}[1h]")["result"]
    assert len(rows) <= 1, rows
    return {moment: float(value) for row in rows for moment, value in row["values"]}


def scrapes_of(server, cgroup):
    """The answered scrapes' spans, each with the gauge that it stored, and the spans of those that
    timed out. The daemon may have gone on with such a one until it answered the next."""
    up = stored(server, "up")  # first, so that the others have all of its times
    durations = stored(server, "scrape_duration_seconds")
    values = stored(
        server, f'container_perf_group_metric{{id="{cgroup.id}",metric="cpus_utilized"}}')
    answered, timed_out, waiting = {}, [], []
    for at, succeeded in up.items():
        if not succeeded:
            waiting.append(at)
            continue
        end = at + durations[at] + TIMESTAMP_ERROR
        answered[Span(at, end)] = values.get(at)
        timed_out += [Span(earlier, end) for earlier in waiting]
        waiting.clear()
    return answered, timed_out


class Readings:
    """What the readers' requests tell of the daemon's readings."""

    def __init__(self, daemon_start, answered, timed_out):
        self._daemon_start = daemon_start
        self._requests = answered + timed_out
        self._certain = [self.given_to(request) for request in answered]
        self._possible = self._certain + timed_out

    def given_to(self, request):
        """A request can be given the reading of another that it overlaps."""
        return Span(min(other.first for other in self._requests if other.last >= request.first),
                    request.last)

    def starts_for(self, end):
        """Those from which the gauges of the reading `end` may rightly count."""
        # One that is surely old enough was kept, or else one shortly before it was.
        old_enough = [span.first for span in self._certain if span.last <= end.first - WINDOW]
        earliest, latest = max(old_enough, default=-math.inf) - KEPT_APART, end.last - WINDOW
        starts = [Span(max(first, earliest), min(last, latest)) for first, last in self._possible]
        if self._daemon_start.last >= earliest:
            starts.append(self._daemon_start)
        return {start for start in starts if start.first <= start.last}


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_sample_of_each_server_is_true_over_the_window(cgroups, backend):
    flags = [require_backend(backend), cgroups.include_flag, "--perf.groups=scheduler",
             f"--perf.window={WINDOW}s"]
    job = cgroups.child("job")
    workload = Workload(job)
    with contextlib.ExitStack() as stack:
        began = time.time()
        daemon = stack.enter_context(Daemon(*flags))
        daemon_start = Span(began, time.time())
        # Replicas have the same settings, and so scrape one right behind the other.
        config = {"global": {"scrape_interval": SCRAPE_INTERVAL}}
        servers = [stack.enter_context(Prometheus(daemon.address, config=config)) for _ in range(2)]
        with open_page(daemon) as polls:
            for server in servers:
                server.query_until(f"sum_over_time(up[1h]) >= {SCRAPES}")
            until = time.time()
            for server in servers:  # which has then stored every scrape that began before
                server.query_until(f"up == 1 and timestamp(up) > {until}")
        stores, timeouts = zip(*(scrapes_of(server, job) for server in servers))
    workload.finish()

    readings = Readings(daemon_start, [*polls, *stores[0], *stores[1]], sum(timeouts, []))
    wrong = []
    for number, store in enumerate(stores, 1):
        samples = {request: value for request, value in store.items() if request.first <= until}
        assert len(samples) >= SCRAPES
        for request, value in samples.items():
            end = readings.given_to(request)
            truths = [workload.cpus_utilized(start, end) for start in readings.starts_for(end)]
            if value is None or not any(least <= value <= most for least, most in truths):
                wrong.append(f"server {number} at {request.first - began:.3f} s: {value} for "
                             + " or ".join(f"{least:.3f} to {most:.3f}" for least, most in truths))
    assert not wrong, "\n".join(wrong)
