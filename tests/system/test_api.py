"""cAdvisor's REST API, as its clients use it."""

import base64
import contextlib
import datetime
import http.client
import json
import re
import socket

import pytest

from harness import Daemon
from harness.fixture_host import DOCKER_ID, OPTIONAL_COLLECTORS, WEB, FixtureHost
from harness.limits import have_one_killed, limit_memory

LABELS = {"io.kubernetes.pod.uid": "u-1", "team": "<b>\"x\""}
ZERO_TIME = "0001-01-01T00:00:00Z"
# bcrypt of "secret"
PASSWORD_HASH = "$2b$04$xV.k.TfTZhBkMq1g4hcaQuFsPrNS3kjyBdLfTfjjio1SpkuSPOmKq"


def ask(daemon, path, body=None, method=None):
    sent = None if body is None else json.dumps(body).encode()
    response = daemon.get(f"/api/{path}", method=method or ("POST" if sent else "GET"), body=sent)
    assert (response.status, response.headers["Content-Type"]) == (200, "application/json"), (
        response.text)
    return json.loads(response.body)


def seconds(timestamp):
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{9}Z", timestamp)  # Centreon needs the fraction
    return datetime.datetime.fromisoformat(timestamp).timestamp()


def labelled_host(root, layout):
    host = FixtureHost(root, layout)
    path = host.root / f"var/lib/docker/containers/{DOCKER_ID}/config.v2.json"
    state = json.loads(path.read_text())
    state["Config"].update(Labels=LABELS, Env=["SECRET=1", "MODE=fast"])
    path.write_text(json.dumps(state))
    return host


@pytest.fixture(scope="module", params=["v1", "v2"])
def daemon(request, tmp_path_factory):
    host = labelled_host(tmp_path_factory.mktemp("host"), request.param)
    with host.daemon(*OPTIONAL_COLLECTORS, "--runtime.env=MODE", "--runtime.labels=team") as daemon:
        daemon.scrape_until(lambda scrape: scrape.select("container_fs_limit_bytes", id="/"),
                            "space figures")
        yield daemon


def test_a_container_has_the_figures_of_the_metrics(daemon):
    info, scrape = ask(daemon, f"v1.3/containers{WEB}"), daemon.scrape()
    assert (info["name"], info["id"], info["aliases"], info["namespace"]) == (
        WEB, DOCKER_ID, ["web", DOCKER_ID], "docker")
    spec, sample = info["spec"], info["stats"][-1]
    assert (spec["image"], spec["labels"], info["labels"], spec["envs"]) == (
        "nginx:1", LABELS, LABELS, {"mode": "fast"})
    [disk, *_], [interface, *_] = (sample["diskio"]["io_service_bytes"],
                                   sample["network"]["interfaces"])
    for value, family, labels in [
            (seconds(spec["start_time"]), "start_time_seconds", {}),
            (spec["cpu"]["limit"], "spec_cpu_shares", {}),
            (spec["cpu"]["quota"], "spec_cpu_quota", {}),
            (spec["memory"]["limit"], "spec_memory_limit_bytes", {}),
            (sample["cpu"]["usage"]["total"] / 1e9, "cpu_usage_seconds_total", {}),
            (sample["cpu"]["usage"]["user"] / 1e9, "cpu_user_seconds_total", {}),
            (sample["cpu"]["usage"]["system"] / 1e9, "cpu_system_seconds_total", {}),
            (sample["cpu"]["cfs"]["throttled_time"] / 1e9, "cpu_cfs_throttled_seconds_total", {}),
            (sample["memory"]["usage"], "memory_usage_bytes", {}),
            (sample["memory"]["working_set"], "memory_working_set_bytes", {}),
            *((sample["memory"][name], f"memory_{name}", {}) for name in ("cache", "rss", "swap")),
            (sample["memory"]["hierarchical_data"]["pgmajfault"], "memory_failures_total",
             {"scope": "hierarchy", "failure_type": "pgmajfault"}),
            (disk["stats"]["Read"], "fs_reads_bytes_total", {"device": disk["device"]}),
            (disk["stats"]["Write"], "fs_writes_bytes_total", {"device": disk["device"]}),
            (interface["rx_bytes"], "network_receive_bytes_total",
             {"interface": interface["name"]}),
            (sample["network"]["tx_dropped"], "network_transmit_packets_dropped_total",
             {"interface": interface["name"]}),
            (sample["task_stats"]["nr_sleeping"], "tasks_state", {"state": "sleeping"}),
            (sample["processes"]["process_count"], "processes", {})]:
        assert value == scrape.value(f"container_{family}", id=WEB, **labels), family
    assert all(spec[f"has_{name}"] for name in ("cpu", "memory", "network", "diskio", "processes"))


