"""--web.config.file: TLS, client certificates and basic auth."""

import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Daemon, Prometheus, Scrape, fetch, output_of, require_program, run_cgmeter
from harness.manual import code_block
from harness.plain_host import PlainHost, cgroup_ids
from web_site import HASH, MUTUAL, OTHER_HASH, RECIPE, SERVER, SLOW_HASH, basic, handshake


def test_prometheus_scrapes_over_mutual_tls_with_a_password(site):
    with site.serve(MUTUAL, {"prometheus": HASH}) as daemon:
        def job(name, certificate, password):
            return {"job_name": name, "scheme": "https",
                    "static_configs": [{"targets": [daemon.address]}],
                    "basic_auth": {"username": "prometheus", "password": password},
                    "tls_config": {"ca_file": f"{site.directory}/ca.crt",
                                   "cert_file": f"{site.directory}/{certificate}.crt",
                                   "key_file": f"{site.directory}/{certificate}.key"}}

        jobs = [job("right", "client", "secret"), job("password", "client", "wrong"),
                job("certificate", "stranger", "secret")]
        with Prometheus(config={"scrape_configs": jobs}) as prometheus:
            prometheus.query_until('container_last_seen{job="right",id="/"}')
            prometheus.query_until("count(up) == 3")
            assert not prometheus.query('max_over_time(up{job!="right"}[5m]) > 0')


def test_the_documented_example_works(tmp_path):
    require_program("htpasswd")
    require_program("curl")

    def run(commands, typed):  # without a terminal, they take the password from the standard input
        return output_of("setsid", "--wait", "env", f"--chdir={tmp_path}", "no_proxy=localhost",
                         "sh", "-ec", commands, stdin=typed)

    hashed = run(code_block("docs/tls.md", "openssl"), "secret\nsecret\n").partition(":")[2]
    (tmp_path / "web.yml").write_text(
        code_block("docs/tls.md", "tls_server_config").replace("$2y$10$...", hashed))
    serve, ask = code_block("docs/tls.md", "cgmeter").splitlines()
    with Daemon(*PlainHost(tmp_path / "host").flags, *serve.split()[1:], ready_path=None,
                prefix=["env", f"--chdir={tmp_path}"]) as daemon:
        body = run(ask.replace("8080", str(daemon.port)), "secret\n")
    assert cgroup_ids(Scrape(body + "\n")) == {"/"}


def test_a_tls_port_serves_nothing_in_the_clear(site):
    with site.serve(SERVER) as daemon:
        assert cgroup_ids(daemon.scrape()) == {"/"}
        with pytest.raises(OSError):
            fetch(f"http://{daemon.address}/metrics")


def test_certificates_can_stand_in_the_file(site):
    with site.serve({"cert": (site.directory / "server.crt").read_text(),
                     "key": (site.directory / "server.key").read_text()}) as daemon:
        assert handshake(daemon, site.client()) == ("server", "TLSv1.3")


def test_the_versions_of_tls_can_be_bounded(site):
    old = site.client()
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    with site.serve({**SERVER, "max_version": "TLS12"}) as daemon:
        assert handshake(daemon, site.client())[1] == "TLSv1.2"
    with site.serve({**SERVER, "min_version": "TLS13"}) as daemon, pytest.raises(OSError):
        handshake(daemon, old)


@pytest.mark.parametrize("tls, admitted", [
    (MUTUAL, {"client", "colleague"}),
    ({**MUTUAL, "max_version": "TLS12"}, {"client", "colleague"}),
    ({**MUTUAL, "client_allowed_sans": ["prometheus"]}, {"client"}),
    ({**MUTUAL, "client_allowed_sans": ["10.0.0.7", "grafana.example"]}, {"client"}),
    ({**MUTUAL, "client_allowed_sans": []}, set()),
    ({**MUTUAL, "client_auth_type": "VerifyClientCertIfGiven"}, {None, "client", "colleague"}),
    ({**MUTUAL, "client_auth_type": "VerifyClientCertIfGiven", "client_allowed_sans": ["grafana"]},
     {"colleague"}),
    ({**SERVER, "client_auth_type": "RequestClientCert", "client_allowed_sans": ["prometheus"]},
     {"client", "stranger"}),
    ({**SERVER, "client_auth_type": "RequireAnyClientCert"},
     {"client", "colleague", "stranger", "server", "expired"}),
])
def test_which_client_certificates_are_admitted(site, tls, admitted):
    with site.serve(tls) as daemon:
        for name in (None, "client", "colleague", "stranger", "server", "expired"):
            assert site.status(daemon, name) == (200 if name in admitted else 403), name


