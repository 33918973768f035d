"""The HTTP server, with clients that behave and clients that don't."""

import contextlib
import gzip
import http.client
import random
import re
import resource
import signal
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard

from harness import Daemon, Scrape
from harness.plain_host import PlainHost, cgroup_ids
from harness.usage import count_descriptors, is_sanitized, resident_bytes

CGROUPS = 600
LARGE_RESPONSES = 32  # that the daemon sends at once
DECODERS = {"identity": bytes, "gzip": gzip.decompress,
            "zstd": lambda body: zstandard.ZstdDecompressor().decompressobj().decompress(body)}


@pytest.fixture(scope="module")
def large_host(tmp_path_factory):
    """Its body has megabytes, and even compressed it is more than a socket's buffers hold."""
    host = PlainHost(tmp_path_factory.mktemp("large"))
    noise = random.Random(1)
    for _ in range(CGROUPS):
        host.add(f"/{'a' * 250}/{'b' * 250}/{noise.randbytes(125).hex()}")
    return host


@pytest.fixture
def large(large_host):
    with Daemon(*large_host.flags) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Daemon(*PlainHost(tmp_path_factory.mktemp("small")).flags) as daemon:
        yield daemon


@pytest.fixture
def connect():
    """Opens connections that have little room for what they are sent, and closes them all."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        def open_one(daemon, sending=b"", window=4096):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
            client.settimeout(60)
            client.connect((daemon.host, daemon.port))
            with contextlib.suppress(ConnectionError):  # refused before it was all sent
                client.sendall(sending)
            return client

        yield open_one


def request(coding="identity", method="GET", path="/metrics"):
    return f"{method} {path} HTTP/1.1\r\nHost: x\r\nAccept-Encoding: {coding}\r\n\r\n".encode()


def read_to_end(client):
    received = b""
    with contextlib.suppress(ConnectionResetError):
        while piece := client.recv(1 << 16):
            received += piece
    return received


def assert_whole(body):
    assert body.count(b"\ncontainer_last_seen{") == CGROUPS + 3
    assert b"\nprocess_start_time_seconds " in body and body.endswith(b"\n")


def unsent_bytes(daemon):
    """What the kernel holds for the daemon's clients."""
    return sum(int(row[4].split(":")[0], 16) for row in daemon.tcp_sockets())


@pytest.mark.parametrize("accepted, expected", [
    ("", None), ("identity", None), ("br", None), ("gzip", "gzip"), ("GZIP", "gzip"),
    ("x-gzip", "gzip"), ("zstd", "zstd"), ("gzip, deflate, br, zstd", "zstd"), ("*", "gzip"),
    ("gzip;q=0", None), ("gzip; q=0.0", None), ("gzip;q=0, *", None), ("*;q=0", None),
    ("zstd;q=0, gzip", "gzip"), ("zstd;q=0.4, gzip;q=0.5", "gzip"), ("gzip;q=0.001", "gzip"),
    ("gzip;q=0.5, identity", None), ("identity;q=0.1, gzip;q=0.2", "gzip"),
    ("gzip;q=nonsense", None), (",;,;q=,", None),
])
def test_the_coding_follows_the_q_values(small, accepted, expected):
    response = small.get("/metrics", {"Accept-Encoding": accepted})
    assert response.headers["Content-Encoding"] == expected
    assert response.headers["Vary"] == "Accept-Encoding, Accept"
    assert cgroup_ids(Scrape(DECODERS[expected or "identity"](response.body))) == {"/"}


@pytest.mark.parametrize("accept", [
    pytest.param("application/openmetrics-text;version=1.0.0,application/openmetrics-text;"
                 "version=0.0.1;q=0.75,text/plain;version=0.0.4;q=0.5,*/*;q=0.1", id="2"),
    pytest.param("application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,"
                 "application/openmetrics-text;version=0.0.1;q=0.5,text/plain;version=1.0.0;"
                 "escaping=allow-utf-8;q=0.4,text/plain;version=0.0.4;q=0.3,*/*;q=0.2", id="3"),
    pytest.param("application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;"
                 "encoding=delimited;q=0.5,text/plain;version=0.0.4;q=0.3", id="protobuf"),
])
def test_every_prometheus_is_told_the_format(small, accept):
    response = small.get("/metrics", {"Accept": accept, "Accept-Encoding": "gzip",
                                      "X-Prometheus-Scrape-Timeout-Seconds": "10"})
    assert response.headers["Content-Type"].partition(";")[0] == accept.partition(";")[0]
    body = gzip.decompress(response.body)  # tests/monitoring has the real readers
    assert b"container_last_seen" in body
    assert body.endswith(b"\n# EOF\n") == ("openmetrics" in accept)