def test_every_way_to_name_a_container(daemon):
    assert ask(daemon, "v1.0/containers/docker/")["subcontainers"] == [{"name": WEB}]
    assert ask(daemon, f"v1.3/containers//docker//{DOCKER_ID}/")["name"] == WEB  # as Centreon does
    assert [info["name"] for info in ask(daemon, "v1.1/subcontainers/docker")] == ["/docker", WEB]
    assert {info["name"] for info in ask(daemon, "v1.3/subcontainers/")} == {
        sample.labels["id"] for sample in daemon.scrape().select("container_last_seen")}
    for path in ("v1.2/docker", "v1.3/docker/", "v1.3/docker/web", f"v1.3/docker/{DOCKER_ID[:12]}",
                 "v2.0/spec/web?type=docker", "v2.1/stats?type=docker&recursive=true",
                 f"v2.0/stats{WEB}"):
        assert list(ask(daemon, path)) == [WEB], path
    assert ask(daemon, "v2.1/spec?type=podman&recursive=true") == {}
    assert "/" not in ask(daemon, "v2.1/stats?recursive=true")


def test_the_later_versions_have_their_own_forms(daemon):
    first = ask(daemon, f"v1.3/containers{WEB}")["stats"][-1]
    old, new = ask(daemon, f"v2.0/stats{WEB}?count=2")[WEB], ask(daemon, f"v2.1/stats{WEB}")[WEB]
    assert old[1]["has_cpu"] and not old[1]["has_custom_metrics"]
    assert old[1]["memory"] == new["stats"][-1]["memory"] == first["memory"]
    assert old[1]["load_stats"] == first["task_stats"]
    assert "cpu_inst" not in old[0] and old[1]["cpu_inst"]["usage"]["total"] == 0
    assert new["spec"] == ask(daemon, f"v2.1/spec{WEB}")[WEB]
    assert new["spec"]["aliases"][0] == "web"


def test_the_machine_and_its_storage(daemon):
    machine, scrape = ask(daemon, "v1.3/machine/"), daemon.scrape()
    assert machine["num_cores"] == scrape.value("machine_cpu_cores")
    assert machine["memory_capacity"] == scrape.value("machine_memory_bytes")
    assert machine["machine_id"] == scrape.one("machine_cpu_cores").labels["machine_id"]
    assert sum(len(core["thread_ids"]) for node in machine["topology"]
               for core in node.get("cores", [])) == machine["num_cores"]
    version = scrape.one("cadvisor_version_info").labels["cadvisorVersion"]
    assert ask(daemon, "v2.0/version") == ask(daemon, "v2.1/attributes")["cadvisor_version"] == (
        version)
    sizes = {sample.labels["device"]: sample.value
             for sample in scrape.select("container_fs_limit_bytes", id="/")}
    for listed in (machine["filesystems"], ask(daemon, "v2.0/storage"),
                   ask(daemon, "v2.1/machinestats")[-1]["filesystem"]):
        assert {each["device"]: each["capacity"] for each in listed} == sizes
    assert ask(daemon, "v1.3/containers")["stats"][-1]["network"]["tcp"]["Listen"] == scrape.value(
        "container_network_tcp_usage_total", id="/", tcp_state="listen")
    advanced = ask(daemon, "v2.1/machinestats")[-1]["network"]["tcp_advanced"]
    assert (advanced["ActiveOpens"], advanced["MaxConn"]) == (40, -1)
    [root] = ask(daemon, "v2.0/storage?label=root")
    assert root["mountpoint"] == "/" and 0 < root["available"] <= root["capacity"] - root["usage"]


