"""A background process with a log, as a context manager."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from .polling import wait_until

_LOG_TAIL_CHARACTERS = 6000


def output_of(*command, stdin=None, timeout=180):
    """Runs a command that must succeed, and returns its standard output, stripped."""
    result = subprocess.run([str(word) for word in command], input=stdin or "", text=True,
                            capture_output=True, timeout=timeout)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout.strip()


class Service:
    """Runs `command` in its own process group. `env` is added to the environment."""

    def __init__(self, command, env=None):
        self.command = [str(word) for word in command]
        self.process = None
        self._env = {**os.environ, **(env or {})}
        self._log = tempfile.NamedTemporaryFile(mode="ab", prefix="cgmeter-test-log-")

    def __enter__(self):
        return self.start()

    def __exit__(self, error_type, *_):
        if error_type:
            print(self.describe(), file=sys.stderr)
        self.stop()

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """Standard output and standard error since the latest start."""
        return Path(self._log.name).read_text(errors="replace")

    def describe(self):
        return f"{' '.join(self.command)}\n{self.log[-_LOG_TAIL_CHARACTERS:]}"

    def start(self):
        self._log.truncate(0)
        self.process = subprocess.Popen(
            self.command, env=self._env, stdin=subprocess.DEVNULL, stdout=self._log,
            stderr=self._log, start_new_session=True)
        try:
            self._wait_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def _wait_ready(self):
        """Subclasses return from this once the program serves."""

    def wait_for(self, probe, what, timeout=60, interval=0.1):
        """Like wait_until, but retries on OSError and fails at once if the process ends."""
        def probe_while_running():
            assert self.process.poll() is None, (
                f"exit status {self.process.returncode} before {what}: {self.describe()}")
            return probe()

        try:
            return wait_until(probe_while_running, what, timeout, interval, retry_on=OSError)
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {self.describe()}") from None

    def stop(self, timeout=30):
        """Sends SIGTERM, and SIGKILL after `timeout` seconds. Returns the exit status."""
        if self.process.poll() is None:
            os.kill(self.pid, signal.SIGTERM)
            try:
                self.process.wait(timeout)
            except subprocess.TimeoutExpired:
                self.kill()
        return self.process.returncode

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
