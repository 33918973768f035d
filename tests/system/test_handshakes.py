"""Which handshakes succeed, beside Prometheus with the same web file, and how failures are told."""

import contextlib
import socket
import ssl
import subprocess

import pytest

from harness import Prometheus, Scrape, fetch, output_of, run_cgmeter
from harness.invariants import errors, repeated_complaints
from web_site import MUTUAL, RECIPE, SERVER, Site, handshake

# OpenSSL's names.
TLS12_SUITES = [f"{exchange}-{cipher}" for exchange in ("ECDHE-ECDSA", "ECDHE-RSA")
                for cipher in ("AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305",
                               "AES128-SHA", "AES256-SHA")]
TLS12_SUITES += ["ECDHE-ECDSA-AES128-CCM"]  # which Go lacks
CURVES = ["X25519", "P-256", "P-384", "P-521", "X448"]
EDWARDS = {"cert_file": "edwards.crt", "key_file": "edwards.key"}
VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


class Toolkit(Prometheus):
    """Prometheus as a server. It reads its web file anew for each connection."""

    def __init__(self, site):
        self.site = site
        site.write(SERVER)
        super().__init__(config={"scrape_configs": []}, flags=[f"--web.config.file={site.file}"])
        self.url = self.url.replace("http:", "https:")

    def _wait_ready(self):
        self.wait_for(lambda: fetch(f"{self.url}/-/ready", tls=self.site.client()).status == 200,
                      "readiness")


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory, pki):
    with Toolkit(Site(tmp_path_factory.mktemp("toolkit"), pki)) as server:
        yield server


def client(site, version, certificate=None, suite=None, curve=None):
    context = site.client(certificate)
    context.minimum_version = context.maximum_version = version
    if suite:
        context.set_ciphers(suite)
    if curve:
        context.set_ecdh_curve(curve)
    return context


def served(server, clients):
    """The names of those `clients` that get the metrics."""
    def is_served(context):
        try:
            return fetch(server.url + "/metrics", tls=context).status == 200
        except OSError:
            return False

    return {name for name, context in clients.items() if is_served(context)}


def assert_both_serve(site, toolkit, tls, clients, expected):
    toolkit.site.write(tls)
    assert served(toolkit, clients) == expected
    with site.serve(tls) as daemon:
        assert served(daemon, clients) == expected


@pytest.mark.parametrize("certificate, suites, expected", [
    (SERVER, None, TLS12_SUITES[:5]),
    (RECIPE, [], TLS12_SUITES[5:10]),
    (SERVER, ["TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"],
     ["ECDHE-ECDSA-AES256-GCM-SHA384"]),
    (RECIPE, ["TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", "TLS_CHACHA20_POLY1305_SHA256"],
     ["ECDHE-RSA-AES128-SHA"]),
    (EDWARDS, ["TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"], ["ECDHE-ECDSA-CHACHA20-POLY1305"]),
    (SERVER, ["TLS_AES_128_GCM_SHA256"], []),
])
def test_cipher_suites_bind_tls_12_and_not_13(site, toolkit, certificate, suites, expected):
    clients = {suite: client(site, ssl.TLSVersion.TLSv1_2, suite=suite) for suite in TLS12_SUITES}
    clients["TLS 1.3"] = client(site, ssl.TLSVersion.TLSv1_3)
    assert_both_serve(site, toolkit, {**certificate, "cipher_suites": suites}, clients,
                      {*expected, "TLS 1.3"})


def test_the_servers_own_order_chooses_the_suite(site):
    suites = ["TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"]
    context = client(site, ssl.TLSVersion.TLSv1_2,
                     suite="ECDHE-ECDSA-AES256-SHA:ECDHE-ECDSA-AES256-GCM-SHA384")
    with site.serve({**SERVER, "cipher_suites": suites,
                     "prefer_server_cipher_suites": False}) as daemon:
        with socket.create_connection((daemon.host, daemon.port), timeout=60) as plain:
            with context.wrap_socket(plain, server_hostname=daemon.host) as secure:
                assert secure.cipher()[0] == "ECDHE-ECDSA-AES256-GCM-SHA384"


@pytest.mark.parametrize("curves, expected", [
    (None, CURVES[:4]),
    (["CurveP521", "CurveP256"], ["P-256", "P-521"]),
])
def test_curve_preferences_bind_both_versions(site, toolkit, curves, expected):
    def agreed(server, version):  # Python's client can't choose X25519
        address = server.url.removeprefix("https://")
        return [curve for curve in CURVES if subprocess.run(
            ["openssl", "s_client", "-connect", address, "-no-CAfile", version, "-groups", curve,
             "-cipher", "ECDHE"],
            stdin=subprocess.DEVNULL, capture_output=True, timeout=60).returncode == 0]

    tls = {**RECIPE, "curve_preferences": curves}
    toolkit.site.write(tls)
    with site.serve(tls) as daemon:
        for version in ("-tls1_2", "-tls1_3"):
            assert agreed(daemon, version) == agreed(toolkit, version) == expected, version


def test_the_certificates_curve_need_not_be_preferred(site, toolkit):
    clients = {version: client(site, version) for version in VERSIONS}
    assert_both_serve(site, toolkit, {**SERVER, "curve_preferences": ["CurveP384"]}, clients,
                      set(VERSIONS))