def test_the_go_clients_queries_choose_the_samples(daemon):
    path = f"v1.3/containers{WEB}"
    times = [sample["timestamp"] for sample in ask(daemon, path)["stats"]]
    assert len(ask(daemon, path, {"num_stats": 1, "start": ZERO_TIME, "end": ZERO_TIME})["stats"]
               ) == len(ask(daemon, path, {"num_stats": 1}, "GET")["stats"]) == 1
    assert [sample["timestamp"] for sample in ask(
        daemon, path, {"start": times[-2], "end": times[-1]})["stats"]] == times[-2:]
    assert daemon.get(f"/api/{path}", method="POST", body=b"null").status == 200
    assert seconds(ask(daemon, f"v2.0/stats{WEB}?count=1&max_age=0s")[WEB][0]["timestamp"]
                   ) > seconds(times[-1])


@pytest.mark.parametrize("path, body, status, cause", [
    ("", None, 400, "v1.0,v1.1"), ("/v3/machine", None, 404, "v2.1"),
    ("/v1.3", None, 400, "containers,docker,events"), ("/v1.0/docker", None, 404, "containers"),
    ("/v2.0/ps", None, 501, "docker top"), ("/v2.1/appmetrics/x", None, 501, "Prometheus"),
    ("/v2.0/summary", None, 501, "quantile"), ("/v1.3/events?stream=true", None, 501, "start_time"),
    ("/v1.3/containers/%1b<b>", None, 404, r"'/\x1b<b>'"),
    ("/v1.3/docker/x", None, 404, "no docker"),
    ("/v2.0/stats?count=many", None, 400, "count"), ("/v2.0/stats?type=lxc", None, 400, "podman"),
    ("/v1.3/events?start_time=today", None, 400, "start_time"),
    ("/v1.3/containers", b"{", 400, "the body"), ("/v1.3/containers", b"[" * 1000, 400, "the body"),
    ("/v1.3/containers", b'{"num_stats": "2"}', 400, "num_stats")])
def test_a_refusal_has_its_reason(daemon, path, body, status, cause):
    response = daemon.get(f"/api{path}", method="POST" if body else "GET", body=body)
    assert response.status == status and cause in response.text


def test_it_is_read_only_and_takes_no_long_body(daemon):
    assert daemon.get(f"/api/v1.3/containers{WEB}", method="DELETE").status == 405
    with socket.create_connection((daemon.host, daemon.port), 60) as client:
        client.sendall(b"POST /api/v1.3/machine HTTP/1.1\r\nHost: x\r\n"
                       b"Content-Length: 1025\r\n\r\n")
        assert b" 413 " in client.recv(100)


def test_a_body_may_be_chunked_and_have_nulls(daemon):
    def post(*chunks):
        connection = http.client.HTTPConnection(daemon.host, daemon.port, timeout=60)
        with contextlib.closing(connection):
            connection.request("POST", f"/api/v1.3/containers{WEB}", iter(chunks))
            response = connection.getresponse()
            return response.status, response.read()

    status, body = post(b'{"num_', b'stats": 1}')
    assert (status, len(json.loads(body)["stats"])) == (200, 1)
    assert post()[0] == post(b" " * 1022, b"{}")[0] == 200
    assert post(b" " * 1023, b"{}")[0] == 413
    with pytest.raises(ConnectionError):
        post(*[b" " * 4096] * 64)
    nulls = {"num_stats": None, "start": None, "end": None}
    assert len(ask(daemon, f"v1.3/containers{WEB}", nulls)["stats"]) >= 2


@pytest.mark.parametrize("path, page", [
    ("/containers/", "./../"), ("/containers", "./"), ("/docker/", "./../"), ("/podman/", "./../"),
    ("/validate/", "./../"), ("/containers/system.slice/<b>", "./../../")])
def test_cadvisors_pages_answer_probes_and_send_browsers_on(daemon, path, page):
    response = daemon.get(path)
    assert (response.status, response.headers["Refresh"]) == (200, f"0; url={page}")
    assert "<b>" not in response.text and daemon.get("/containersx").status == 404


