"""The suite itself: it reports a removal of each kind, and no addition."""

import shlex
import shutil

import pytest

from harness import binary
from harness.manual import TOP

from . import deployed, freeze
from .categories import CATEGORIES, Category, removals
from .release import RELEASES, Release, releases
from .site import temporary_site

FIRST = Release(RELEASES / "f7a54af")
WITH_EVERY_CATEGORY = Release(RELEASES / "d0bcc43")
# What a release might have offered, and no build does.
NEVER_OFFERED = {
    "flags": [
        "cgmeter --gone", "cgmeter -gone_from_cadvisor=1", "cgmeter --no-log.level",
        "cgmeter --perf.aggregate=gone", "cgmeter gone --help",
        *(f"cgmeter {name} --gone" for name in ("check", "events", "health", "rules", "stat"))],
    "defaults": ["--gone 1", "--log.level debug"],
    "config-keys": ["cgroup.gone true", 'log.level "gone"', 'cgroup.root "of another type"'],
    "routes": ["GET /gone: 200 text/plain", "GET /metrics: 200 application/json"],
    "series": [
        "v2: container_gone{id=/} gauge",
        "v2: container_last_seen{id=/} counter",
        "v2: container_last_seen{gone=1,id=/} gauge",  # it has lost a label
        "v2: container_cpu_usage_seconds_total{id=/} counter"],  # it has gained one
    "perf-series": ["die: container_perf_events_total{die,event=page-faults,id=/} counter"],
    "bpf-series": ["total: cgmeter_perf_bpf_gone{} gauge"],
    "stat-fields": ["-j: row 1, gone: str", "-x,: row 1, column  2: cpu-clock"],
    "rules": ["rules.yml: record gone:rate5m", "alerts.yml: alert Gone severity=warning",
              "cgmeter rules: record container:perf_gone:rate5m"],
    "chart-values": ['{"gone": true}', '{"image": {"pullPolicy": "Gone"}}'],
    "stored-config": ["config/flat.json: collector tcp is on"],
    "stored-perf": ["perf-config/events.json: stored_answer is 43"],
    "stored-web": ["web/mutual-tls.yml: with TLSv1_2: 200"],
}


@pytest.fixture
def imagined(tmp_path):
    """A release with a real one's files, and with no facts yet."""
    (tmp_path / "files").symlink_to(WITH_EVERY_CATEGORY.files)
    return Release(tmp_path)


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(TOP / "deploy", tmp_path / "deploy")
    return tmp_path


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_releases_are_whole():
    assert WITH_EVERY_CATEGORY.categories == sorted(NEVER_OFFERED)
    assert FIRST.categories == sorted(NEVER_OFFERED.keys() - {"defaults"})
    for release in releases():
        assert all(release.facts(category) for category in release.categories)


@pytest.mark.parametrize("category", NEVER_OFFERED)
def test_a_removal_is_reported_and_an_addition_is_not(imagined, category):
    """To a release with only two of the real facts, all the others are additions."""
    real = sorted(WITH_EVERY_CATEGORY.facts(category))[:2]
    imagined.write(category, [*real, *NEVER_OFFERED[category]])
    assert removals(imagined, category) == sorted(NEVER_OFFERED[category])


def test_a_build_that_moves_a_route_fails(tmp_path, monkeypatch):
    build = tmp_path / "cgmeter"
    build.write_text(f'#!/bin/sh\nexec {shlex.quote(binary())} "$@" --web.telemetry-path=/moved\n')
    build.chmod(0o755)
    monkeypatch.setenv("CGMETER", str(build))
    lost = removals(FIRST, "routes")
    assert "GET /metrics: 200 text/plain" in lost
    assert all("/metrics" in fact for fact in lost)


def test_a_stored_file_that_no_longer_opens_fails(tmp_path):
    release = Release(shutil.copytree(FIRST.directory, tmp_path / "release"))
    replace(release.files / "config/cadvisor-docker-only.args", "docker_only", "gone")
    with pytest.raises(AssertionError, match="unknown flag '--gone'"):
        removals(release, "stored-config")


def test_a_renamed_rule_is_a_removal(tree):
    replace(tree / "deploy/prometheus/alerts.yml", "alert: CgmeterDown", "alert: CgmeterAway")
    with temporary_site(FIRST.files) as site:
        [lost] = FIRST.facts("rules") - deployed.rules(site, tree)
    assert lost.startswith("alerts.yml: alert CgmeterDown ")


@pytest.mark.parametrize("file, old, new, lost", [
    ("values.schema.json", '"Always", ', "", ['{"image": {"pullPolicy": "Always"}}']),
    ("values.schema.json", '"Always", ', '"Always", "Sometimes", ', []),
    ("templates/_helpers.tpl", ".Values.extraArgs", "list",
     ['{"extraArgs": ["--collector.tcp"]}', '{"extraArgs": []}']),
])
def test_a_chart_must_allow_and_read_each_value(tree, file, old, new, lost):
    replace(tree / "deploy/helm/cgmeter" / file, old, new)
    facts = FIRST.facts("chart-values")
    assert sorted(facts - deployed.chart_values(None, facts, tree)) == lost


def test_a_release_is_frozen_once(tmp_path, monkeypatch):
    monkeypatch.setattr(freeze, "CATEGORIES", {"routes": CATEGORIES["routes"]})
    freeze.freeze("v2", tmp_path)
    assert Release(tmp_path / "v2").facts("routes") >= FIRST.facts("routes")
    assert (tmp_path / "v2/files/perf.json").exists()
    with pytest.raises(SystemExit, match="frozen already"):
        freeze.freeze("v2", tmp_path)


def test_a_release_is_frozen_whole_or_not_at_all(tmp_path, monkeypatch):
    out_of_reach = Category(lambda _: pytest.skip("needs root"))
    monkeypatch.setattr(freeze, "CATEGORIES", {"any": out_of_reach})
    with pytest.raises(SystemExit, match="needs root"):
        freeze.freeze("v2", tmp_path)
    assert not list(tmp_path.iterdir())