@pytest.mark.parametrize("name, certificate, status", [
    ("ann@example.org", "recipe", 200), ("spiffe://a/b", "recipe", 200), ("1.2.3", "edwards", 403)])
def test_allowed_names_are_of_the_kinds_that_the_toolkit_reads(site, name, certificate, status):
    with site.serve({**MUTUAL, "client_allowed_sans": [name]}) as daemon:
        assert site.status(daemon, certificate) == status


@pytest.mark.parametrize("tls, users, refusal", [(MUTUAL, None, 403), (None, {"a": HASH}, 401)])
def test_everything_but_the_probes_is_protected(site, tls, users, refusal):
    with site.serve(tls, users) as daemon:
        for path in ("/", "/metrics", "/metrics?x=/healthz", "/healthz/../metrics", "//metrics",
                     "/%6detrics", "/healthz/", "/missing"):
            for method in ("GET", "HEAD"):
                response = daemon.get(path, method=method)
                assert response.status == refusal and b"container_" not in response.body, path
        assert daemon.get("/healthz").status == daemon.get("/readyz").status == 200


def test_only_the_right_password_of_the_right_user_passes(site):
    with site.serve(users={"ann": HASH, "bob": OTHER_HASH}) as daemon:
        for _ in range(2):  # the second time, from the remembered verdicts
            for right in ("ann:secret", "bob:other"):
                assert daemon.get("/metrics", basic(right)).status == 200
            wrong = [basic(text) for text in ("ann:other", "bob:secret", "eve:secret", "ann:", ":",
                                              "ann", "ann:secret\0x", "Ann:secret", f"ann:{HASH}",
                                              "ann:" + "x" * 9000)]
            wrong += [{"Authorization": text} for text in ("Basic", "Basic !!", "Bearer secret")]
            for headers in wrong:
                response = daemon.get("/metrics", headers)
                assert response.status == 401, headers
                assert response.headers["WWW-Authenticate"].startswith("Basic")
        assert "secret" not in daemon.log


def test_a_password_is_hashed_once(site):
    with site.serve(users={"ann": SLOW_HASH}) as daemon:
        used = [Scrape(daemon.get("/metrics", basic("ann:secret")).body)
                .value("process_cpu_seconds_total") for _ in range(11)]
        assert used[-1] < 3 * used[0]  # the first is mostly its hash, and ten more would show


def test_guesses_do_not_keep_a_known_scraper_out(site):
    with ThreadPoolExecutor(40) as pool, site.serve(users={"ann": SLOW_HASH}) as daemon:
        assert daemon.get("/metrics", basic("ann:secret")).status == 200
        guesses = [pool.submit(daemon.get, "/metrics", basic(f"ann:{n}")) for n in range(40)]
        daemon.wait_for(lambda: any(g.done() and g.result().status == 429 for g in guesses),
                        "the queue of passwords to be full")
        assert daemon.get("/metrics", basic("ann:secret")).status == 200
        # The daemon is stopped here, with requests that still wait for their verdict.


def test_a_renewed_certificate_is_picked_up_once_both_halves_are_there(site):
    def renew(suffix):
        (site.directory / f"renewed.{suffix}").rename(site.directory / f"server.{suffix}")

    with site.serve(SERVER) as daemon:
        renew("crt")
        daemon.wait_for(lambda: daemon.get("/healthz") and "keeping the old" in daemon.log, "a log")
        started = daemon.scrape().value("container_last_seen", id="/")
        daemon.scrape_until(lambda s: s.value("container_last_seen", id="/") > started + 2,
                            "the files to be read again")
        assert handshake(daemon, site.client())[0] == "server"
        assert daemon.log.count("keeping the old") == 1
        renew("key")
        daemon.wait_for(lambda: handshake(daemon, site.client())[0] == "renewed", "the renewal")


def test_changed_users_and_authorities_are_picked_up(site):
    with site.serve(MUTUAL, {"ann": HASH}) as daemon:
        def status(certificate, credentials):
            return fetch(daemon.url + "/metrics", basic(credentials),
                         tls=site.client(certificate)).status

        assert status("client", "ann:secret") == 200
        site.write({**MUTUAL, "client_ca_file": "other-ca.crt"}, {"ann": OTHER_HASH})
        daemon.wait_for(lambda: status("stranger", "ann:other") == 200, "the new settings")
        assert status("stranger", "ann:secret") == 401
        assert status("client", "ann:other") == 403


