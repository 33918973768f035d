"""`cgmeter why --prometheus`, on Prometheus 2 and 3 and VictoriaMetrics. tests/incidents compares
its verdicts with the live ones."""

import datetime
import os
import re
import time

import pytest

from harness import Daemon, Prometheus, VictoriaMetrics, fetch, run_cgmeter, why
from harness.limits import limit_cpu
from past_cluster import CPU, WAIT, Night

HOG = "batch/encode-4kq7z/ffmpeg"
HOSTILE = 'odd/a"} or up{b=~".*\\(ü/\x1b[31m'
NO_TARGETS = {"scrape_configs": []}
IN_TOKYO = ["env", "TZ=JST-9"]


def checkout(index):
    return f"shop/checkout-7d9f6b5c48-x{index}kqp/app"


@pytest.fixture(scope="module")
def night():
    """Two replicas of Prometheus have stored each series."""
    night = Night(60)
    night.replicas = [{"replica": "0"}, {"replica": "1"}]
    night.restarts["node-b"] = 17.1
    hog = night.add(HOG, "node-b", cpus=1, lives=(9.9, 20))
    for index, node in zip("24567", ["node-a", "node-a", "node-b", "node-b", "node-c"]):
        replica = night.add(checkout(index), node)
        if node == "node-b":
            replica.waits_behind(hog, 0.5, (10, 20))
        if index in "27":
            replica.count(WAIT, 1.5, (30, 40), cause="own_limit")
            replica.gauges = {"container_cpu_peak_demand_cores": 2,
                              "container_spec_cpu_quota": 50_000, "container_spec_cpu_period": 1e5}
    night.add("shop/checkout-api-0/app", "node-b")
    night.add(HOSTILE, "node-c").count("container_blocked_seconds_total", 1, (45, 99),
                                       cause="stopped")
    killed = night.add("data/orders-0/db", "node-a", lives=(-60, 25.5))
    killed.count("container_oom_events_total", 1 / 6, (25.1, 25.2))
    killed.gauges = {"container_spec_memory_limit_bytes": 2**30}
    night.add("data/orders-0/db", "node-a", lives=(25.6, 99))
    return night


@pytest.fixture(scope="module")
def blocks(night, tmp_path_factory):
    return night.write_blocks(tmp_path_factory.mktemp("night"))


@pytest.fixture(scope="module", params=["prometheus 2", "prometheus 3", "victoriametrics"])
def server(request, night, blocks, tmp_path_factory):
    if request.param == "victoriametrics":
        with VictoriaMetrics(tmp_path_factory.mktemp("victoria")) as victoria:
            night.import_into(victoria)
            yield victoria
        return
    program = os.environ["CGMETER_PROMETHEUS_3"] if request.param[-1] == "3" else "prometheus"
    with Prometheus(config=NO_TARGETS, program=program, blocks=blocks) as prometheus:
        yield prometheus


@pytest.fixture
def asking(server, night):
    return lambda minutes: [f"--prometheus={server.url}", f"--at={night.at(minutes)}"]


def main_causes(report):
    return {entry["workload"]: entry["verdicts"][0]["cause"] if entry["verdicts"] else None
            for entry in report["workloads"]}


def test_only_the_replicas_on_one_node_suffer_from_a_culprit_that_has_gone(asking):
    report = why(*asking(16), "shop/checkout")
    assert main_causes(report) == {checkout(2): None, checkout(4): None, checkout(5): "neighbors",
                                   checkout(6): "neighbors", checkout(7): None}
    assert report["spread"] == "2 of 5 pods were held back, only on node-b: all that ran there."
    (group,) = report["groups"]
    assert (group["culprits"], group["nodes"]) == ([HOG], ["node-b"])
    worst = report["workloads"][0]
    assert worst["cpus"] == pytest.approx(0.5, rel=0.03)
    assert worst["wait_seconds"]["neighbor"] == pytest.approx(150, rel=0.03)
    assert worst["verdicts"][0]["share"] == pytest.approx(0.5, abs=0.01)
    assert worst["verdicts"][0]["culprits"][0]["seconds"] == pytest.approx(150, rel=0.03)
    assert "used 1.00 CPUs" in worst["verdicts"][0]["evidence"][1]


