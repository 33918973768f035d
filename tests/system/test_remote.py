"""`cgmeter why --url`, and how every command reaches a server."""

import contextlib
import http.server
import json
import shutil
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Daemon, Prometheus, binary, fetch, free_port, run_cgmeter, why
from harness.limits import limit_cpu
from redis_scene import SPIN
from web_site import HASH, MUTUAL, SERVER, basic, pki_fixture, site_fixture  # noqa: F401

SECRET = "s3cr3t-t0ken"
NO_SERIES = {"status": "success", "data": {"resultType": "matrix", "result": []}}


@pytest.fixture
def throttled(cgroups):
    cgroup = cgroups.child("app.service")
    limit_cpu(cgroup, 0.1)
    cgroup.spawn(*SPIN)
    return cgroup


@contextlib.contextmanager
def server_that_answers(body, status=200, headers=None):
    """For what the real servers can't be made to do. Yields its URL and the requests' headers."""
    requests = []
    body = body if isinstance(body, bytes) else json.dumps(body).encode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def failure_of(*arguments, status=1):
    result = run_cgmeter(*arguments)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert SECRET not in result.stderr and result.stderr.count("\n") == 1
    return result.stderr


def test_a_user_without_root_is_pointed_to_the_daemon_and_gets_its_verdict(cgroups, throttled):
    with Daemon(cgroups.include_flag) as daemon, tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        program = shutil.copy(binary(), directory)

        def as_nobody(*arguments):
            return subprocess.run([program, "why", "-d", "0.5", *arguments], user=65534,
                                  capture_output=True, text=True, check=True).stdout

        assert "cgmeter why --url localhost:8080" in as_nobody(cgroups.include_flag)
        text = as_nobody("--url", daemon.address, "app")
    assert "1. Its own CPU quota held it back" in text and "A daemon doesn't look at locks" in text


def test_the_daemons_filters_and_route_prefix_apply(cgroups, throttled):
    cgroups.child("hidden.service").spawn("sleep", "infinity")
    with Daemon(cgroups.include_flag, "--cgroup.exclude=.*/hidden.service",
                "--metrics.exclude=container_cpu_usage.*", "--web.route-prefix=/a") as daemon:
        (entry,) = why(f"--url={daemon.url}/a/", "-d", "0.5", "*.service")["workloads"]
        assert (entry["workload"], entry["cpus"]) == ("app.service", None)
        assert "no workload is called 'hidden'" in failure_of(
            "why", f"--url={daemon.url}/a", "hidden", status=2)
        assert "it has no /why.json" in failure_of("why", f"--url={daemon.url}")
        assert "100ms to 60s" in failure_of("why", f"--url={daemon.url}/a", "-d", "2m", status=2)


def test_the_watches_are_bounded_and_hold_up_no_scrape(cgroups, throttled):
    with Daemon(cgroups.include_flag) as daemon, ThreadPoolExecutor(9) as pool:
        watches = [pool.submit(daemon.get, "/why.json?duration=3") for _ in range(9)]
        daemon.wait_for(lambda: any(watch.done() for watch in watches), "a refusal")
        assert daemon.scrape().select("container_cpu_usage_seconds_total")
        assert sum(watch.done() for watch in watches) == 1
        assert sorted(watch.result().status for watch in watches) == [200] * 8 + [429]
        assert daemon.get("/why.json?duration=0.1").status == 200
        assert daemon.get("/why.json?" + "&".join(["name=app"] * 17)).status == 422


def test_a_client_that_has_gone_frees_its_watch(cgroups, throttled):
    with Daemon(cgroups.include_flag) as daemon:
        with contextlib.ExitStack() as clients:
            for _ in range(8):
                client = clients.enter_context(socket.create_connection((daemon.host, daemon.port)))
                client.sendall(b"GET /why.json?duration=60 HTTP/1.1\r\nHost: a\r\n\r\n")
                daemon.get("/page/live.json")  # is answered no sooner than the watch begins
            assert daemon.get("/why.json?duration=0.1").status == 429
        assert daemon.get("/why.json?duration=0.1").status == 200