@pytest.mark.parametrize("tls, users", [(None, None), (MUTUAL, None), (SERVER, {"ann": HASH})])
def test_a_file_that_is_cut_short_opens_nothing(site, tls, users):
    with site.serve(MUTUAL, {"ann": HASH}) as daemon:
        site.write(tls, users)
        daemon.wait_for(lambda: daemon.get("/healthz") and "needs a restart" in daemon.log, "a log")
        assert daemon.get("/metrics", basic("ann:secret")).status == 403
        assert site.status(daemon, "client") == 401


def test_a_certificate_that_was_demanded_does_not_become_optional(site):
    with site.serve({**SERVER, "client_auth_type": "RequireAnyClientCert"}) as daemon:
        site.write({**MUTUAL, "client_auth_type": "VerifyClientCertIfGiven"})
        daemon.wait_for(lambda: daemon.get("/healthz") and "needs a restart" in daemon.log, "a log")
        assert site.status(daemon, None) == 403


@pytest.mark.parametrize("tls, others", [
    ({"cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]}, {}),
    ({"curve_preferences": ["X25519"]}, {}),
    ({}, {"rate_limit": {"interval": "1s", "burst": 9}}),
])
def test_a_limit_is_not_lifted_while_it_runs(site, tls, others):
    with site.serve({**SERVER, **tls}, **others) as daemon:
        site.write(SERVER)
        daemon.wait_for(lambda: daemon.get("/healthz") and "needs a restart" in daemon.log, "a log")
        assert "took over" not in daemon.log


def test_the_rate_limit_counts_guesses_but_not_probes_or_refused_certificates(site):
    with site.serve(MUTUAL, {"ann": HASH}, rate_limit={"interval": "1000h", "burst": 3}) as daemon:
        def status(credentials):
            return fetch(daemon.url + "/metrics", basic(credentials),
                         tls=site.client("client")).status

        assert site.status(daemon, "stranger") == 403
        assert [status(f"ann:{word}") for word in ("secret", "guess", "secret", "secret", "guess")
                ] == [200, 401, 200, 429, 429]
        assert daemon.get("/healthz").status == daemon.get("/readyz").status == 200
        site.write(MUTUAL, {"ann": HASH}, rate_limit={"interval": "10ms", "burst": 3})
        daemon.wait_for(lambda: status("ann:secret") == 200, "the bucket to refill")


@pytest.mark.parametrize("limit, status", [
    ({"interval": 0, "burst": 0}, 200), ({"burst": 1}, 200), ({"interval": "1s"}, 429)])
def test_a_rate_limit_that_lacks_an_interval_or_a_burst(site, limit, status):
    with site.serve(rate_limit=limit) as daemon:
        assert [daemon.get("/metrics").status for _ in range(3)] == [status] * 3


def test_a_blank_header_is_not_sent_and_leaves_the_pages_own(site):
    blank = {"X-Frame-Options": "", "X-XSS-Protection": None, "Content-Security-Policy": " "}
    with site.serve(http_server_config={"headers": blank}) as daemon:
        assert not any(name in daemon.get("/metrics").headers for name in blank)
        assert "default-src" in daemon.get("/").headers["Content-Security-Policy"]


def test_an_odd_header_is_still_sent_and_is_warned_of_at_a_reload(site):
    with site.serve(http_server_config={"headers": {"X-Frame-Options": "deny"}}) as daemon:
        assert "would refuse" not in daemon.log
        site.write(http_server_config={"headers": {"X-Frame-Options": "never"}})
        daemon.wait_for(lambda: daemon.get("/").headers["X-Frame-Options"] == "never", "a reload")
        assert daemon.log.count("would refuse") == 1


@pytest.mark.parametrize("sections, level, remark", [
    ({"tls": RECIPE}, "WARN", "keyUsage lacks digitalSignature"),
    ({"tls": {"cert_file": "expired.crt", "key_file": "expired.key"}}, "WARN", "has expired"),
    ({"tls": {**SERVER, "cipher_suites": ["TLS_AES_128_GCM_SHA256"]}}, "WARN", "only TLS 1.3"),
    ({"tls": {**MUTUAL, "client_auth_type": "RequireClientCert"}}, "WARN", "does not verify"),
    ({"tls": {**SERVER, "client_auth_type": "VerifyClientCertIfGiven"}}, "WARN", "no client CA"),
    ({"tls": {**MUTUAL, "client_ca_file": "server.crt"}}, "WARN", "not fit to issue"),
    ({"tls": {**MUTUAL, "client_allowed_sans": []}}, "WARN", "every client is refused"),
    ({"tls": SERVER, "rate_limit": {"interval": "1s"}}, "WARN", "a burst of 0"),
    ({"tls": SERVER, "http_server_config": {"headers": {"X-Frame-Options": "never"}}}, "WARN",
     "'X-Frame-Options: never'"),
    ({"tls": SERVER, "http_server_config": {"headers": {"X-Content-Type-Options": "NoSniff"}}},
     "WARN", "'X-Content-Type-Options: NoSniff'"),
    ({"tls": SERVER, "http_server_config": {"http2": True}}, "note", "http2 has no effect"),
    ({"tls": SERVER, "http_server_config": {"http2": "yes"}}, "note", "http2 has no effect"),
])
def test_what_may_not_be_meant_starts_with_a_remark(site, sections, level, remark):
    site.write(**sections)
    output = run_cgmeter("check", *site.flags, "--no-collector.perf",
                         "--web.listen-address=127.0.0.1:0").stdout
    passed, remarked = (line for line in output.splitlines() if "web.yml" in line)
    assert passed.startswith("ok") and remarked.startswith(level) and remark in remarked
    with Daemon(*site.flags, ready_path=None) as daemon:
        line, = (line for line in daemon.log.splitlines() if "web.yml" in line)
        assert remark in line and (" warning " in line) == (level == "WARN")


def test_headers_are_added_to_every_response(site):
    with site.serve(http_server_config={"headers": {"X-Frame-Options": "deny"}}) as daemon:
        for path in ("/metrics", "/healthz", "/missing"):
            assert daemon.get(path).headers["X-Frame-Options"] == "deny"
        assert "neither TLS nor users" in daemon.log


@pytest.mark.parametrize("sections, cause", [
    ({"tls": {**SERVER, "cipher_suites": ["TLS_RSA_WITH_AES_128_CBC_SHA"]}}, "is not one of"),
    ({"tls": {**SERVER, "cipher_suites": "TLS_AES_128_GCM_SHA256"}}, "must be a list"),
    ({"tls": {**SERVER, "cipher_suites": ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"],
              "max_version": "TLS12"}}, "starts with TLS_ECDHE_ECDSA_WITH_"),
    ({"tls": {"cert_file": "edwards.crt", "key_file": "edwards.key", "min_version": "TLS10",
              "max_version": "TLS11"}}, "no client could finish a handshake"),
    ({"tls": {**SERVER, "curve_preferences": ["P256"]}}, "curve_preferences: 'P256' is not one of"),
    ({"tls": {**SERVER, "prefer_server_cipher_suites": "maybe"}}, "neither true nor false"),
    ({"rate_limit": {"interval": 5, "burst": 1}}, "interval: '5' is not a duration"),
    ({"rate_limit": {"interval": "1s", "burst": -1}}, "burst: '-1' is not a whole number"),
    ({"basic_auth_user": {"ann": HASH}}, "did you mean 'basic_auth_users'"),
    ({"http_server_config": {"headers": {"X-Frame-Options": "a\r\nb: c"}}}, "one line"),
    ({"users": {"ann": "secret"}}, "not a bcrypt hash"),
    ({"users": ["ann"]}, "must be a mapping"),
    ({"tls": {"cert_file": "server.crt"}}, "needs cert_file and key_file"),
    ({"tls": {**SERVER, "cert_file": "missing.crt"}}, "missing.crt: No such file"),
    ({"tls": {**SERVER, "key_file": "client.key"}}, "do not match"),
    ({"tls": {**SERVER, "client_ca_file": "ca.crt"}}, "would not be verified"),
    ({"tls": {**SERVER, "client_auth_type": "RequireAndVerifyClientCert"}}, "needs client_ca_file"),
    ({"tls": {**MUTUAL, "client_ca_file": "ca.key"}}, "holds no certificate"),
    ({"tls": {**MUTUAL, "client_auth_type": "Require"}}, "client_auth_type"),
    ({"tls": {**SERVER, "min_version": "TLS13", "max_version": "TLS12"}}, "above max_version"),
])
def test_what_is_wrong_or_not_safe_refuses_to_start(site, sections, cause):
    site.write(**sections)
    result = run_cgmeter(*site.flags, "--web.listen-address=127.0.0.1:0")
    assert result.returncode == 2 and cause in result.stderr and "web.yml" in result.stderr
    assert "secret" not in result.stderr