def test_the_text_has_the_interval_with_its_zone_and_what_cannot_be_known(asking, night):
    text = run_cgmeter("why", *asking(16), "checkout", prefix=IN_TOKYO).stdout
    end = datetime.datetime.utcfromtimestamp(night.at(16) + 9 * 3600)
    assert text.startswith(f"From {end - datetime.timedelta(minutes=5)} to {end:%T} JST (+0900): "
                           "5 workloads on 3 nodes.\n2 of 5 pods were held back")
    assert f"    2  neighbours, 50%, culprit {HOG}, on node-b:" in text
    assert text.count("(container on node-b) used 0.50 CPUs") == 1
    assert "Can't know afterwards: locks and their holders" in text


@pytest.mark.parametrize("minutes, seconds", [(12, 60), (20, 150)])
def test_a_new_series_counts_whole_and_so_does_one_that_is_reset(asking, minutes, seconds):
    (entry,) = why(*asking(minutes), checkout(5))["workloads"]
    assert entry["wait_seconds"]["neighbor"] == pytest.approx(seconds, abs=15)
    assert entry["verdicts"][0]["culprits"][0]["seconds"] == pytest.approx(
        entry["wait_seconds"]["neighbor"], rel=0.05)


def test_replicas_on_several_nodes_are_grouped_and_told_their_demand(asking):
    report = why(*asking(39), "shop")
    assert report["spread"] == "2 of 6 pods were held back, on 2 of their 3 nodes."
    assert [group["cause"] for group in report["groups"]] == ["own_quota"]
    assert "(limits.cpu) to 2.00 CPUs" in report["workloads"][0]["verdicts"][0]["fix"]


def test_without_a_name_it_lists_the_worst_and_a_kill_before_a_restart(asking):
    report = why(*asking(28))
    assert main_causes(report) == {"data/orders-0/db": "oom_kills"}
    assert "to 2 GiB" in report["workloads"][0]["verdicts"][0]["fix"]
    assert why(*asking(8))["workloads"] == []


def test_the_episodes_of_the_night(asking, night):
    def minutes(text):
        return (datetime.datetime.fromisoformat(text).timestamp() - night.start) / 60

    episodes = why(*asking(60), "--since=1h")["episodes"]
    found = {each["name"]: (each["cause"], each["culprits"], each["goes_on"]) for each in episodes}
    assert len(episodes) == 6 and found == {
        checkout(5): ("neighbors", [HOG], False), checkout(6): ("neighbors", [HOG], False),
        "data/orders-0/db": ("oom_kills", [], False), checkout(2): ("own_quota", [], False),
        checkout(7): ("own_quota", [], False), HOSTILE: ("stopped", [], True)}
    assert [minutes(each[end]) for each in episodes for end in ("from", "to")] == pytest.approx(
        [10, 20, 10, 20, 25, 26, 30, 40, 30, 40, 45, 60], abs=1)
    text = run_cgmeter("why", *asking(60), "--since=1h", "checkout").stdout
    assert "in steps of 60 s" in text
    assert re.search(rf"\d\d:\d\d:\d\d to .*x5kqp.*\n  neighbours, .*culprit {HOG}.\n", text)


def test_names_stay_text(asking):
    result = run_cgmeter("why", *asking(55), HOSTILE)
    assert "It was frozen or stopped" in result.stdout and "\x1b" not in result.stdout
    result = run_cgmeter("why", *asking(55), '--label=node=x"} or {job!="')
    assert result.returncode == 1 and "has no workload" in result.stderr
    assert why(*asking(55), "--label=node=node-c")["watched"] == 2


def test_a_wrong_name_and_a_time_without_data_are_errors(asking):
    result = run_cgmeter("why", *asking(16), "shop/chekout")
    assert result.returncode == 2 and "did you mean 'shop/checkout'?" in result.stderr
    result = run_cgmeter("why", *asking(-60))
    assert result.returncode == 1 and "has no workload of cgmeter's from" in result.stderr
    result = run_cgmeter("why", *asking(0.3), "-d", "1m", "--label=replica=0")
    assert result.returncode == 1 and "fewer than two scrapes" in result.stderr


