"""Dashboards, rules and alerts in a real Prometheus that scrapes the real daemon."""

import contextlib
import math
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from container_host import APP, MEMORY_LIMIT, POD, SERVICE, refuse_a_fork
from grafana import DEPLOY, PANELS, View, query_of
from harness import CgroupTree, Daemon, Prometheus, Scrape
from harness.limits import have_one_killed, limit_memory

RULE_FILES = [f"{DEPLOY}/prometheus/{name}.yml" for name in ("rules", "alerts")]
KUBELETS_COLLECTORS = re.findall(r"--collector\.(\w+)=\$\(REPLACE_CADVISOR\)",
                                 (DEPLOY / "kubernetes/base/daemonset.yaml").read_text())
# Each job, and which daemon it scrapes. A second copy of the whole daemon plays the kubelet.
SETUPS = {"alone": {"cgmeter": "whole"},
          "beside-the-kubelet": {"cgmeter": "complement", "kubelet": "whole"},
          "replacing-cadvisor": {"cgmeter": "whole", "kubelet": "whole"}}
CONTAINERS = (APP, "web", "idle", "greedy")
SHORT_JOBS = "workload:cpu_usage_seconds:increase5m"
OUTSIDE_PODS = "container_restarts_total|container_last_exit_code|container_volume_usage_bytes"
# What cgmeter's job must supply, as a real kubelet has nothing like it.
ONLY_CGMETERS = "|".join(["container_memory_unreclaimable_bytes", "container_pids_events_max_total",
                          "container_ephemeral_storage_usage_bytes", SHORT_JOBS, OUTSIDE_PODS])
AS_KUBELET = [{"source_labels": ["__name__"], "action": "drop",
               "regex": f"container_workload_info|{ONLY_CGMETERS}"}]


@dataclass
class Site:
    prometheus: Prometheus
    scrape: Scrape
    at: int
    complement: bool  # cgmeter leaves the statistics to the kubelet

    def services(self, dashboard):
        """A dashboard shows the service if its job has container_workload_info."""
        job = self.view(dashboard).variables["job"]
        named = not self.complement or self.prometheus.query(
            f'container_workload_info{{job="{job}"}}')
        return [SERVICE] if named else []

    def legends(self, dashboard):
        return {f"{name} n1" for name in (*CONTAINERS, *self.services(dashboard))}

    def view(self, dashboard, **chosen):
        return View(dashboard, self.prometheus, self.at, **chosen)

    def latest(self, dashboard, title, **chosen):
        lines = self.view(dashboard, **chosen).lines(PANELS[dashboard, title])
        return {legend: values[-1] for legend, values in lines.items()}

    def value(self, query):
        (row,) = self.prometheus.api("query", query=query, time=self.at)["result"]
        return float(row["value"][1])


def configuration(jobs, daemons):
    return {"rule_files": RULE_FILES, "scrape_configs": [
        {"job_name": job, "metric_relabel_configs": AS_KUBELET if job == "kubelet" else [],
         "static_configs": [{"targets": [daemons[daemon].address], "labels": {"node": "n1"}}]}
        for job, daemon in jobs.items()]}


def sound_moment(prometheus, jobs):
    """A time whose scrapes are all stored, so that queries about it agree, and have succeeded."""
    at = int(time.time()) - 1
    if not prometheus.query(f"min(timestamp(up)) > {at}"):
        return None
    sound = ("count(up == 1 and sum_over_time(up[8s]) >= 3 and count_over_time(up[1m]) >= 6)"
             f" == {jobs}")
    return at if prometheus.api("query", query=sound, time=at)["result"] else None


@pytest.fixture(scope="module")
def sites(host):
    flags = [*host.flags, "--perf.groups=ipc,cache,branch,scheduler,topdown"]
    assert "cpu" in KUBELETS_COLLECTORS
    with contextlib.ExitStack() as stack:
        daemons = {"whole": stack.enter_context(Daemon(*flags)),
                   "complement": stack.enter_context(Daemon(
                       *flags, *(f"--no-collector.{name}" for name in KUBELETS_COLLECTORS)))}
        servers = {name: stack.enter_context(Prometheus(config=configuration(jobs, daemons)))
                   for name, jobs in SETUPS.items()}
        moments = {name: server.wait_for(lambda: sound_moment(server, len(SETUPS[name])), "scrapes")
                   for name, server in servers.items()}
        scrape = daemons["whole"].scrape()
        yield {name: Site(server, scrape, moments[name], SETUPS[name]["cgmeter"] == "complement")
               for name, server in servers.items()}


@pytest.fixture(params=SETUPS)
def site(request, sites):
    return sites[request.param]


