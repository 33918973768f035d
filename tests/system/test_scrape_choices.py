"""collect[], exclude[], and the flags that leave out collectors, families and labels."""

import json
import re
import threading

import pytest

from harness import Daemon
from harness.fixture_host import OPTIONAL_COLLECTORS, WEB, FixtureHost
from harness.invariants import CounterWatch
from harness.plain_host import cgroup_ids

CPU = "container_cpu_usage_seconds_total"
OWN = re.compile("cgmeter_|process_")


def series(scrape):
    return {(sample.name, frozenset(sample.labels.items())) for sample in scrape.samples
            if not OWN.match(sample.name)}


def collectors(scrape):
    return {sample.labels["collector"] for sample in scrape.select("cgmeter_collector_success")}


@pytest.fixture
def host(tmp_path):
    return FixtureHost(tmp_path, "v2")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    host = FixtureHost(tmp_path_factory.mktemp("host"), "v2")
    with host.daemon(*OPTIONAL_COLLECTORS, "--no-collector.filesystem") as daemon:
        yield daemon


def test_the_collectors_divide_the_whole_scrape_between_them(daemon):
    whole = daemon.scrape()
    parts = {name: daemon.scrape(f"/metrics?collect[]={name}") for name in collectors(whole)}
    assert all(collectors(part) == {name} for name, part in parts.items())
    assert sorted(sum((list(series(part)) for part in parts.values()), []), key=hash) == sorted(
        series(whole), key=hash)
    both = series(parts["cpu"]) | series(parts["memory"])
    assert series(daemon.scrape("/metrics?collect%5B%5D=cpu&collect[]=memory")) == both
    assert series(daemon.scrape("/metrics?exclude[]=cpu&exclude[]=memory&exclude[]=perf")) == (
        series(whole) - both)


@pytest.mark.parametrize("query, cause", [
    ("collect[]=cpuu", "no collector is called 'cpuu'"), ("exclude[]=", "no collector"),
    ("collect[]=perf", "--collector.perf"), ("collect[]=cpu&exclude[]=memory", "combined"),
    ("collect[]=%1b%ff<b>", r"\x1b")])
def test_a_wrong_choice_is_refused(daemon, query, cause):
    response = daemon.get(f"/metrics?{query}")
    assert response.status == 400 and cause in response.text


def test_only_the_work_that_was_asked_for_is_done(host):
    host.write_cgroup(WEB, {"memory.current": "garbled"})
    with host.daemon() as daemon:
        assert not daemon.scrape("/metrics?collect[]=cpu").select("cgmeter_errors_total")
        assert daemon.scrape().value("cgmeter_errors_total", reason="cgroup_parse") == 1


def test_a_fast_and_a_slow_scrape_each_get_their_own(cgroups):
    job = cgroups.child("job.service")
    job.spawn("sleep", "infinity")
    seen = {"collect[]=peaks": set(), "collect[]=cpu": set(), "exclude[]=cpu": set()}

    def scrape_often(query):
        watch = CounterWatch()
        for _ in range(20):
            scrape = daemon.scrape(f"/metrics?{query}")
            watch.check(scrape)
            seen[query].add((bool(scrape.select(CPU)),
                             bool(scrape.select("container_memory_usage_bytes"))))

    with Daemon(cgroups.include_flag) as daemon:
        threads = [threading.Thread(target=scrape_often, args=[query]) for query in seen]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        job.remove()
        assert not daemon.scrape("/metrics?collect[]=perf").select(CPU)  # nor its final counts
    assert list(seen.values()) == [{(False, False)}, {(True, False)}, {(False, True)}]


@pytest.mark.parametrize("flags", [["--collector.disable-defaults", "--collector.cpu"],
                                   ["--collector.cpu", "--collector.disable-defaults"]])
def test_without_the_defaults_only_named_collectors_run(host, tmp_path, flags):
    (tmp_path / "config.json").write_text('{"collector": {"tcp": true, "memory": false}}')
    with host.daemon(f"--config.file={tmp_path}/config.json", *flags) as daemon:
        assert collectors(daemon.scrape()) == {"cpu", "tcp"}


def test_families_are_chosen_by_their_whole_names(host):
    with host.daemon("--metrics.include=container_cpu_.*|cgmeter_build_info|container_memory",
                     "--metrics.exclude=.*_cfs_.*") as daemon:
        assert set(daemon.scrape().families) == {
            CPU, "container_cpu_user_seconds_total", "container_cpu_system_seconds_total",
            "cgmeter_build_info"}


def test_dropped_labels_neither_merge_series_nor_let_one_fall(host):
    def start(digit, microseconds):
        host.write({f"var/lib/docker/containers/{digit * 64}/config.v2.json": json.dumps({
            "Name": f"/job-{microseconds}", "Config": {
                "Image": "job:1", "Labels": {"com.example.a": "1", "team": "x"}}})})
        host.write_cgroup(f"/docker/{digit * 64}", {"cpu.stat": f"usage_usec {microseconds}\n"})
        return f"/docker/{digit * 64}"

    first, second = start("a", 9_000_000), start("b", 1_000_000)
    with host.daemon("--metrics.drop-labels=name,image,container_label_com_*",
                     "--runtime.all-labels") as daemon:
        scrape = daemon.scrape()  # which refuses a series that comes twice
        for job in (first, second):
            assert scrape.one(CPU, id=job).labels == {
                "id": job, "cpu": "total", "container_label_team": "x"}
        host.cgroup(first).rename(host.root / "removed")
        daemon.scrape_until(lambda scrape: first not in cgroup_ids(scrape), "its end")
        start("a", 2_000_000)  # under another name, which the series no longer has
        daemon.scrape_until(lambda scrape: scrape.total(CPU, id=first) == 11, "both lives' sum")