@pytest.fixture(scope="module")
def ask_of_gaps(tmp_path_factory):
    """A night on which not all was scraped. Each case has a namespace and a node of its name."""
    night = Night(60)

    def add(case, pod="a-0", container="app", **options):
        return night.add(f"{case}/{pod}/{container}", case, **options)

    add("kubelet", cpus=2).waits_behind(add("kubelet", "hog-0"), 0.03, (-99, 99))
    night.outages["kubelet", "kubelet"] = (10, 14)
    add("daemon").count(WAIT, 0.5, (-99, 99), cause="own_limit")
    night.outages["daemon", "cgmeter"], night.restarts["daemon"] = (11, 14), 14
    add("down").count(WAIT, 0.5, (-99, 99), cause="own_limit")
    night.outages["down", "cgmeter"] = (-1, 99)
    add("brief", cpus=0.4).waits_behind(add("brief", "job-0", lives=(11, 13)), 0.4, (11, 13))
    add("peak").count(WAIT, 1, (-99, 99), cause="own_limit").gauges = {
        "container_cpu_peak_demand_cores": lambda minute: 4 if 31 <= minute < 32 else 0.2}
    killed = add("gone", lives=(-99, 10)).count("container_oom_events_total", 1 / 6, (9.1, 9.2))
    killed.gauges = {"container_spec_memory_limit_bytes": 2**30}
    add("hidden", lives=(-99, 12)).count("container_oom_events_total", 0)
    for pod in ("pay-0", "pay-1"):
        add("sidecar", pod).count(WAIT, 0.5, (-99, 99), cause="own_limit")
        add("sidecar", pod, "proxy")
    add("dropped").count("container_pressure_io_waiting_seconds_total", 0.6)
    blocks = night.write_blocks(tmp_path_factory.mktemp("gaps"))
    with Prometheus(config=NO_TARGETS, blocks=blocks) as server:
        yield lambda minutes, *more: why(f"--prometheus={server.url}", f"--at={night.at(minutes)}",
                                         *more)


def first_verdict(report):
    return report["workloads"][0]["verdicts"][0]


def test_a_gap_in_the_kubelets_scrapes_is_not_idleness(ask_of_gaps):
    assert ask_of_gaps(30, "--since=30m", "kubelet")["episodes"] == []
    (entry,) = ask_of_gaps(13.5, "-d", "3m", "kubelet/a")["workloads"]
    assert (entry["cpus"], entry["verdicts"]) == (None, [])
    (entry,) = ask_of_gaps(12, "kubelet/a")["workloads"]
    assert entry["cpus"] == pytest.approx(2)


def test_a_gap_in_the_daemons_scrapes_is_not_calm(ask_of_gaps):
    report = ask_of_gaps(15, "daemon")
    assert first_verdict(report)["share"] == pytest.approx(0.5, abs=0.01)
    assert report["cannot_see"][0].startswith("Can't see daemon from")
    episodes = ask_of_gaps(20, "--since=20m", "daemon")["episodes"]
    assert [each["goes_on"] for each in episodes] == [True, True]


def test_a_replica_on_a_node_without_a_daemon_is_not_forgotten(ask_of_gaps):
    assert "Can't see down/a-0/app on down" in ask_of_gaps(5, "a")["cannot_see"][0]


def test_an_incident_shorter_than_the_interval_is_found(ask_of_gaps):
    report = ask_of_gaps(15, "brief/a")
    assert first_verdict(report)["culprits"][0]["workload"] == "brief/job-0/app"
    assert report["workloads"][0]["notes"][-1].startswith("This is about the time from")
    (episode,) = ask_of_gaps(60, "--since=12h", "brief")["episodes"]
    assert episode["cause"] == "neighbors"


def test_a_long_interval_keeps_a_peak_and_the_limit_of_what_has_gone(ask_of_gaps):
    assert "to 3.95 CPUs" in first_verdict(ask_of_gaps(60, "-d", "1h", "peak"))["fix"]
    assert "to 2 GiB" in first_verdict(ask_of_gaps(60, "-d", "1h", "gone"))["fix"]


def test_a_kill_that_the_kubelet_would_miss_is_not_ruled_out(ask_of_gaps):
    assert "whether an OOM kill ended hidden/a-0/app" in ask_of_gaps(15, "hidden")["cannot_see"][0]