def lack_of(query, scrape):
    """Why this host can't give `query` any data, if so. test_panel_values.py covers those."""
    def counted(*events):
        return any(sample.value > 0 for event in events for sample in scrape.select(
            "container_perf_events_total", name="web", event=event))

    for events in (["cycles"], ["instructions"], ["branch-misses", "retired_branch_misses"],
                   ["cache-misses", "llc_misses", "l1d_llc_misses"]):
        if f'event="{events[0]}"' in query and not counted(*events):
            return f"this host doesn't count {events[0]}"
    for metric in re.findall(r'metric="(topdown_\w+)"', query):
        if not scrape.select("container_perf_group_metric", name="web", metric=metric):
            return f"this host doesn't count {metric}"
    for family in re.findall(r"container_(?:pressure|fs|perf_events_enabled)_\w+", query):
        if not scrape.select(family, name="web"):
            return f"this host's cgroups have no {family}"
    if found := re.search(r"container_(cpu_(lost|wait_low)|io_wait|memory_evicted)_\w+"
                          r"|reclaim\|memory_high", query):
        return f"nothing here reliably causes {found[0]}"
    return None


@pytest.mark.parametrize("dashboard, title", PANELS)
def test_a_panel_has_data_and_no_nan(sites, dashboard, title):
    panel = PANELS[dashboard, title]
    lack = lack_of(query_of(panel), sites["alone"].scrape)
    for name, site in sites.items():
        lines = site.view(dashboard, top="100").lines(panel)
        assert all(math.isfinite(v) and v >= 0 for values in lines.values() for v in values), lines
        if lack or (site.complement and re.search(ONLY_CGMETERS, query_of(panel))):
            continue
        assert lines, name
        if "{{workload}}" in panel["targets"][0]["legendFormat"]:
            workloads = {legend.split()[0] for legend in lines}
            assert workloads <= {*CONTAINERS, POD, SERVICE}, name
            assert "web" in workloads or title == "Pods' ephemeral storage", name
            if re.search(OUTSIDE_PODS, query_of(panel)):
                continue
            assert workloads & {APP, POD}, name
            if not site.complement and not re.search("_network_|_usage_bytes", query_of(panel)):
                assert SERVICE in workloads, name
    if lack:
        pytest.skip(lack)


def test_totals_count_each_workload_once(site, host):
    job = site.view("containers").variables["job"]

    def ids(dashboard):
        return host.container_ids + [host.service_id for _ in site.services(dashboard)]

    def total(dashboard, family, over_time=True, **more):
        workloads = f'id=~"{"|".join(ids(dashboard))}"'
        matchers = ", ".join([workloads, *(f'{key}="{value}"' for key, value in more.items())])
        series = f"{family}{{{matchers}}}"
        return pytest.approx(site.value(f"sum(rate({series}[8s]))" if over_time
                                        else f"sum({series})"))

    def figure(dashboard, title):
        return site.latest(dashboard, title)[title]

    assert figure("containers", "Workloads") == len(ids("containers"))
    assert figure("containers", "OOM kills") == 1
    assert figure("containers", "CPUs in use") == total(
        "containers", "container_cpu_usage_seconds_total", job=job)
    assert figure("containers", "Memory in use") == total(
        "containers", "container_memory_working_set_bytes", False, job=job)
    assert 1e9 * figure("counters", "CPUs in use") == total(
        "counters", "container_perf_events_total", job="cgmeter", event="cpu-clock")


def test_only_a_container_with_a_limit_is_shown_against_one(site):
    shares = site.latest("containers", "Working set against the limit")
    assert shares.keys() == site.legends("containers") - {"idle n1"}
    assert shares["web n1"] * MEMORY_LIMIT == site.latest("containers", "Working set")["web n1"]


@pytest.mark.parametrize("dashboard, title",
                         [("containers", "CPU usage"), ("counters", "CPU time")])
def test_the_variables_offer_and_choose_every_kind_of_workload(site, dashboard, title):
    choices, legends = site.view(dashboard).choices, site.legends(dashboard)
    names = sorted(["app", "greedy", "idle", "web", *site.services(dashboard)])
    assert [choices[name] for name in ("node", "namespace", "pod", "container")] == [
        ["n1"], ["shop"], ["cart-0"], names]
    assert site.view(dashboard, namespace="shop").choices["container"] == ["app"]
    assert site.latest(dashboard, title).keys() == legends
    assert site.latest(dashboard, title, container="web").keys() == {"web n1"}
    assert site.latest(dashboard, title, container="(app|idle)").keys() == {f"{APP} n1", "idle n1"}
    assert site.latest(dashboard, title, pod="cart-0").keys() == {f"{APP} n1"}
    assert site.latest(dashboard, title, node="n2") == {}
    services = {f"{name} n1" for name in site.services(dashboard)}
    assert site.latest(dashboard, title, kind="service").keys() == services
    assert site.latest(dashboard, title, container=SERVICE).keys() == services
    assert site.latest(dashboard, title, kind="container").keys() == legends - services


