"""Docker's health checks: from its files where they tell, and from a stand-in for its socket."""

import contextlib
import json
import socketserver
import threading
from datetime import datetime, timezone

import pytest

from harness import run_cgmeter
from harness.fixture_host import DOCKER_ID, FixtureHost
from harness.invariants import errors

HEALTH = "container_health_state"
LONG_AGO = "2024-01-01T00:00:00Z"
DOCKER_25 = {"NetworkSettings": {"Networks": {"none": {"DNSNames": None}}}}


def write_state(host, status="starting", started=LONG_AGO, log=None, **more):
    health = {"Status": status, "Log": log} if status else None
    host.write({f"var/lib/docker/containers/{DOCKER_ID}/config.v2.json": json.dumps({
        "Name": "/web", "State": {"Running": True, "StartedAt": started, "Health": health},
        **more})})


def health_in(scrape):
    return [sample.value for sample in scrape.select(HEALTH, name="web")]


def check(host, *flags):
    return run_cgmeter("check", *host.daemon(*flags).command[1:]).stdout


@pytest.fixture
def host(tmp_path_factory):
    return FixtureHost(tmp_path_factory.mktemp("h"), "v2")  # short, for the socket's sake


class Docker(socketserver.ThreadingUnixStreamServer):
    """Gives `response` to every request. While that is None, it hangs."""

    daemon_threads = True
    response = None
    requests = 0

    def list_container(self, **fields):
        self.response = b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(
            [{"Id": DOCKER_ID, **fields}]).encode()

    def finish_request(self, request, _):
        assert request.recv(4096).startswith(b"GET /containers/json?")
        self.requests += 1
        if self.response is None:
            request.recv(1)
        else:
            request.sendall(self.response)


@contextlib.contextmanager
def docker_on(host):
    with Docker(str(host.root / "run/docker.sock"), None) as docker:
        threading.Thread(target=docker.serve_forever, args=[0.01]).start()
        try:
            yield docker
        finally:
            docker.shutdown()


@pytest.mark.parametrize("state, expected", [
    ({"status": None, **DOCKER_25}, [-1]),
    ({"status": "starting", **DOCKER_25}, []),
    ({"status": "healthy", **DOCKER_25}, []),
    ({"status": "unhealthy", "ImagePlatform": {}}, []),
    ({"status": "starting"}, []),
    ({"status": "starting", "log": [{"End": "2023-12-31T00:00:00Z"}]}, []),
    ({"status": "starting", "log": [{"End": "2024-01-01T00:00:30Z"}]}, [0]),
    ({"status": "starting", "started": "now"}, [0]),
    ({"status": "healthy"}, [1]),
    ({"status": "unhealthy"}, [0]),
], ids=str)
def test_health_is_absent_where_the_files_cannot_tell(host, state, expected):
    if state.get("started") == "now":
        state = {**state, "started": datetime.now(timezone.utc).isoformat()}
    write_state(host, **state)
    with host.daemon() as daemon:
        assert health_in(daemon.scrape()) == expected
    assert ("--runtime.docker-socket" in check(host)) == (not expected)


@pytest.mark.parametrize("flag", ["--runtime.docker-socket=/run/docker.sock",
                                  "-docker=unix:///var/run/docker.sock"])
def test_health_follows_the_socket(host, flag):
    write_state(host, **DOCKER_25)
    with docker_on(host) as docker:
        docker.list_container(Status="Up 2 minutes (healthy)")
        assert "Docker answers at" in check(host, flag)
        with host.daemon(flag) as daemon:
            daemon.scrape_until(lambda s: health_in(s) == [1], "health")
            docker.list_container(Status="Up", Health={"Status": "unhealthy"})
            scrape = daemon.scrape_until(lambda s: health_in(s) == [0], "ill health")
    assert not errors(scrape)


def test_docker_is_not_asked_by_default_nor_without_a_check(host):
    with docker_on(host) as docker:
        for status, flags in (("starting", []), (None, ["-docker=unix:///run/docker.sock"])):
            write_state(host, status, **DOCKER_25)
            with host.daemon(*flags) as daemon:
                for _ in range(10):
                    daemon.scrape()
        assert docker.requests == 0


def test_scrapes_go_on_while_docker_hangs_and_its_last_answer_expires(host):
    write_state(host, **DOCKER_25)
    with docker_on(host) as docker, host.daemon("-docker=unix:///run/docker.sock") as daemon:
        daemon.wait_for(lambda: docker.requests, "a request")
        scrape = daemon.scrape()
        assert (health_in(scrape), errors(scrape), docker.requests) == ([], {}, 1)
        docker.list_container(Status="Up (healthy)")
        daemon.scrape_until(lambda s: health_in(s) == [1], "health")
        docker.response = None
        scrape = daemon.scrape_until(lambda s: not health_in(s), "the answer to expire")
        assert "no answer in time" in daemon.log
    assert scrape.value("container_scrape_error") == 0


@pytest.mark.parametrize("response, reason", [
    (b"", "not HTTP"), (b"HTTP/1.0 403 Forbidden\r\n\r\n{}", "status 403"),
    (b"HTTP/1.0 200 OK\r\n\r\n[{", "not a list")])
def test_check_says_what_is_wrong_with_the_answer(host, response, reason):
    flag = "--runtime.docker-socket=/run/docker.sock"
    with docker_on(host) as docker:
        docker.response = response
        assert reason in check(host, flag)
