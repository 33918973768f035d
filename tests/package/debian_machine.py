"""A Debian root booted by systemd-nspawn."""

import re
import signal
import subprocess
from pathlib import Path

from harness import Scrape, Service, fetch, require_program

_JOIN_AND_EXEC = """while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done
shift; exec "$@\""""
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"}
_POWER_OFF = signal.SIGRTMIN + 4


class DebianMachine(Service):
    """Its cgroups are all below `cgroup`. It shares the suite's network namespace."""

    def __init__(self, root, cgroup):
        # nspawn's own sandbox must allow what the unit's is being tested for.
        super().__init__([
            "sh", "-ec", _JOIN_AND_EXEC, "-", *cgroup.directories(), "--",
            require_program("systemd-nspawn"), f"--directory={root}", "--boot", "--register=no",
            "--keep-unit", "--console=pipe", "--link-journal=no", "--resolv-conf=off",
            f"--kill-signal={int(_POWER_OFF)}", "--capability=CAP_PERFMON,CAP_BPF",
            "--system-call-filter=perf_event_open bpf", "--", "--unit=basic.target"])
        self._root = root
        self._init = None

    def _wait_ready(self):
        self._init = self.wait_for(self._find_init, "systemd")
        self.wait_for(lambda: self.run("systemctl", "is-active", "basic.target",
                                       check=False) == "active", "the boot", timeout=120)

    def _find_init(self):
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        return next((pid for pid in children
                     if Path(f"/proc/{pid}/comm").read_text() == "systemd\n"), None)

    def path(self, inside):
        return self._root / inside.lstrip("/")

    def run(self, *command, check=True):
        """Runs a command inside, and returns its output and errors."""
        result = subprocess.run(
            ["nsenter", f"--target={self._init}", "--all", *map(str, command)], env=_ENVIRONMENT,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            timeout=180)
        assert not check or result.returncode == 0, f"{command}: {result.stdout}"
        return result.stdout.strip()

    def release_file(self, pattern):
        """Its path inside."""
        [found] = self.path("/srv").glob(pattern)
        return f"/srv/{found.relative_to(self.path('/srv'))}"

    def install(self):
        self.run("apt-get", "install", "-y", self.release_file("*.deb"))

    def unit(self, name):
        """A property of cgmeter.service."""
        return self.run("systemctl", "show", "--value", f"--property={name}", "cgmeter")

    def journal(self):
        """The log of the daemon's latest start."""
        return self.run("journalctl", "--output=cat",
                        f"_SYSTEMD_INVOCATION_ID={self.unit('InvocationID')}")

    def listen_address(self):
        """Of the daemon's latest start."""
        return self.wait_for(lambda: re.search(r"listening on (\S*:\d+)", self.journal()),
                             "a listener")[1]

    def scrape_until(self, condition, what):
        def probe():
            response = fetch("http://127.0.0.1:8080/metrics")
            scrape = Scrape(response.body) if response.status == 200 else None
            return scrape if scrape is not None and condition(scrape) else None

        try:
            return self.wait_for(probe, what)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.journal()}") from None
