"""Prints what cgmeter costs on real cgroups. docs/dev/benchmarks.md explains the rows."""

import argparse
import contextlib
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import CgroupTree, Daemon, Service, fetch, free_port
from harness.usage import inotify_watches, resident_bytes
from meters import (CODINGS, ScrapeCost, descriptors, idle_cpu_per_minute, kernel_bytes,
                    mapped_bpf_bytes, probe, reclaim_caches, scrape_cost, steady_descriptors)
from population import Population
from switches import crowd_costs, depth_costs, disk_costs, redis_costs, switch_costs
from table import Table

SETUPS = {"": [], "by files": ["--no-cgroup.bpf-reads"],
          "cgroup backend": ["--perf.backend=cgroup"]}
MIB = 1 << 20
KERNEL_BTF = Path("/sys/kernel/btf/vmlinux")
MEMCG_KFUNC = b"\0bpf_mem_cgroup_page_state\0"  # since Linux 7.0


def hiding_memcg_kfuncs(scratch):
    """A command prefix under which the kernel's BTF lacks a kfunc that reading memory.stat by BPF
    needs, so that cgmeter works as on any kernel before 7.0. Empty on such a kernel."""
    btf = KERNEL_BTF.read_bytes() if KERNEL_BTF.exists() else b""
    if MEMCG_KFUNC not in btf:
        return []
    (scratch / "btf").write_bytes(btf.replace(MEMCG_KFUNC, MEMCG_KFUNC.upper()))
    return ["unshare", "--mount", "sh", "-c", f'mount --bind "$0" {KERNEL_BTF} && exec "$@"',
            str(scratch / "btf")]


class Benchmark:
    def __init__(self, options, stack):
        self.options = options
        self.table = Table()
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._homes = stack.enter_context(CgroupTree())
        self._launches = 0
        self._file_list = self._scratch / "files"
        self._files_each = 0
        self._as_before_7_0 = hiding_memcg_kfuncs(self._scratch)

    def run(self):
        with CgroupTree() as tree, Population(tree) as population:
            for size in self.options.sizes:
                population.grow_to(size)
                self._list_files(population)
                for name, flags in SETUPS.items():
                    if size == 1000 or not flags:
                        self._measure_cgmeter(f"{size:,} {name}".strip(), population, *flags)
                if size == 1000 and self._as_before_7_0:
                    self._measure_cgmeter(f"{size:,} since Linux 7.0", population, has_kfuncs=True)
                if size <= 1000:
                    self._measure_discovery(f"{size:,}", population)
                if self.options.peer and size <= 1000:
                    self._measure_peer(f"{size:,} cAdvisor", population)
        size, root = self.options.containers, self._scratch / "docker"
        with CgroupTree() as tree, Population(tree, root) as population:
            population.grow_to(size)
            if size:
                self._list_files(population)
                self._measure_cgmeter(f"{size:,} containers", population,
                                      f"--runtime.docker-root={root}")
        return self.table

    def _home(self):
        """A cgroup of its own for a server, and the command prefix that starts it there."""
        self._launches += 1
        home = self._homes.child(str(self._launches))
        procs = home.directory("memory") / "cgroup.procs"
        return home, ["sh", "-c", f'echo 0 >{procs} && exec "$@"', "-"]

    def _list_files(self, population):
        """For the plain read: those that a daemon without BPF reads at every scrape."""
        # On one cgroup, as the kernel charges its cache of a file to the first who opens it.
        with Daemon(f"--cgroup.include={population.members[0][0]}", "--no-cgroup.bpf",
                    "--no-collector.perf", "--no-collector.contention", "--no-collector.peaks",
                    "--no-collector.blocking", "--no-collector.oom") as daemon:
            daemon.get("/metrics")
            paths = population.files_read_by(lambda: daemon.get("/metrics"))
        self._file_list.write_text("\n".join(paths))
        self._files_each = len(paths) / len(population.members)

    def _measure_cgmeter(self, column, population, *flags, has_kfuncs=False):
        print(f"measuring {column}", file=sys.stderr)
        home, prefix = self._home()
        prefix = prefix if has_kfuncs else self._as_before_7_0 + prefix
        with Daemon(population.tree.include_flag, *flags, prefix=prefix) as daemon:
            daemon.get("/metrics")
            self.table.put(column, "Files a cgroup in the plain read", self._files_each, 0)
            self._measure_server(column, daemon.pid, daemon.url + "/metrics", home, population)
            self.table.put(column, "inotify watches", inotify_watches(daemon.pid), 0)

    def _measure_peer(self, column, population):
        print(f"measuring {column}", file=sys.stderr)
        home, prefix = self._home()
        port = free_port()
        url = f"http://127.0.0.1:{port}/metrics"
        nowhere = self._scratch / "none.sock"  # it is to measure these cgroups, not a runtime's
        command = [*prefix, self.options.peer, "-listen_ip=127.0.0.1", f"-port={port}",
                   f"-raw_cgroup_prefix_whitelist={population.tree.id}", "-docker_only",
                   f"-docker=unix://{nowhere}", f"-containerd={nowhere}"]
        with Service(command) as peer:
            last = population.members[-1][0].encode()
            peer.wait_for(lambda: last in fetch(url).body, "cAdvisor's first samples", 300)
            time.sleep(3 * self.options.idle_seconds)  # it samples idle cgroups less and less often
            self._measure_server(column, peer.pid, url, home, population)

    def _measure_server(self, column, pid, url, home, population):
        """Scrapes take turns with the plain read, so that both meet the same machine."""
        costs = {coding: [] for coding in CODINGS}
        plain = []
        with population.churning():
            for _ in range(self.options.rounds):
                plain.append(probe("read", self._file_list, 1))
                for coding in CODINGS:
                    costs[coding].append(scrape_cost(pid, url, coding))
        median = {coding: ScrapeCost.median(each) for coding, each in costs.items() if all(each)}

        def put(*cell):
            self.table.put(column, *cell)

        put("Plain read, CPU ms", 1e3 * statistics.median(plain))
        for coding, cost in median.items():
            put(f"Scrape, {coding}, CPU ms", 1e3 * cost.cpu)
        put("Scrape, gzip / plain read", median["gzip"].cpu / statistics.median(plain), 2)
        put("Scrape, gzip, latency ms", 1e3 * median["gzip"].latency)
        for coding, cost in median.items():
            put(f"Body, {coding}, KiB", cost.size / 1024, 0)
        put("RSS, MiB", resident_bytes(pid) / MIB)
        charged = kernel_bytes(home)
        put("Kernel memory charged, MiB", charged and charged / MIB)
        in_both = mapped_bpf_bytes(pid)
        put("BPF maps that are in both, MiB", in_both / MIB)
        put("All memory, MiB", charged and (charged + resident_bytes(pid) - in_both) / MIB)
        put("Descriptors", descriptors(pid), 0)
        time.sleep(1)
        idle = idle_cpu_per_minute(pid, self.options.idle_seconds)
        put("No scrapes, CPU ms a minute", 1e3 * idle)
        if charged:
            put("Of all memory, the kernel's reclaimable cache, MiB", reclaim_caches(home) / MIB)

    def _measure_discovery(self, column, population):
        """From mkdir -p of three levels until the daemon has opened counters for them all."""
        mount = population.tree.directory("perf_event")
        # It is never scraped and so keeps no files: every new descriptor is a counter.
        with Daemon(population.tree.include_flag, "--perf.backend=cgroup",
                    "--perf.events=cs,faults,cpu-clock,migrations") as fresh:
            times = []
            for attempt in range(self.options.rounds):
                wanted = steady_descriptors(fresh) + 3 * 4 * os.cpu_count()
                began = time.perf_counter()
                (mount / f"new-{attempt}/a/b").mkdir(parents=True)
                while descriptors(fresh.pid) < wanted:
                    assert time.perf_counter() - began < 60, fresh.describe()
                times.append(time.perf_counter() - began)
            for attempt in range(self.options.rounds):
                os.removedirs(mount / f"new-{attempt}/a/b")
        self.table.put(column, "Discovery, median ms", 1e3 * statistics.median(times))
        self.table.put(column, "Discovery, worst ms", 1e3 * max(times))