def test_no_proxy_gets_a_request_for_this_host(cgroups, throttled):
    with Daemon(cgroups.include_flag) as daemon, server_that_answers(b"", 502) as (proxy, requests):
        why(f"--url=localhost:{daemon.port}", "-d", "0.1",
            prefix=["env", "-u", "no_proxy", "-u", "NO_PROXY", f"http_proxy={proxy}"])
    assert requests == []


def test_an_older_client_survives_a_newer_daemons_causes(cgroups, throttled):
    with Daemon(cgroups.include_flag) as daemon:
        report = why(f"--url={daemon.url}", "-d", "0.5")
    report["weather"] = "fine"
    report["workloads"][0]["thread_seconds"] = {"gpu": 1.5}
    report["workloads"][0]["verdicts"][0].update(cause="gpu", summary="The GPU\x1b[2J was busy.")
    with server_that_answers(report) as (url, _):
        text = run_cgmeter("why", f"--url={url}", "app").stdout
    assert "1. The GPU\\x1b[2J was busy." in text and "100%  gpu" in text


def test_tls_a_password_and_a_client_certificate(site):
    (site.directory / "password").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    ca, password, certificate, key = (f"--{flag}-file={site.directory}/{name}" for flag, name in (
        ("ca", "ca.crt"), ("password", "password"), ("cert", "client.crt"), ("key", "client.key")))
    with site.serve(MUTUAL, {"ann": HASH}) as daemon:
        ask = ["why", f"--url={daemon.url}", "-d", "0.1"]
        assert "--ca-file" in failure_of(*ask)
        assert "status 403" in failure_of(*ask, ca)
        assert "it wants credentials" in failure_of(*ask, ca, certificate, key)
        assert "refuses these" in failure_of(*ask, ca, certificate, key, "--user=bob", password)
        assert "may want https" in failure_of("why", f"--url={daemon.address}")
        for trust in (ca, "--insecure"):
            assert "seconds" in why(*ask[1:], trust, certificate, key, "--user=ann", password)


def test_a_real_prometheus_with_tls_and_a_password(site):
    class SecurePrometheus(Prometheus):
        def _wait_ready(self):
            self.url = self.url.replace("http:", "https:")
            self.wait_for(lambda: fetch(f"{self.url}/-/ready", basic("ann:secret"),
                                        tls=site.client()).status == 200, "readiness")

    site.write(SERVER, {"ann": HASH})
    (site.directory / "password").write_text("secret\n")
    with SecurePrometheus(flags=[f"--web.config.file={site.file}"]) as prometheus:
        ask = ["why", f"--prometheus={prometheus.url}", f"--ca-file={site.directory}/ca.crt"]
        assert "it wants credentials" in failure_of(*ask)
        assert "has no workload of cgmeter's" in failure_of(
            *ask, "--user=ann", f"--password-file={site.directory}/password")


def test_a_token_and_headers_come_from_files(tmp_path):
    (tmp_path / "token").write_text(f"  {SECRET}\n\n")
    (tmp_path / "headers").write_bytes(b"# Mimir\r\nX-Api-Key: k 1\r\n\r\nX-Other:2")
    with server_that_answers(NO_SERIES) as (url, requests):
        failure_of("why", f"--prometheus={url}", f"--token-file={tmp_path}/token",
                   "--header=X-Scope-OrgID: shop", f"--header=@{tmp_path}/headers")
    assert requests and all(
        [headers[name] for name in ("Authorization", "X-Scope-OrgID", "X-Api-Key", "X-Other")]
        == [f"Bearer {SECRET}", "shop", "k 1", "2"] for headers in requests)


@pytest.mark.parametrize("content, cause", [
    (b"", "is empty"), (f"{SECRET}\nmore".encode(), "more than one line"),
    (SECRET.encode("utf-16"), "UTF-16"), (f"“{SECRET}”".encode(), "printable ASCII")])