def test_the_very_first_reply_has_a_rate_and_no_request_means_no_work(cgroups):
    def readings():
        return daemon.scrape().value("cgmeter_readings_total")

    job = cgroups.child("job")
    with Daemon(cgroups.include_flag) as daemon:
        assert daemon.get("/api/v1.3/subcontainers/", method="HEAD").status == 200
        assert readings() == 1
        job.spawn("sh", "-c", "while :; do :; done")
        first, second = ask(daemon, f"v2.0/stats{job.id}")[job.id]
        elapsed = seconds(second["timestamp"]) - seconds(first["timestamp"])
        used = second["cpu"]["usage"]["total"] - first["cpu"]["usage"]["total"]
        assert elapsed >= 0.99 and used > 0
        assert second["cpu_inst"]["usage"]["total"] == pytest.approx(used / elapsed, rel=0.01)
        assert {"name": "cpu-clock", "scaling_ratio": 1}.items() <= second["perf_stats"][0].items()
        newcomer = cgroups.child("new")
        assert len(ask(daemon, f"v1.3/containers{newcomer.id}")["stats"]) == 2
        assert readings() == 2 + 2 + 2


def test_starts_ends_and_kills_are_events(cgroups):
    def events(query):
        return [(event["event_type"], event["container_name"].removeprefix(cgroups.id))
                for event in ask(daemon, f"v1.3/events{cgroups.id}?subcontainers=true&{query}")]

    old, hidden = cgroups.child("old"), f"--cgroup.exclude={cgroups.id}/hidden"
    limit_memory(old, 16 << 20)
    have_one_killed(old)  # before the daemon, which can't tell when
    with Daemon(cgroups.include_flag, hidden) as daemon:
        began = datetime.datetime.utcnow().isoformat() + "Z"
        for name in ("hidden", "job"):
            job = cgroups.child(name)
            limit_memory(job, 16 << 20)
            have_one_killed(job)
            daemon.scrape()
            job.remove()
        daemon.wait_for(lambda: events("oom_events=true"), "the kill")
        assert events(f"all_events=true&start_time={began}") == [
            (kind, "/job") for kind in ("containerCreation", "oom", "oomKill", "containerDeletion")]
        assert events("creation_events=true&max_events=2") == [
            ("containerCreation", "/old"), ("containerCreation", "/job")]
        assert events("") == ask(daemon, f"v2.0/events{cgroups.id}?deletion_events=true") == []


def test_events_are_bounded(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    for number in range(1100):
        host.cgroup(f"/{number}").mkdir()
    with host.daemon() as daemon:
        assert len(ask(daemon, "v1.3/events?all_events=1&subcontainers=1&max_events=-1")) == 1024


def test_it_shows_nothing_that_the_metrics_hide(tmp_path):
    flags = ["--cgroup.containers-only", "--no-collector.network", "--runtime.labels=team",
             "--no-runtime.all-labels", "--metrics.drop-labels=image,name",
             "--metrics.exclude=container_memory_rss|container_fs_.*|machine_cpu_cores"]
    with labelled_host(tmp_path, "v2").daemon(*flags) as daemon:
        text = json.dumps([ask(daemon, path) for path in (
            "v1.3/subcontainers", "v2.1/stats?recursive=true", "v1.3/machine", "v2.0/storage",
            "v1.3/events?all_events=true&subcontainers=true")])
        assert daemon.get("/api/v1.3/docker/web").status == 404
    assert "working_set" in text and "team" in text and "memory_capacity" in text
    for hidden in ('"/docker"', "interfaces", "pod.uid", "nginx", "web", "SECRET", "mountpoint"):
        assert hidden not in text
    for member in ("rx_bytes", "rss", "num_cores", "vendor_id"):  # cAdvisor always has these
        assert set(re.findall(f'"{member}": ([^,}}]*)', text)) in ({"0"}, {'""'}), member


def test_it_is_guarded_like_the_metrics_and_can_be_turned_off(tmp_path):
    host, path = FixtureHost(tmp_path / "host", "v2"), "/api/v2.0/version"
    (tmp_path / "web.yml").write_text(f"basic_auth_users:\n  admin: {PASSWORD_HASH}\n")
    credentials = {"Authorization": "Basic " + base64.b64encode(b"admin:secret").decode()}
    with host.daemon(f"--web.config.file={tmp_path}/web.yml", "-url_base_prefix=/c") as daemon:
        assert daemon.get(f"/c{path}").status == 401
        assert daemon.get(f"/c{path}", method="POST", body=b"{}").status == 401
        assert daemon.get(f"/c{path}", credentials).status == 200
        assert daemon.get(path, credentials).status == 404
    with host.daemon("--no-web.api") as daemon:
        assert daemon.get(path).status == 404
