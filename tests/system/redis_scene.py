"""A real redis as a service, its clients on another CPU, and `cgmeter why` on them."""

import json
import re
import subprocess
from pathlib import Path

from harness import binary, output_of, require_program, wait_until

SPIN = ("sh", "-c", "while :; do :; done")


def run_on(cpu, cgroup, *command):
    return cgroup.spawn("taskset", "--cpu-list", cpu, *command, stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL)


def _cache_program(program):
    """A page is charged to the cgroup that reads it first. Under a memory limit, a program whose
    own code is charged to it keeps refaulting that code, whatever else it does."""
    for path in (program, *re.findall(r"/\S+", output_of("ldd", program))):
        Path(path).read_bytes()


class Redis:
    """It runs on CPU 0. The rest of the machine hardly disturbs `tree`, which has a high weight."""

    def __init__(self, tree, directory, *settings):
        tree.write({"cpu.shares": 100_000, "cpu.weight": 10_000})
        self.tree = tree
        self.slice = tree.child("cache.slice")
        self.cgroup = self.slice.child("redis.service")
        self._clients = tree.child("clients.service")
        self._socket = directory / "socket"
        server = require_program("redis-server")
        _cache_program(server)
        self.process = run_on(0, self.cgroup, server, "--port", "0",
                              "--unixsocket", self._socket, "--dir", directory, "--save", "",
                              "--enable-debug-command", "yes", *settings)
        wait_until(self._socket.exists, "redis to listen")

    def ask(self, *words):
        return output_of("redis-cli", "-s", self._socket, *words)

    def keep_asking(self, *words, pause=0):
        run_on(1, self._clients, "redis-cli", "-s", self._socket, "-r", "-1", "-i", pause, *words)

    def load(self, *flags):
        """Starts redis-benchmark, and returns once its clients are there."""
        run_on(1, self._clients, "redis-benchmark", "-s", self._socket, "-n", 10**9, "-t", "set",
               "-c", 20, *flags)
        wait_until(lambda: self.ask("client", "list").count("\n") >= 20, "the clients")

    def why(self, *flags, meanwhile=None, prefix=()):
        """Its entry in the JSON. `meanwhile` is called once the watch has begun."""
        command = [*prefix, binary(), "why", "--json", "--duration=2s", "--log.level=info",
                   self.tree.include_flag, *flags, "redis"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              text=True) as process:
            assert any("watching" in line for line in process.stderr)
            if meanwhile:
                meanwhile()
            (entry,) = json.loads(process.communicate(timeout=60)[0])["workloads"]
        return entry