def test_a_bad_token_file_is_named(tmp_path, content, cause):
    (tmp_path / "token").write_bytes(content)
    assert cause in failure_of("why", "--prometheus=localhost:1", f"--token-file={tmp_path}/token",
                               status=2)


@pytest.mark.parametrize("flags, cause", [
    ([f"--prometheus=http://ann:{SECRET}@localhost:1"], "has credentials"),
    (["--url=localhost:1", f"--user=ann:{SECRET}"], "--password-file"),
    (["--url=localhost:1", f"--token={SECRET}"], "--token-file"),
    (["--url=localhost:1", f"--header=Authorization: Bearer {SECRET}"], "--header @FILE"),
    (["--url=localhost:1", f"--header=A: b\r\nC: {SECRET}"], "like 'Name: value'"),
    (["--url=localhost:1", "--user=ann"], "need each other"),
    (["--url=ftp://localhost:1"], "is not a URL"),
    (["--url=localhost:1", "--prometheus=localhost:1"], "doesn't go with --url"),
    (["--url=localhost:1", "--cgroup.containers-only"], "the daemon's own settings apply"),
    (["--at=03:12"], "--at needs --prometheus"),
    (["--insecure"], "need its URL"),
    (["--prometheus=localhost:1", "--at=teatime"], "write it like 03:12"),
    (["--prometheus=localhost:1", "--at=3h ago", "--since=1h ago"], "must be before --at")])
def test_bad_flags_are_named(flags, cause):
    assert cause in failure_of("why", *flags, status=2)


@pytest.mark.parametrize("answer, cause", [
    ([NO_SERIES], "has no workload of cgmeter's"),
    ([{**NO_SERIES, "warnings": ["store 3 is down"]}], "the answer is partial: store 3 is down"),
    ([{**NO_SERIES, "isPartial": True}], "the answer is partial"),
    ([{"status": "error", "error": "too many samples\x1b"}, 422], "422: too many samples\\x1b"),
    ([b"<html>Bad gateway</html>", 502], "status 502"),
    ([b"<html>Sign in</html>"], "login page"),
    ([{"data": {"result": [{"metric": 3}]}}], "not that of a Prometheus"),
    ([b'{"status":', 200, {"Content-Length": 100}], "breaks off"),
    ([b"", 302, {"Location": f"/login?state={SECRET}"}], "it redirects to")])
def test_a_bad_answer_is_a_clear_error(answer, cause):
    with server_that_answers(*answer) as (url, _):
        assert cause in failure_of("why", f"--prometheus={url}")


@pytest.mark.parametrize("command", ["why", "top"])
def test_another_programs_json_is_a_clear_error(command):
    with server_that_answers({"hello": 1}) as (url, _):
        assert "not that of a cgmeter daemon" in failure_of(command, f"--url={url}")


def test_a_server_that_is_down_or_silent():
    assert "Connection refused" in failure_of("why", f"--prometheus=127.0.0.1:{free_port()}")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer in time" in failure_of(
            "why", f"--prometheus=127.0.0.1:{silent.getsockname()[1]}", "--timeout=200ms")


def test_processes_are_shown_to_no_stranger(cgroups, throttled, site):
    path = f"/page/processes.json?id={throttled.id}"
    proxied = {"X-Forwarded-For": "192.0.2.7"}
    site.write(users={"ann": HASH})
    with Daemon(cgroups.include_flag) as daemon:
        daemon.scrape()
        (process,) = json.loads(daemon.get(path).body)["processes"]
        assert process["pid"] == int(throttled.file("cgroup.procs").read_text())
        assert daemon.get(path, proxied).status == 409
    with Daemon(cgroups.include_flag, f"--web.config.file={site.file}") as daemon:
        assert daemon.get(path, {**proxied, **basic("ann:secret")}).status == 200
        assert daemon.get("/why.json").status == 401
    with Daemon(cgroups.include_flag, "--metrics.exclude=container_processes") as daemon:
        assert daemon.get(path).status == 409
