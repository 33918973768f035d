"""A made-up night on a cluster, as its Prometheus would have stored it."""

import hashlib
import json
import time
import uuid
from dataclasses import dataclass, field

from harness import fetch, output_of, require_program

SCRAPE_SECONDS = 30
WAIT = "container_cpu_wait_seconds_total"
BY_NEIGHBOR = "container_cpu_wait_by_neighbor_seconds_total"
CPU = "container_cpu_usage_seconds_total"
PODS = "/kubepods.slice/kubepods-burstable.slice"
LONG_AGO = 86400
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})


@dataclass
class Container:
    """Times are in minutes from the night's start."""
    name: str  # namespace/pod/container
    node: str
    lives: tuple = (-LONG_AGO / 60, 1e9)
    counters: list = field(default_factory=list)
    gauges: dict = field(default_factory=dict)

    @property
    def labels(self):
        namespace, pod, container = self.name.split("/")
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, pod)).replace("-", "_")
        key = hashlib.sha256(f"{self.name}{self.lives}".encode()).hexdigest()
        return {"namespace": namespace, "pod": pod, "container": container, "name": key,
                "image": "example/app:1",
                "id": f"{PODS}/kubepods-burstable-pod{uid}.slice/cri-containerd-{key}.scope"}

    def count(self, family, rate, during=None, **labels):
        """With `during`, the series appears only once it is above 0."""
        self.counters.append((family, labels, rate, during))
        return self

    def waits_behind(self, culprit, rate, during):
        self.count(WAIT, rate, during, cause="neighbor")
        return self.count(BY_NEIGHBOR, rate, during, neighbor=culprit.name,
                          neighbor_id=culprit.labels["id"])


class Night:
    """The daemons have the chart's defaults, so CPU time and limits are the kubelets'. It begins a
    whole number of hours ago, and lasts `minutes`."""

    def __init__(self, minutes):
        self.minutes = minutes
        self.start = (int(time.time()) // 7200 - 1) * 7200
        self.containers = []
        self.restarts = {}  # when a node's daemon was restarted
        self.outages = {}  # by node and job: from when to when it was not scraped
        self.replicas = [{}]

    def at(self, minutes):
        return self.start + round(60 * minutes)

    def add(self, name, node, cpus=0.5, **options):
        container = Container(name, node, **options).count(CPU, cpus, cpu="total")
        for cause in ("self", "system", "idle"):
            container.count(WAIT, 0.0001, cause=cause)
        container.count("container_cpu_wait_caused_seconds_total", 0.0001)
        self.containers.append(container)
        return container

    def _scrapes(self, replica, lives=(0, 1e9)):
        """In minutes. Each replica scrapes at moments of its own."""
        times = ((second + 7 * replica) / 60
                 for second in range(0, 60 * self.minutes + 1, SCRAPE_SECONDS))
        return [minute for minute in times if lives[0] <= minute <= lives[1]]

    def _series(self, replica):
        """Each series' name, labels, and values by the minute."""
        for node in {container.node for container in self.containers}:
            target = {"job": "cgmeter", "instance": node, "node": node}
            always = dict.fromkeys(self._scrapes(replica), 1)
            yield "cgmeter_collector_success", {**target, "collector": "blocking"}, always
            yield "cgmeter_host_info", {**target, "page_bytes": "4096", "cpu_cgroup": "v2",
                                        "io_cgroup": "v2", "memory_cgroup": "v2"}, always
        for container in self.containers:
            yield from self._series_of(container, self._scrapes(replica, container.lives))

    def _series_of(self, container, scrapes):
        ours = {"job": "cgmeter", "instance": container.node, "node": container.node,
                **container.labels}
        kubelets = {**ours, "job": "kubelet", "instance": f"{container.node}.example:10250"}
        restart = self.restarts.get(container.node, 1e9)
        for family, labels, rate, during in container.counters:
            is_ours = "_wait_" in family or "_blocked_" in family
            begin, end = during or container.lives
            values = {}
            for minute in scrapes:
                zero = max(begin, restart) if is_ours and minute >= restart else begin
                total = 60 * rate * max(min(minute, end) - zero, 0)
                # A periodic scraper gets a new culprit's series at 0 first.
                if total > 0 or not during:
                    values[minute] = 0 if "neighbor_id" in labels and not values else total
            yield family, {**(ours if is_ours else kubelets), **labels}, values
        for family, value in container.gauges.items():
            yield family, ours if "_peak_" in family else kubelets, {
                minute: value(minute) if callable(value) else value for minute in scrapes}

    def _lines(self, time_unit):
        lines = []
        for replica, external in enumerate(self.replicas):
            for name, labels, values in self._series(replica):
                begin, end = self.outages.get((labels["node"], labels["job"]), (0, 0))
                pairs = ",".join(f'{key}="{text.translate(ESCAPES)}"'
                                 for key, text in {**labels, **external}.items())
                lines += (f"{name}{{{pairs}}} {value:.4f} {self.at(minute) * time_unit}\n"
                          for minute, value in values.items() if not begin < minute < end)
        return "".join(lines)

    def write_blocks(self, directory):
        (directory / "night.txt").write_text(self._lines(1) + "# EOF\n")
        output_of(require_program("promtool"), "tsdb", "create-blocks-from", "openmetrics",
                  directory / "night.txt", directory / "blocks")
        (directory / "night.txt").unlink()
        return directory / "blocks"

    def import_into(self, victoria):
        fetch(f"{victoria.url}/api/v1/import/prometheus", method="POST",
              body=self._lines(1000).encode())
        count = self._lines(1).count("\n")

        def has_all():
            fetch(f"{victoria.url}/internal/force_flush")
            rows = fetch(f"{victoria.url}/api/v1/export?match[]={{job!=%22%22}}").text.splitlines()
            return sum(len(json.loads(row)["values"]) for row in rows) == count

        victoria.wait_for(has_all, "the import")
