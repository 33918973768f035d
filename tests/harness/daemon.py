"""The program under test."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from .http import fetch
from .manual import TOP
from .polling import wait_until
from .scraping import Scrapable
from .service import Service
from .usage import state_of

_START_POLL_SECONDS = 0.01  # some suites start hundreds of daemons
_LISTENING = re.compile(r"listening on (\S*):(\d+)\D")
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
_ADDRESS_FLAG = re.compile(r"--?(web\.listen-address|port|listen_ip)(=|$)")


def binary():
    return os.environ.get("CGMETER") or str(TOP / "build" / "cgmeter")


def run_cgmeter(*args, prefix=(), timeout=60):
    """Runs a command to its end and returns the CompletedProcess, with text output."""
    result = subprocess.run([*prefix, binary(), *map(str, args)], capture_output=True, text=True,
                            errors="replace", timeout=timeout)
    assert not _SANITIZER_REPORT.search(result.stderr), result.stderr
    return result


def why(*args, prefix=()):
    """The report of `cgmeter why`, which must succeed."""
    result = run_cgmeter("why", "--json", *args, prefix=prefix)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


class Daemon(Service, Scrapable):
    """A running daemon: `with Daemon("--cgroup.include=...") as daemon: daemon.scrape()`.

    `prefix` is a command that runs the daemon, such as unshare or prlimit. `listen` is the address
    to use if no flag names one; None adds no flag. `tls` (an ssl.SSLContext) and `headers` apply to
    every request. Leaving the block asserts a clean exit and no sanitizer report.
    """

    def __init__(self, *flags, prefix=(), env=None, listen="127.0.0.1:0", tls=None, headers=None,
                 ready_path="/readyz"):
        flags = [str(flag) for flag in flags]
        if listen and not any(_ADDRESS_FLAG.match(flag) for flag in flags):
            flags.append(f"--web.listen-address={listen}")
        super().__init__([*prefix, binary(), *flags], env)
        self.host = self.port = None
        self._tls = tls
        self._headers = headers or {}
        self._ready_path = ready_path

    def __exit__(self, error_type, *details):
        super().__exit__(error_type, *details)
        if not error_type:
            assert not _SANITIZER_REPORT.search(self.log), self.log
            assert self.process.returncode == 0, self.describe()

    def _wait_ready(self):
        host, port = self.wait_for(lambda: _LISTENING.search(self.log), "a listener",
                                   interval=_START_POLL_SECONDS).groups()
        self.host = "127.0.0.1" if host in ("", "0.0.0.0", "[::]") else host
        self.port = int(port)
        if self._ready_path:
            self.wait_for(lambda: self.get(self._ready_path).status == 200, "readiness",
                          interval=_START_POLL_SECONDS)

    @property
    def pid(self):
        """The daemon's own process, also below a prefix that forks."""
        pid = self.process.pid
        while children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            pid = int(children[0])
        return pid

    @property
    def address(self):
        return f"{self.host}:{self.port}"

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://{self.address}"

    def get(self, path, headers=None, method="GET", body=None):
        return fetch(self.url + path, {**self._headers, **(headers or {})}, method, self._tls,
                     body=body)

    @contextlib.contextmanager
    def stopped(self):
        os.kill(self.pid, signal.SIGSTOP)
        try:
            wait_until(lambda: state_of(self.pid) == "T", "the daemon to stop")
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)

    def tcp_sockets(self):
        """The rows of /proc/net/tcp on its port."""
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        return [row for row in rows if row[1].endswith(f":{self.port:04X}")]

    def connections(self):
        """Those of them that are connections, and that it has not closed."""
        listening, no_inode = "0A", "0"
        return [row for row in self.tcp_sockets() if row[3] != listening and row[9] != no_inode]