@pytest.mark.parametrize("tls, expected", [
    (MUTUAL, ["client", "recipe"]),
    ({**MUTUAL, "client_auth_type": "VerifyClientCertIfGiven"}, [None, "client", "recipe"]),
    ({**SERVER, "client_auth_type": "VerifyClientCertIfGiven"}, [None]),
    ({**MUTUAL, "client_auth_type": "RequireClientCert"},
     ["client", "recipe", "stranger", "server", "expired"]),
])
def test_the_same_clients_are_admitted(site, toolkit, tls, expected):
    clients = {(version, name): client(site, version, name) for version in VERSIONS
               for name in (None, "client", "recipe", "stranger", "server", "expired")}
    assert_both_serve(site, toolkit, tls, clients,
                      {(version, name) for version in VERSIONS for name in expected})


@pytest.mark.parametrize("extensions, admitted", [
    ([], {"itself", "issued"}),  # of version 1
    (["basicConstraints=CA:TRUE", "extendedKeyUsage=serverAuth,clientAuth"], {"itself", "issued"}),
    (["basicConstraints=CA:TRUE", "extendedKeyUsage=serverAuth"], set()),
    (["subjectAltName=DNS:prometheus"], {"itself"}),
])
def test_as_much_is_asked_of_a_tls_client_ca(site, toolkit, extensions, admitted):
    def sign(name, key, *signing):
        (site.directory / f"{name}.key").write_bytes((site.directory / key).read_bytes())
        wish = output_of("openssl", "req", "-new", "-key", site.directory / key,
                         "-subj", f"/CN={name}")
        output_of("env", f"--chdir={site.directory}", "openssl", "x509", "-req", *signing,
                  "-out", f"{name}.crt", stdin=wish)

    (site.directory / "extensions").write_text("\n".join(extensions))
    sign("itself", "ca.key", "-key", "ca.key", *(["-extfile", "extensions"] if extensions else []))
    sign("issued", "client.key", "-CA", "itself.crt", "-CAkey", "itself.key")
    clients = {name: site.client(name) for name in ("itself", "issued")}
    assert_both_serve(site, toolkit, {**MUTUAL, "client_ca_file": f"{site.directory}/itself.crt"},
                      clients, admitted)


def test_prometheus_scrapes_a_certificate_that_is_only_for_encipherment(site):
    with site.serve(RECIPE) as daemon:
        jobs = [{"job_name": version, "scheme": "https",
                 "static_configs": [{"targets": [daemon.address]}],
                 "tls_config": {"ca_file": f"{site.directory}/ca.crt", "min_version": version,
                                "max_version": version}}
                for version in ("TLS12", "TLS13")]
        with Prometheus(config={"scrape_configs": jobs}) as prometheus:
            prometheus.query_until("sum(up) == 2")


def test_probes_are_no_failed_tls_handshakes(site):
    with site.serve(RECIPE) as daemon:
        socket.create_connection((daemon.host, daemon.port), timeout=60).close()
        health = run_cgmeter("health", *site.flags, f"--web.listen-address={daemon.address}",
                             "--timeout=50s")
        assert health.returncode == 0, health.stderr
        daemon.wait_for(lambda: not daemon.connections(), "the connections to close")
        assert not errors(daemon.scrape())


@pytest.mark.parametrize("version", VERSIONS)
def test_failed_tls_handshakes_are_counted_and_each_cause_is_logged_once(site, version):
    def speak(words):
        with socket.create_connection((daemon.host, daemon.port), timeout=60) as plain:
            plain.sendall(words)
            plain.recv(1)

    distrustful = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    distrustful.maximum_version = version
    failures = {
        "the client speaks plain HTTP": lambda: speak(b"GET /healthz HTTP/1.1\r\n\r\n"),
        "what the client sent is not TLS": lambda: speak(b"SSH-2.0-OpenSSH_9.2\r\n"),
        "no version, cipher suite or curve in common":
            lambda: handshake(daemon, client(site, version, curve="secp384r1")),
        "it ended after the client was sent our certificate":
            lambda: handshake(daemon, distrustful),
    }
    with site.serve({**RECIPE, "curve_preferences": ["X25519"]}) as daemon:
        for cause, fail in failures.items():
            for _ in range(2):
                with contextlib.suppress(ssl.SSLError, ConnectionError):
                    fail()
            daemon.wait_for(lambda: f"with 127.0.0.1 failed: {cause}" in daemon.log, cause)
        daemon.wait_for(lambda: not daemon.connections(), "the connections to close")
        assert errors(daemon.scrape()) == {"tls_handshake": 2 * len(failures)}
        assert not repeated_complaints(daemon.log)


def test_a_refused_tls_certificate_is_counted_and_its_fault_is_logged(site):
    faults = {"stranger": "its issuer is not in client_ca_file",
              "expired": "it or its issuer has expired",
              "server": "its extendedKeyUsage lacks clientAuth",
              "colleague": "none of its alternative names is in client_allowed_sans"}
    with site.serve({**MUTUAL, "client_allowed_sans": ["prometheus"]}) as daemon:
        for name in faults:
            assert site.status(daemon, name) == 403
        scrape = Scrape(fetch(daemon.url + "/metrics", tls=site.client("client")).body)
        assert errors(scrape) == {"tls_certificate": len(faults)}
        for fault in faults.values():
            assert f"refused the certificate of 127.0.0.1: {fault}" in daemon.log