def test_large_bodies_survive_each_coding_on_one_connection(large):
    with contextlib.closing(http.client.HTTPConnection(large.address, timeout=60)) as connection:
        def usage_lines(coding):
            connection.request("GET", "/metrics", headers={"Accept-Encoding": coding})
            response = connection.getresponse()
            assert not response.will_close
            body = DECODERS[coding](response.read())
            assert_whole(body)
            return re.findall(rb"(?m)^container_cpu_.*", body)

        plain = usage_lines("identity")
        assert sum(map(len, plain)) > 1 << 20
        assert usage_lines("gzip") == plain == usage_lines("zstd")


def test_head_has_the_headers_and_takes_no_reading(small, connect):
    before = small.scrape().value("cgmeter_readings_total")
    head, body = read_to_end(connect(small, request("gzip", "HEAD"))).split(b"\r\n\r\n", 1)
    assert head.startswith(b"HTTP/1.1 200") and b"Content-Encoding: gzip" in head
    assert b"Content-Length" not in head and body == b""
    assert small.scrape().value("cgmeter_readings_total") == before + 1


def test_http_1_0_gets_a_body_without_chunks(small, connect):
    _, body = read_to_end(connect(small, b"GET /metrics HTTP/1.0\r\n\r\n")).split(b"\r\n\r\n", 1)
    assert cgroup_ids(Scrape(body)) == {"/"}


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS", "TRACE", "BREW"])
def test_other_methods_are_refused(small, method):
    response = small.get("/metrics", method=method)
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


