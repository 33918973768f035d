"""What the workloads pay at their context switches and disk requests."""

import collections
import csv
import functools
import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time

from harness import CgroupTree, Daemon, free_port, wait_until
from meters import bpf_seconds, probe
from table import Table

_OF_WAITS_AND_PEAKS = "container_(cpu_(wait|lost|peak)|memory_(peak|evicted)|blocked|io_wait)"
PERF_ALONE = ["--no-collector.contention", "--no-collector.peaks", "--no-collector.blocking"]


def with_and_without(measure, flags, rounds):
    """The medians of `measure()` without a daemon, and of what a daemon with `flags` adds to it.

    The machine's speed drifts, so each run with a daemon is compared with the two around it.
    """
    bases, added = [measure()], []
    for _ in range(rounds):
        with Daemon(*flags):
            loaded = measure()
        if "--perf.backend=cgroup" in flags:
            time.sleep(1.2)  # perf leaves the scheduler's path a second after its last use
        bases.append(measure())
        added.append(loaded - statistics.mean(bases[-2:]))
    return statistics.median(bases), statistics.median(added)


def put_costs(table, column, what, base, added):
    table.put(column, f"{what} with no daemon, ns", 1e9 * base, 0)
    table.put(column, "Added, ns", 1e9 * added, 0)
    table.put(column, "Added, %", 100 * added / base)


def two_containers(tree):
    """Of two pods, five levels down."""
    return [tree.child(f"kubepods/burstable/{pod}/app") for pod in ("a", "b")]


def switch_costs(rounds):
    """Between two containers, with the default events."""
    extra = [{"match": {"id": ".*/third"}, "events": "minor-faults"}]
    settings = {"defaults": [], "without blocking": ["--no-collector.blocking"],
                "contention and peaks": ["--no-collector.perf", "--no-collector.blocking"],
                **{name: [*PERF_ALONE, f"--perf.backend={name}"]
                   for name in ("auto", "cgroup", "bpf")},
                "auto, with perf.extra": [*PERF_ALONE, f"--perf.extra={json.dumps(extra)}"]}
    table = Table()
    with CgroupTree() as tree:
        pair = [cgroup.directory("perf_event") for cgroup in two_containers(tree)]
        tree.child("third")
        for name, flags in settings.items():
            put_costs(table, name, "A switch", *with_and_without(
                lambda: probe("switch", *pair), [f"{tree.include_flag}|/", *flags], rounds))
    return table


def redis_costs(rounds):
    """One client's GETs over TCP, with the client and the server in two containers on one CPU."""
    table, port = Table(), free_port()
    on_last_cpu = ["taskset", "--cpu-list", os.cpu_count() - 1]
    with CgroupTree() as tree:
        server, client = two_containers(tree)
        server.spawn(*on_last_cpu, "redis-server", "--bind", "127.0.0.1",
                     "--port", port, "--save", "", stdout=subprocess.DEVNULL)
        wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None,
                   "redis to listen", retry_on=OSError)

        def request_seconds():
            batch = client.spawn(*on_last_cpu, "redis-benchmark", "-p", port, "-c", 1, "-n",
                                 10_000, "--csv", "-t", "get", stdout=subprocess.PIPE, text=True)
            return 1 / float(next(csv.DictReader(batch.communicate()[0].splitlines()))["rps"])

        put_costs(table, "defaults", "A request to redis", *with_and_without(
            lambda: statistics.median(request_seconds() for _ in range(3)),
            [f"{tree.include_flag}|/"], 2 * rounds))
    return table


def disk_costs(rounds):
    """fio's direct reads of 4 KiB from the disk under /var/tmp, which is likely to cache them."""
    table = Table()
    with CgroupTree() as tree, tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        file.write(os.urandom(2**22))
        os.fsync(file.fileno())
        reader = two_containers(tree)[0]

        def reads(*options):
            fio = reader.spawn("fio", "--name=job", f"--filename={file.name}", "--rw=randread",
                               "--direct=1", "--time_based", "--runtime=500ms", "--thread",
                               "--output-format=json", *options, stdout=subprocess.PIPE)
            return json.loads(fio.communicate()[0])["jobs"][0]["read"]

        for column, options in {"one at a time": [],
                                "32 at a time": ["--ioengine=libaio", "--iodepth=32"]}.items():
            run, flag = functools.partial(reads, *options), f"{tree.include_flag}|/"
            base, added = with_and_without(lambda run=run: 1 / run()["iops"], [flag], 2 * rounds)
            put_costs(table, column, "A read", base, added)
            # A disk's speed varies by more than the daemon adds.
            with Daemon(flag) as daemon:
                timed = [bpf_seconds(daemon.pid, run) for _ in range(rounds)]
            in_bpf = statistics.median(seconds / done["total_ios"] for seconds, done in timed)
            table.put(column, "In BPF programs, ns", 1e9 * in_bpf, 0)
            table.put(column, "In BPF programs, %", 100 * in_bpf / base)
    return table


def depth_costs(rounds):
    """The defaults, between two cgroups that share only their first level."""
    table = Table()
    for depth in (2, 5, 10):
        with CgroupTree() as tree:
            pair = [tree.child(f"{side}.slice/" * (depth - 2) + f"{side}.service")
                    .directory("perf_event") for side in ("a", "b")]
            put_costs(table, f"{depth} levels", "A switch", *with_and_without(
                functools.partial(probe, "switch", *pair), [f"{tree.include_flag}|/"], rounds))
    return table


def crowd_costs(rounds):
    """The defaults, while every thread waits for all the others on one CPU."""
    table = Table()
    for workloads, threads in ((4, 1), (16, 1), (64, 1), (200, 1), (2, 100)):
        with CgroupTree() as tree:
            crowd = [tree.child(f"{number}.service").directory("perf_event")
                     for number in range(workloads)] * threads
            bases, added = [], []
            for _ in range(rounds):
                bases.append(probe("crowd", *crowd))
                with Daemon(tree.include_flag) as daemon:
                    added.append(probe("crowd", *crowd) - bases[-1])
                    series = collections.Counter(
                        sample.labels["id"] for sample in daemon.scrape().samples
                        if re.match(_OF_WAITS_AND_PEAKS, sample.name))
        column = f"{workloads} x {threads} threads"
        table.put(column, "A switch with no daemon, ns", 1e9 * statistics.median(bases), 0)
        table.put(column, "Added, ns", 1e9 * statistics.median(added), 0)
        table.put(column, "The most series of a workload", max(series.values()), 0)
    return table