def test_a_sidecar_is_no_replica(ask_of_gaps):
    assert ask_of_gaps(15, "sidecar/pay")["spread"] == "All 2 pods were held back."


def test_blocked_time_that_is_dropped_is_not_zero(ask_of_gaps):
    assert first_verdict(ask_of_gaps(15, "dropped"))["cause"] == "io"


def test_a_service_that_returns_is_not_charged_with_its_earlier_runs(tmp_path):
    class Timer(Night):
        def _series(self, replica):
            yield from super()._series(replica)
            labels = {"job": "cgmeter", "instance": "n", "node": "n", "id": "/backup.service"}
            runs = [minute for minute in self._scrapes(0) if not 2 < minute < 12]
            for family, value in (("container_workload_info", 1), (CPU, 50),
                                  ("container_oom_events_total", 1)):
                yield family, labels, dict.fromkeys(runs, value)

    night = Timer(15)
    night.add(HOG, "n")
    with Prometheus(config=NO_TARGETS, blocks=night.write_blocks(tmp_path)) as server:
        (entry,) = why(f"--prometheus={server.url}", f"--at={night.at(15)}", "backup")["workloads"]
    assert (entry["cpus"], entry["verdicts"]) == (0, [])


def test_the_number_of_queries_does_not_grow_with_the_workloads(tmp_path):
    night = Night(5)
    hog = night.add(HOG, "node-0", cpus=1)
    for index in range(5000):
        workload = night.add(f"team-{index % 50}/web-{index}/app", f"node-{index // 50}")
        workload.count(WAIT, 0.01 + index / 1e6, (-99, 99), cause="own_limit")
    night.containers[7].waits_behind(hog, 0.5, (-99, 99))
    night.restarts = {f"node-{index}": 2.1 for index in range(1, 100)}
    with Prometheus(config=NO_TARGETS, blocks=night.write_blocks(tmp_path)) as prometheus:
        def queries():
            served = fetch(f"{prometheus.url}/metrics").text
            return sum(map(int, re.findall(r'requests_total.*/query_range"} (\d+)', served)))

        counts = []
        for names, watched in (["web-6"], 1), (["team-6"], 100), ([], 5001):
            before, began = queries(), time.monotonic()
            report = why(f"--prometheus={prometheus.url}", f"--at={night.at(5)}", *names)
            print(f"measured: {watched} workloads in {time.monotonic() - began:.2f} s")
            counts.append(queries() - before)
            assert report["watched"] == watched
            assert report["workloads"][0]["verdicts"][0]["culprits"][0]["workload"] == HOG
    assert counts == [16, 16, 16]


def test_two_jobs_and_a_restart_of_the_real_daemon_count_once(cgroups):
    limited = cgroups.child("limited.service")
    limit_cpu(limited, 0.1)
    with Daemon(cgroups.include_flag) as first:
        jobs = [{"job_name": host, "scrape_interval": "250ms",
                 "static_configs": [{"targets": [f"{host}:{first.port}"], "labels": labels}]}
                for host, labels in (("127.0.0.1", {}), ("localhost", {"node": "n"}))]
        with Prometheus(config={"scrape_configs": jobs}) as prometheus:
            prometheus.query_until("count(cgmeter_host_info) == 2")
            limited.spawn("sh", "-c", "while :; do :; done")
            began = time.time()
            prometheus.query_until(f'{WAIT}{{cause="own_limit"}} > 3')
            stopped = time.time()
            first.stop()
            with Daemon(cgroups.include_flag, f"--web.listen-address={first.address}"):
                unseen = time.time() - stopped
                prometheus.query_until(f'{WAIT}{{cause="own_limit"}} > 1.5 < 3')
            limited.remove()
            seconds = time.time() - began
            report = why(f"--prometheus={prometheus.url}", f"--duration={seconds:.3f}", "limited")
    (entry,) = report["workloads"]
    assert report["nodes"] == 1 and entry["verdicts"][0]["cause"] == "own_quota"
    assert entry["cpus"] == pytest.approx(0.1, rel=0.3)
    assert 0.6 * (seconds - unseen) < entry["wait_seconds"]["own_limit"] < seconds
