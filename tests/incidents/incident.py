"""Measures a workload's slowdown, and asks `cgmeter why`, live and afterwards, and the alerts."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from alerts import check_alerts
from harness import Cgroup, binary, why
from harness.manual import documented_families, served_families

WATCH_SECONDS = 3
_RATE_SECONDS = 1
# Only sampling sees these.
_UNCOUNTED = {"descriptor_limit", "one_thread", "file_lock", "upstream", "listen_queue"}


def _findings(entry):
    """The counted causes, and the culprits of each."""
    return [(verdict["cause"], [each["workload"] for each in verdict["culprits"]])
            for verdict in entry["verdicts"] if verdict["cause"] not in _UNCOUNTED]


@dataclass
class Workload:
    cgroup: Cgroup
    done: Callable[[], float]  # how much work it has done so far
    process: subprocess.Popen | None = None

    @property
    def name(self):
        return Path(self.cgroup.id).name

    def progress(self):
        """The time, and the work done by then."""
        began, done = time.monotonic(), self.done()
        return (began + time.monotonic()) / 2, done

    def rate_since(self, progress):
        now, done = self.progress()
        return (done - progress[1]) / (now - progress[0])

    def rate(self):
        began = self.progress()
        time.sleep(_RATE_SECONDS)
        return self.rate_since(began)


class Node:
    """A test's workloads in `cgroups`, and its machinery in `outside`, which `why` doesn't see."""

    def __init__(self, tree, daemon, prometheus):
        self.tree = tree
        self.daemon = daemon
        self.directory = Path(tempfile.mkdtemp(prefix="cgmeter-test-"))
        self.directory.chmod(0o755)  # for PostgreSQL, which doesn't run as root
        self.cgroups = tree.child(f"{self.directory.name}.slice")
        self.outside = tree.child(f"{self.directory.name}.outside")
        self.results = []
        self._prometheus = prometheus

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cgroups.remove()
        self.outside.remove()
        shutil.rmtree(self.directory)

    def service(self, name):
        return self.cgroups.child(f"{name}.service")

    def why(self, workload, alerts, is_recorded=True):
        """The workload's entry in the JSON, and its rate meanwhile. See check_alerts(). If the
        incident `is_recorded`, Prometheus must give the same main cause and culprits."""
        command = [binary(), "why", "--json", f"--duration={WATCH_SECONDS}", "--log.level=info",
                   self.cgroups.include_flag, workload.name]
        with self.outside.spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                text=True) as process:
            assert any("watching" in line for line in process.stderr)
            began, ends_at = workload.progress(), time.time() + WATCH_SECONDS
            earlier, scraped_at = self.daemon.scrape(), time.monotonic()
            (entry,) = json.loads(process.communicate(timeout=600)[0])["workloads"]
        later, seconds = self.daemon.scrape(), time.monotonic() - scraped_at
        rate = workload.rate_since(began)
        print(json.dumps(entry, indent=1))  # pytest shows it if the test fails
        assert entry["cannot_see"] == []
        documented = documented_families()
        assert all(documented[name][0] == kind and documented[name][1] >= labels
                   for name, (kind, labels) in served_families([later]).items())
        if self._prometheus:
            (afterwards,) = why(
                f"--prometheus={self._prometheus.url}", f"--at={ends_at:.3f}",
                f"--duration={WATCH_SECONDS - 0.5}", workload.cgroup.id)["workloads"]
            print(json.dumps(afterwards, indent=1))
            assert _findings(afterwards)[:1] == (_findings(entry)[:1] if is_recorded else [])
            check_alerts(self.directory, earlier, later, seconds, workload.cgroup.id, alerts)
        return entry, rate

    def expect_nothing_to_fix(self, workload):
        entry, rate = self.why(workload, alerts={})
        assert entry["verdicts"] == []
        self.results.append(f"{rate:.4g} a second, nothing to fix")
        return entry


class Incident:
    """Make it while the victim is healthy."""

    def __init__(self, node, victim):
        self._node = node
        self._victim = victim
        self._healthy = victim.rate()
        self._slowed = None
        assert self._healthy > 0

    def expect(self, cause, culprit=None, alert=None, slowdown=2.0, is_recorded=True):
        """Returns the first verdict. The alert, if the counters can see the cause, must name the
        culprit too."""
        entry, self._slowed = self._node.why(self._victim, {alert: culprit} if alert else {},
                                             is_recorded)
        assert self._slowed * slowdown < self._healthy
        verdict = entry["verdicts"][0]
        assert verdict["cause"] == cause
        assert [each["workload"] for each in verdict["culprits"]] == ([culprit] if culprit else [])
        self._node.results.append(
            f"{self._healthy:.4g} to {self._slowed:.4g} a second, {cause} {culprit or ''}".strip())
        return verdict

    def expect_relief(self):
        """Call it once the advice has been applied."""
        rate = self._victim.rate()
        assert rate > (self._healthy + self._slowed) / 2
        self._node.results.append(f"{rate:.4g} after the advice")
