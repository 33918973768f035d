"""The three wire formats, as Prometheus 2 and 3 and VictoriaMetrics take them."""

import json
import os
import urllib.parse

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from harness import CgroupTree, Daemon, Prometheus, VictoriaMetrics, fetch, require_isolation

LATENCY = "container_cpu_wait_duration_seconds"
CPU = "container_cpu_usage_seconds_total"
ODD_NAME = 'a "b" \\ é'
PROTOCOLS = ("PrometheusText0.0.4", "OpenMetricsText1.0.0", "PrometheusProto")
FEATURES = "--enable-feature=native-histograms,created-timestamp-zero-ingestion"


@pytest.fixture(scope="module")
def tree():
    require_isolation()
    with CgroupTree() as made:
        yield made


@pytest.fixture(scope="module")
def daemon(tree):
    """Two workloads have waited for each other, and now rest, so that their figures stand still."""
    with Daemon(tree.include_flag, "--collector.latency", "--collector.process") as started:
        cgroups = [tree.child(name) for name in (ODD_NAME, "other.service")]
        for cgroup in cgroups:
            cgroup.spawn("sleep", "infinity")
        started.scrape()
        spin = ("taskset", "1", "timeout", "0.5", "sh", "-c", "while :; do :; done")
        for job in [cgroup.spawn(*spin) for cgroup in cgroups]:
            job.wait(60)
        yield started


def prometheus_3(daemon, protocol, *flags, **settings):
    return Prometheus(program=os.environ["CGMETER_PROMETHEUS_3"], flags=flags, config={
        "scrape_configs": [{"job_name": "cgmeter", "scrape_protocols": [protocol], **settings,
                            "static_configs": [{"targets": [daemon.address]}]}]})


def key_of(name, labels):
    """Servers drop empty labels, and spell a bucket's bound in their own ways."""
    return name, frozenset((key, float(value) if key == "le" else value)
                           for key, value in labels.items()
                           if value and key not in ("job", "instance"))


def counters(samples, tree):
    return {key_of(s.name, s.labels): s.value for s in samples
            if s.labels.get("id") == f"{tree.id}/{ODD_NAME}"
            and (s.name.startswith(("container_cpu_wait", LATENCY)) or s.name == CPU)}


def check_same_series(server, daemon, tree):
    server.query_until("up == 1")
    stored = server.query('{__name__=~".+", __name__!~"up|scrape_.+"}')
    served = daemon.scrape().samples
    assert {s.name for s in stored} == {s.name for s in served}
    assert counters(stored, tree) == pytest.approx(counters(served, tree))
    assert len(counters(stored, tree)) > 20
    assert "Error on ingesting" not in server.log


def test_prometheus_2_stores_the_same_series_as_the_text_has(daemon, tree):
    with Prometheus(daemon.address) as server:
        assert server.api("status/buildinfo")["version"].startswith("2.")
        check_same_series(server, daemon, tree)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_prometheus_3_stores_the_same_series_in_every_format(daemon, tree, protocol):
    with prometheus_3(daemon, protocol, always_scrape_classic_histograms=True) as server:
        assert server.api("status/buildinfo")["version"].startswith("3.")
        check_same_series(server, daemon, tree)


@pytest.mark.parametrize("version", [2, 3])
def test_the_native_histogram_agrees_with_the_classic_one(daemon, tree, version):
    own = {"id": f"{tree.id}/other.service"}
    native = f'{LATENCY}{{id="{own["id"]}"}}'
    with (prometheus_3(daemon, "PrometheusProto", FEATURES) if version == 3 else
          Prometheus(daemon.address, flags=["--enable-feature=native-histograms"])) as server:
        (count,) = server.query_until(f"histogram_count({native}) > 0")
        (total,) = server.query(f"histogram_sum({native})")
        scrape = daemon.scrape()
        assert count.value == scrape.value(f"{LATENCY}_count", **own) > 20
        assert total.value == pytest.approx(scrape.value(f"{LATENCY}_sum", **own))
        for bucket in scrape.select(f"{LATENCY}_bucket", **own)[:-1]:
            bound = float(bucket.labels["le"])  # a native bucket is 19% wide
            below, above = (server.query(f"histogram_fraction(0, {edge}, {native})")[0].value
                            for edge in (bound / 1.2, bound * 1.2))
            assert below - 1e-9 <= bucket.value / count.value <= above + 1e-9
        assert not server.query(f"{LATENCY}_bucket")


def test_with_start_times_a_short_jobs_first_sample_counts(daemon, tree):
    with prometheus_3(daemon, "PrometheusProto", FEATURES, scrape_interval="3s") as server:
        server.query_until("time() - timestamp(up) < 1")
        job = tree.child("backup.service")
        job.run("dd", "if=/dev/zero", "of=/dev/null", "count=100000", "status=none")
        job.remove()
        series = f'{CPU}{{id="{job.id}"}}'
        (used,) = server.query_until(f"{series} > 0")
        assert [row.value for row in server.query(f"min_over_time({series}[1m])")] == [0]
        assert server.query(f"increase({series}[1m])")[0].value >= used.value


def test_openmetrics_passes_the_reference_parser_and_has_no_further_series(daemon):
    response = daemon.get("/metrics", {"Accept": "application/openmetrics-text"})
    assert response.headers["Content-Type"].startswith("application/openmetrics-text;")
    names = {sample.name for family in text_string_to_metric_families(response.text)
             for sample in family.samples}
    assert names == {sample.name for sample in daemon.scrape().samples}


def test_victoriametrics_stores_the_same_counters(daemon, tree, tmp_path):
    (tmp_path / "scrape.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "cgmeter", "scrape_interval": "1s",
        "static_configs": [{"targets": [daemon.address]}]}]}))
    match = urllib.parse.urlencode({"match[]": '{job="cgmeter"}'})
    served = counters(daemon.scrape().samples, tree)

    def stored():
        rows = map(json.loads, fetch(f"{server.url}/api/v1/export?{match}").text.splitlines())
        found = {key_of(row["metric"].pop("__name__"), row["metric"]): row["values"][-1]
                 for row in rows}
        return found.keys() >= served.keys() and {key: found[key] for key in served}

    with VictoriaMetrics(tmp_path, f"-promscrape.config={tmp_path}/scrape.yml") as server:
        assert server.wait_for(stored, "the series") == pytest.approx(served)
