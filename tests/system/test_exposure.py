"""What the daemon shows with no flags, and to whom."""

import json
import re
from pathlib import Path

import pytest

from harness import Daemon, binary, require_root, run_cgmeter
from harness.fixture_host import DOCKER_ID, WEB, FixtureHost
from harness.plain_host import PlainHost
from real_cgroups import CPU, daemon_for

OWN_NETWORK = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "-"]
HOW_TO_OPEN = "set --web.listen-address=:8080"
LOOPBACK, EVERY = "0100007F", "0"
PASSWORD_KEY = "traefik.http.middlewares.auth.basicauth.users"
COMPOSE = {"container_label_com_docker_compose_project",
           "container_label_com_docker_compose_service"}
API = ["/api/v1.3/subcontainers", "/api/v1.3/docker", "/api/v2.1/spec?recursive=true",
       "/api/v2.1/stats?recursive=true", "/api/v1.3/events?all_events=true&subcontainers=true"]
PAGE = ["/page/live.json", "/page/status.json"]


def listeners(daemon):
    rows = [line.split() for table in Path(f"/proc/{daemon.pid}/net").glob("tcp*")
            for line in table.read_text().splitlines()[1:]]
    addresses = [row[1].split(":") for row in rows if row[3] == "0A"]
    return [(EVERY if int(host, 16) == 0 else host, int(port, 16)) for host, port in addresses]


@pytest.mark.parametrize("words, variable, expected", [
    ([], "", (LOOPBACK, 8080)),
    (["--web.listen-address=:9000"], "", (EVERY, 9000)),
    (["-port=9000"], "", (EVERY, 9000)),
    (["-listen_ip=0.0.0.0"], "", (EVERY, 8080)),
    (["-listen_ip=127.0.0.1", "-port=9000"], "", (LOOPBACK, 9000)),
    (["-docker_only"], "", (LOOPBACK, 8080)),
    ([], ":8080", (EVERY, 8080)),
    (["--web.listen-address=127.0.0.1:9000"], ":8080", (LOOPBACK, 9000))], ids=str)
def test_only_a_choice_opens_it_to_the_network(tmp_path, words, variable, expected):
    require_root()
    with Daemon(*PlainHost(tmp_path).flags, *words, prefix=OWN_NETWORK, listen=None,
                ready_path=None, env={"CGMETER_LISTEN_ADDRESS": variable}) as daemon:
        assert listeners(daemon) == [expected]
        is_default = words in ([], ["-docker_only"]) and not variable
        assert (HOW_TO_OPEN in daemon.log) == is_default


def test_under_the_name_cadvisor_it_listens_on_every_address(tmp_path, monkeypatch):
    require_root()
    (tmp_path / "cadvisor").symlink_to(binary())
    monkeypatch.setenv("CGMETER", str(tmp_path / "cadvisor"))
    with Daemon(*PlainHost(tmp_path).flags, prefix=OWN_NETWORK, listen=None,
                ready_path=None) as daemon:
        assert listeners(daemon) == [(EVERY, 8080)]


def test_check_says_how_to_open_it(tmp_path):
    require_root()
    check = run_cgmeter("check", *PlainHost(tmp_path).flags, prefix=OWN_NETWORK)
    assert HOW_TO_OPEN in check.stdout


def test_check_and_health_know_the_address_in_the_daemons_environment(tmp_path):
    require_root()
    flags = PlainHost(tmp_path).flags
    with Daemon(*flags, prefix=OWN_NETWORK, listen=None, ready_path=None,
                env={"CGMETER_LISTEN_ADDRESS": ":9100"}) as daemon:
        beside = ["nsenter", f"--net=/proc/{daemon.pid}/ns/net"]
        assert "127.0.0.1:9100/healthz: ok" in run_cgmeter("health", prefix=beside).stdout
        output = run_cgmeter("check", *flags, prefix=beside).stdout
    assert ":9100" in output and HOW_TO_OPEN not in output


@pytest.fixture
def host(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    path = host.root / f"var/lib/docker/containers/{DOCKER_ID}/config.v2.json"
    state = json.loads(path.read_text())
    state["Config"]["Labels"] = {"com.docker.compose.project": "shop", "team": "a",
                                 "com.docker.compose.service": "front", PASSWORD_KEY: "ann:hunter2"}
    path.write_text(json.dumps(state))
    return host


def everything_served(daemon):
    replies = [daemon.get(path) for path in ["/metrics", *API, *PAGE]]
    assert all(reply.status == 200 for reply in replies)
    return "".join(reply.text for reply in replies)


def exported_labels(daemon):
    return {key for key in daemon.scrape().one(CPU, id=WEB).labels if "_label_" in key}


def test_a_label_that_identifies_nothing_is_served_nowhere(host):
    with host.daemon() as daemon:
        assert exported_labels(daemon) == COMPOSE
        assert not re.search("hunter2|basicauth", everything_served(daemon) + daemon.log)
    output = run_cgmeter("check", *host.daemon().command[1:]).stdout
    assert f"not exported: team, {PASSWORD_KEY}" in output
    assert "hunter2" not in output


@pytest.mark.parametrize("flags, expected", [
    (["--runtime.labels=team"], COMPOSE | {"container_label_team"}),
    (["-whitelisted_container_labels=team"], COMPOSE | {"container_label_team"}),
    (["--runtime.labels=team", "--no-runtime.all-labels"], {"container_label_team"}),
    (["-store_container_labels=false"], set()),
    *(([flag], COMPOSE | {"container_label_team",
                          "container_label_" + PASSWORD_KEY.replace(".", "_")})
      for flag in ("--runtime.all-labels", "-store_container_labels=true"))],
    ids=lambda words: " ".join(sorted(words)))
def test_flags_choose_other_labels(host, flags, expected):
    with host.daemon(*flags) as daemon:
        assert exported_labels(daemon) == expected


def test_a_dropped_name_or_image_is_served_nowhere(cgroups, tmp_path):
    """Two containers share a CPU, so each is the other's neighbor."""
    for digit in "ab":
        state = tmp_path / "containers" / (digit * 64) / "config.v2.json"
        state.parent.mkdir(parents=True)
        state.write_text(json.dumps({"Name": f"/secret-{digit}", "Config": {"Image": "secret:1"}}))
        cgroups.child(digit * 64).spawn("taskset", "1", "sh", "-c", "while :; do :; done")
    with daemon_for(cgroups, f"--runtime.docker-root={tmp_path}",
                    "--metrics.drop-labels=image,name") as daemon:
        scrape = daemon.scrape_until(
            lambda s: s.select("container_cpu_wait_by_neighbor_seconds_total", neighbor="a" * 12),
            "a neighbor")
        assert scrape.select("container_workload_info", workload="b" * 12)
        assert "secret" not in everything_served(daemon)