def test_every_recording_rule_has_a_container_once(site):
    groups = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"]
    for rule in (rule for group in groups for rule in group["rules"]):
        if rule["record"].startswith(("job_", "node_")) or lack_of(rule["expr"], site.scrape):
            continue
        if site.complement and rule["record"] in (SHORT_JOBS, "cgroup:pids_events_max:increase10m"):
            continue
        samples = site.prometheus.query_until(
            f'{rule["record"]} and on () {rule["record"]}{{name="web"}}')
        keys = [tuple(map(s.labels.get, ("id", "device", "event", "cause", "neighbor_id")))
                for s in samples]
        assert len(set(keys)) == len(keys), rule["record"]
        assert all(math.isfinite(sample.value) for sample in samples), rule["record"]
    site.prometheus.wait_for(
        lambda: all(rule["health"] == "ok" for group in site.prometheus.api("rules")["groups"]
                    for rule in group["rules"]), "every rule to be evaluated without an error")


def test_a_kill_before_the_rules_were_loaded_and_the_idle_container_fire_nothing(site):
    site.prometheus.query_until('count_over_time(cgroup:oom_events:increase10m{name="greedy"}[1m])')
    assert site.prometheus.query('max_over_time(ALERTS{name=~"idle|greedy"}[1h])') == []


def test_a_kill_and_a_refusal_before_a_workloads_first_scrape_fire_once():
    with (CgroupTree() as tree, Daemon(tree.include_flag) as daemon,
          Prometheus(daemon.address, config={"rule_files": RULE_FILES}) as prometheus):
        prometheus.query_until('count_over_time(job_node:scraped:info{job="cgmeter"}[1m]) > 1')
        with daemon.stopped():
            service = tree.child(f"system.slice/{SERVICE}")
            refuse_a_fork(service)
            limit_memory(service, 16 << 20)
            have_one_killed(service)
            service.spawn("sleep", "infinity")
        for name in ("ContainerOOMKilled", "ContainerForksRefused"):
            (alert,) = prometheus.query_until(f'ALERTS{{alertname="{name}", workload="{SERVICE}"}}')
            assert alert.labels["alertstate"] == "firing"


def test_a_service_is_named_in_the_rules_and_alerts(sites):
    prometheus = sites["alone"].prometheus
    prometheus.query_until(f'ALERTS{{alertname="ContainerCPUThrottled", workload="{SERVICE}"}}')
    forks = sites["alone"].latest("containers", "Refused forks in a workload's life")
    assert {legend: count for legend, count in forks.items() if count} == {f"{SERVICE} n1": 1}


def test_only_a_daemon_that_may_not_count_sets_off_the_alert(host):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this host lets everyone count")
    with (Daemon(*host.flags, prefix=["setpriv", "--bounding-set=-all"]) as refused,
          Daemon(*host.flags) as counting, Daemon(*host.flags, "--no-collector.perf") as told,
          Prometheus(refused.address, counting.address, told.address,
                     config={"rule_files": RULE_FILES}) as prometheus):
        prometheus.query_until("count(cgmeter_build_info) == 3")
        alerts = prometheus.query_until('ALERTS{alertname="CgmeterCountsNothing"}')
        assert [alert.labels["instance"] for alert in alerts] == [refused.address]


def test_a_job_between_two_scrapes_is_counted(host):
    spin = "import time\nwhile time.process_time() < 0.3: pass"
    with CgroupTree() as tree:
        tree.child("system.slice/cron.service").spawn("sleep", "infinity")
        with Daemon(tree.include_flag) as daemon, Prometheus(daemon.address, config={
                "global": {"scrape_interval": "5s", "evaluation_interval": "1s"},
                "rule_files": RULE_FILES}) as prometheus:
            prometheus.query_until(SHORT_JOBS)
            prometheus.query_until("time() - timestamp(up) < 1")
            job = tree.child("system.slice/backup.service")
            _, _, usage = os.wait4(job.spawn(sys.executable, "-c", spin).pid, 0)
            job.remove()
            prometheus.query_until(f'{SHORT_JOBS}{{workload="backup.service", kind="service"}}'
                                   f" > {0.9 * (usage.ru_utime + usage.ru_stime)} < 1")
