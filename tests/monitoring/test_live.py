"""Dashboards, rules and alerts in a real Prometheus that scrapes the real daemon."""

import contextlib
import math
import re
import time
from dataclasses import dataclass

import pytest
import yaml

from container_host import APP, MEMORY_LIMIT, POD
from grafana import DEPLOY, PANELS, View, query_of
from harness import Daemon, Prometheus, Scrape

RULE_FILES = [f"{DEPLOY}/prometheus/{name}.yml" for name in ("rules", "alerts")]
KUBELETS_COLLECTORS = re.findall(r"--collector\.(\w+)=\$\(REPLACE_CADVISOR\)",
                                 (DEPLOY / "kubernetes/base/daemonset.yaml").read_text())
# Each job, and which daemon it scrapes. A second copy of the whole daemon plays the kubelet.
SETUPS = {"alone": {"cgmeter": "whole"},
          "beside-the-kubelet": {"cgmeter": "complement", "kubelet": "whole"},
          "replacing-cadvisor": {"cgmeter": "whole", "kubelet": "whole"}}
WORKLOADS = {f"{name} n1" for name in (APP, "web", "idle", "greedy")}


@dataclass
class Site:
    prometheus: Prometheus
    scrape: Scrape
    at: int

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
        {"job_name": job,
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
        yield {name: Site(server, scrape, moments[name]) for name, server in servers.items()}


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
    return None


@pytest.mark.parametrize("dashboard, title", PANELS)
def test_a_panel_has_data_and_no_nan(sites, dashboard, title):
    panel = PANELS[dashboard, title]
    lack = lack_of(query_of(panel), sites["alone"].scrape)
    for name, site in sites.items():
        lines = site.view(dashboard, top="100").lines(panel)
        assert all(math.isfinite(v) and v >= 0 for values in lines.values() for v in values), lines
        if lack:
            continue
        assert lines, name
        if "{{workload}}" in panel["targets"][0]["legendFormat"]:
            workloads = {legend.split()[0] for legend in lines}
            assert workloads <= {APP, POD, "web", "idle", "greedy"}, name
            assert "web" in workloads and workloads & {APP, POD}, name
    if lack:
        pytest.skip(lack)


def test_totals_count_each_container_once(site, host):
    job = site.view("containers").variables["job"]
    containers = f'id=~"{"|".join(host.container_ids)}"'

    def total(family, over_time=True, **more):
        matchers = ", ".join([containers, *(f'{key}="{value}"' for key, value in more.items())])
        series = f"{family}{{{matchers}}}"
        return pytest.approx(site.value(f"sum(rate({series}[8s]))" if over_time
                                        else f"sum({series})"))

    def figure(dashboard, title):
        return site.latest(dashboard, title)[title]

    assert figure("containers", "Containers") == 4
    assert figure("containers", "OOM kills") == 1
    assert figure("containers", "CPUs in use") == total(
        "container_cpu_usage_seconds_total", job=job)
    assert figure("containers", "Memory in use") == total(
        "container_memory_working_set_bytes", False, job=job)
    assert 1e9 * figure("counters", "CPUs in use") == total(
        "container_perf_events_total", job="cgmeter", event="cpu-clock")


def test_only_a_container_with_a_limit_is_shown_against_one(site):
    shares = site.latest("containers", "Working set against the limit")
    assert shares.keys() == WORKLOADS - {"idle n1"}
    assert shares["web n1"] * MEMORY_LIMIT == site.latest("containers", "Working set")["web n1"]


@pytest.mark.parametrize("dashboard, title",
                         [("containers", "CPU usage"), ("counters", "CPU time")])
def test_the_variables_offer_and_choose_both_kinds_of_container(site, dashboard, title):
    choices = site.view(dashboard).choices
    assert [choices[name] for name in ("node", "namespace", "pod", "container")] == [
        ["n1"], ["shop"], ["cart-0"], ["app", "greedy", "idle", "web"]]
    assert site.view(dashboard, namespace="shop").choices["container"] == ["app"]
    assert site.latest(dashboard, title).keys() == WORKLOADS
    assert site.latest(dashboard, title, container="web").keys() == {"web n1"}
    assert site.latest(dashboard, title, container="(app|idle)").keys() == {f"{APP} n1", "idle n1"}
    assert site.latest(dashboard, title, pod="cart-0").keys() == {f"{APP} n1"}
    assert site.latest(dashboard, title, node="n2") == {}


def test_every_recording_rule_has_a_container_once(site):
    groups = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"]
    for rule in (rule for group in groups for rule in group["rules"]):
        if rule["record"].startswith("job_") or lack_of(rule["expr"], site.scrape):
            continue
        samples = site.prometheus.query_until(
            f'{rule["record"]} and on () {rule["record"]}{{name="web"}}')
        keys = [tuple(s.labels.get(label) for label in ("id", "device", "event")) for s in samples]
        assert len(set(keys)) == len(keys), rule["record"]
        assert all(math.isfinite(sample.value) for sample in samples), rule["record"]
    site.prometheus.wait_for(
        lambda: all(rule["health"] == "ok" for group in site.prometheus.api("rules")["groups"]
                    for rule in group["rules"]), "every rule to be evaluated without an error")


def test_a_kill_before_the_first_scrape_fires_once_and_the_idle_container_nothing(site):
    (alert,) = site.prometheus.query_until('ALERTS{alertname="ContainerOOMKilled", name!=""}')
    assert (alert.labels["name"], alert.labels["alertstate"]) == ("greedy", "firing")
    assert site.prometheus.query('ALERTS{name="idle"}') == []