def node_costs(scrapes, switches):
    """Computed from the other tables: a scrape every 15 s, the time between, and the switches."""
    table = Table()
    added_ns = switches.get("defaults", "Added, ns")
    for name, column, switch_ns in (("cgmeter", "1,000", added_ns),
                                    ("cAdvisor", "1,000 cAdvisor", 0)):
        if (scrape_ms := scrapes.get(column, "Scrape, gzip, CPU ms")) is None:
            continue
        own_ms = 4 * scrape_ms + scrapes.get(column, "No scrapes, CPU ms a minute")
        for rate in (10_000, 100_000):
            table.put(f"{name}, {rate:,} switches a second", "1,000 cgroups, CPU s a minute",
                      own_ms / 1e3 + 60 * rate * switch_ns / 1e9, 2)
    return table


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     epilog="--kubelet alone compares with the kubelet instead,"
                                            " --guest measures cgroup v2 in a guest, and --cpus"
                                            " times the BPF programs as the CPUs grow.")
    parser.add_argument("--sizes", default=[100, 1000, 10000], metavar="N,N",
                        type=lambda text: sorted(map(int, text.split(","))))
    parser.add_argument("--containers", type=int, default=1000, metavar="N",
                        help="a further column, with cgroups that have Docker's names and labels")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--idle-seconds", type=float, default=10)
    parser.add_argument("--peer", metavar="PATH", help="a cAdvisor binary, to measure up to 1,000")
    parser.add_argument("--switch-only", action="store_true", help="only the cost of a switch")
    parser.add_argument("--scrapes-only", action="store_true", help="all but that")
    options = parser.parse_args()
    scrapes = Table()
    if not options.switch_only:
        with contextlib.ExitStack() as stack:
            scrapes = Benchmark(options, stack).run()
        print(scrapes, end="\n\n", flush=True)
    if options.scrapes_only:
        return
    switches = switch_costs(options.rounds)
    print(switches, end="\n\n", flush=True)
    for program, costs in (("redis-server", redis_costs), ("fio", disk_costs)):
        if shutil.which(program):
            print(costs(options.rounds), end="\n\n", flush=True)
        else:
            print(f"no table for {program}, which is not installed", file=sys.stderr)
    if not options.switch_only and 1000 in options.sizes:
        print(node_costs(scrapes, switches), end="\n\n", flush=True)
    print(depth_costs(options.rounds), end="\n\n", flush=True)
    print(crowd_costs(min(options.rounds, 3)))


if __name__ == "__main__":
    main()