@pytest.mark.parametrize("sent, statuses", [
    pytest.param(b"GET / HTTP/1.1\r\nX: " + b"x" * 60_000, {431}, id="huge header"),
    pytest.param(b"GET / HTTP/1.1\r\n" + b"X: y\r\n" * 5000 + b"\r\n", {431}, id="many headers"),
    pytest.param(b"GET /" + b"x" * 60_000, {414}, id="huge path"),
    pytest.param(b"POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 9999999999\r\n\r\n", {405},
                 id="endless upload"),
    pytest.param(b"GET /metrics HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n", {413},
                 id="chunked body"),
    pytest.param(b"GET /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: -1\r\n\r\n", {400, 413},
                 id="negative length"),
    pytest.param(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", {505}, id="HTTP/2"),
    pytest.param(b"\x16\x03\x01\x00\xff\x00\r\n\r\n", {400}, id="TLS"),
])
def test_a_bad_request_ends_its_connection(small, connect, sent, statuses):
    reply = read_to_end(connect(small, sent))
    assert not reply or int(reply.split()[1]) in statuses  # a reset can overtake the answer
    assert small.get("/metrics").status == 200


@pytest.mark.parametrize("path", ["/metrics", "/api/v2.1/spec/"])
@pytest.mark.parametrize("query, status", [
    ("&".join(["a=1"] * 100), 200), ("&".join(["a=1"] * 101), 414), ("&".join(["a"] * 1000), 414),
    ("&" * 5000, 414), ("a=" + "x" * 8000, 200), ("a=" + "x" * 9000, 414)],
    ids=lambda value: len(str(value)))
def test_a_query_of_any_size_gets_an_answer(small, path, query, status):
    assert small.get(f"{path}?{query}").status == status


@pytest.mark.parametrize("header", ["X: y\r\n" * 1000, "Cookie: " + "a=1; " * 1500 + "\r\n"],
                         ids=["headers", "cookies"])
def test_more_fields_than_there_is_room_for_get_an_answer(small, connect, header):
    sent = f"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n{header}\r\n"
    assert int(read_to_end(connect(small, sent.encode())).split()[1]) in (200, 431)


def test_at_a_low_limit_of_descriptors_a_new_client_is_served(large_host, connect):
    with Daemon(*large_host.flags, prefix=["prlimit", "--nofile=256"]) as daemon:
        for _ in range(20):
            for _ in range(50):
                connect(daemon)
            assert daemon.get("/healthz").status == 200


def test_busy_clients_beyond_the_limit_are_all_served(large_host, connect):
    with Daemon(*large_host.flags, prefix=["prlimit", "--nofile=128"]) as daemon:
        with daemon.stopped():
            clients = [connect(daemon, b"GET /metrics HTTP/1.0\r\n\r\n", 1 << 20)
                       for _ in range(40)]
        with ThreadPoolExecutor(len(clients)) as pool:
            bodies = list(pool.map(read_to_end, clients))
    for body in bodies:
        assert_whole(body)


def test_clients_that_are_never_idle_keep_nobody_out(large_host, connect):
    with Daemon(*large_host.flags, prefix=["prlimit", "--nofile=128"]) as daemon:
        with daemon.stopped():
            clients = [connect(daemon, request(path="/healthz") * 2, 1 << 16) for _ in range(40)]
        answers = [client.recv(4096) for client in clients]
        assert all(answer.startswith(b"HTTP/1.1 200") for answer in answers)
        assert any(b"Connection: close" in answer for answer in answers)


def test_a_path_is_not_echoed(small):
    response = small.get("/%3Cscript%3E")
    assert response.status == 404 and "script" not in response.text


def test_clients_that_leave_in_mid_body_leave_nothing_behind(large, connect):
    for turn in range(3 * LARGE_RESPONSES):
        client = connect(large, request(list(DECODERS)[turn % 3]))
        if turn % 4:
            client.recv(1000)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", turn % 2, 0))
        client.close()
    large.wait_for(lambda: count_descriptors(large.pid, "socket:") == 1, "only the listener")
    assert_whole(large.get("/metrics").body)
    assert not large.scrape().select("cgmeter_errors_total", reason="http_cut_off")


def test_idle_connections_beyond_the_limit_keep_nobody_out(large, connect):
    for turn in range(900):
        connect(large, b"GET /metrics HTTP/1.1\r\nX-Slow: " if turn % 2 else b"")
    assert large.scrape().value("cgmeter_errors_total", reason="http_cut_off") >= 900 - 512
    assert count_descriptors(large.pid, "socket:") <= 512 + 2
    assert large.log.count("cutting off") == 1


@pytest.mark.parametrize("coding", DECODERS)
def test_stalled_readers_keep_nobody_out_and_hold_bounded_memory(large, connect, coding):
    size = len(large.get("/metrics").body)
    before = resident_bytes(large.pid)
    clients = [connect(large, request(coding)) for _ in range(300)]
    assert_whole(large.get("/metrics").body)
    for client in clients:  # until each has had its turn
        with contextlib.suppress(ConnectionResetError):
            client.recv(1, socket.MSG_PEEK)
    assert_whole(large.get("/metrics").body)
    assert unsent_bytes(large) < len(clients) * (256 << 10) < len(clients) * size / 10
    if not is_sanitized(large.pid):
        assert resident_bytes(large.pid, "VmHWM") - before < 100 << 20


def test_readers_that_trickle_keep_nobody_out(large, connect):
    """They never pause for long, and would take a quarter of a minute to finish."""
    clients = [connect(large, request(), window=16384) for _ in range(LARGE_RESPONSES)]
    done = threading.Event()
    received = dict.fromkeys(clients, 0)

    def trickle():
        while not done.wait(0.04):
            for client in clients:
                with contextlib.suppress(OSError):
                    received[client] += len(client.recv(8192))

    for client in clients:
        client.recv(1, socket.MSG_PEEK)
    with ThreadPoolExecutor() as pool:
        pool.submit(trickle)
        try:
            body = large.get("/metrics").body
        finally:
            done.set()
            for client in clients:
                with contextlib.suppress(OSError):
                    client.shutdown(socket.SHUT_RD)
    assert_whole(body)
    assert max(received.values()) < len(body)
    assert large.scrape().value("cgmeter_errors_total", reason="http_cut_off") >= 1


def test_a_reader_may_pause_while_there_is_room(large, connect):
    paused = http.client.HTTPResponse(connect(large, request(), window=1 << 16))
    paused.begin()
    for _ in range(LARGE_RESPONSES + 1):
        large.get("/metrics", {"Accept-Encoding": "zstd"})
    assert_whole(paused.read())


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_cleanly_with_clients_in_every_state(large, connect, stop):
    connect(large)
    connect(large, b"GET /met")
    connect(large, request(path="/healthz")).recv(1000)
    connect(large, request()).recv(1000)
    for _ in range(4 * LARGE_RESPONSES):  # being sent to, being read for, and waiting for room
        connect(large, request("zstd"))
    assert large.get("/healthz").status == 200
    large.process.send_signal(stop)
    assert large.process.wait(30) == 0, large.log
