"""The files that a release's users stored. A fact is an effect that one of them is seen to have."""

import base64
import json
import re
import shlex
import ssl

from harness import Cgroup, Scrape, fetch
from harness.plain_host import cgroup_ids

from .deployed import rules_in
from .served import counted_scrape, perf_series_of, short_id
from .settings import as_flag

_HEADERS = ["Content-Security-Policy", "Strict-Transport-Security", "X-Content-Type-Options",
            "X-Frame-Options", "X-XSS-Protection"]
_GROUP = ["--perf.groups-dir=groups", "--perf.groups=stored"]


def _flags_of(document, prefix="--"):
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _flags_of(value, f"{prefix}{key}.")
        elif key != "version":
            yield as_flag(prefix + key, value)


def _ways_to_start(site, folder):
    """Yields names and flags: for each config file, for the same as flags, and for each .args."""
    for path in sorted((site.root / folder).iterdir()):
        name = f"{folder}/{path.name}"
        if path.suffix == ".args":
            yield name, shlex.split(path.read_text())
        else:
            yield name, [f"--config.file={name}"]
            document = json.loads(re.sub(r"^(//|/\*).*", "", path.read_text(), flags=re.MULTILINE))
            yield f"{name} as flags", list(_flags_of(document))


def _config_effects(daemon, collectors):
    path = next(path for path in ("/stored/numbers", "/stored/metrics", "/numbers", "/metrics")
                if daemon.get(path, method="HEAD").status == 200)
    reply = daemon.get(path)
    scrape = Scrape(reply.body)
    yield f"serves at {path}"
    listeners = [row[1] for row in daemon.tcp_sockets() if row[3] == "0A"]
    yield f"listens on 127.0.0.1: {any(address.startswith('0100007F') for address in listeners)}"
    if "X-Frame-Options" in reply.headers:
        yield f"sends X-Frame-Options: {reply.headers['X-Frame-Options']}"
    yield f"logs {'JSON' if daemon.log.startswith('{') else 'text'}"
    daemon.get(path)
    yield f"logs at the debug level: {'debug' in daemon.log}"
    running = {sample.labels["collector"] for sample in scrape.select("cgmeter_collector_success")}
    for collector in collectors:
        yield f"collector {collector} is {'on' if collector in running else 'off'}"
    cgroups = {short_id(sample.labels["id"]) for sample in scrape.samples if "id" in sample.labels}
    yield f"has just the cgroups {' '.join(sorted(cgroups))}"
    for family in ("container_last_seen", "machine_cpu_cores", "cadvisor_version_info"):
        for sample in scrape.select(family):
            labels = [f"{key}={short_id(value)}" for key, value in sorted(sample.labels.items())
                      if key != "cadvisorVersion"]
            yield f"has {family}{{{','.join(labels)}}}"


def stored_config(site):
    facts = set()
    collectors = re.findall(r"^  --collector\.(\w+)", site.run("--help").stdout, re.MULTILINE)
    for name, flags in _ways_to_start(site, "config"):
        with site.daemon(*flags, listen=None) as daemon:
            facts.update(f"{name}: {effect}" for effect in _config_effects(daemon, collectors))
    for rule, name in rules_in(site.run("rules", *_GROUP).stdout):
        events = sorted(set(re.findall(r'event="(.*?)"', rule["expr"])))
        facts.add(f"groups/stored.json: gives the rule {name}, of {' and '.join(events)}")
    return facts


def _perf_effects(scrape):
    yield from (f"has {line}" for line in perf_series_of(scrape))
    events = {sample.labels["event"] for sample in scrape.select("container_perf_events_total")}
    yield f"counts just these: {' '.join(sorted(events)) or 'none'}"
    yield f"lacks descriptors: {scrape.value('cgmeter_cgroups_skipped', reason='descriptors') > 0}"
    yield f"keeps files open: {scrape.value('cgmeter_kept_files') > 0}"
    for sample in scrape.select("container_perf_group_metric"):
        yield f"{sample.labels['metric']} is {sample.value:g}"


def _lingers(daemon, container):
    job = Cgroup(container.id.rpartition("/")[0]).child("job")
    daemon.scrape_until(lambda scrape: job.id in cgroup_ids(scrape), "the job")
    job.remove()
    daemon.scrape_until(lambda scrape: job.id not in cgroup_ids(scrape), "the job's end")
    return bool(daemon.scrape().select("container_perf_events_total", id=job.id))


def stored_perf(site):
    facts = set()
    with site.real_cgroups() as (container, host_flags):
        for name, flags in _ways_to_start(site, "perf-config"):
            with site.daemon(*host_flags, *flags) as daemon:
                scrape = counted_scrape(daemon, container)
                facts.add(f"{name}: keeps a removed cgroup's counts: {_lingers(daemon, container)}")
            facts.update(f"{name}: {effect}" for effect in _perf_effects(scrape))
        listing = site.run("events", "--perf.groups-dir=groups", "--path.sysfs=other/sys", "stored")
        facts.add(f"groups/stored.json: is listed as {' '.join(listing.stdout.split())}")
        report = site.run("stat", *host_flags, *_GROUP, "-j", "--timeout=10")
        facts.update(f"groups/stored.json: stat has the unit {row['metric-unit']}"
                     for row in map(json.loads, report.stdout.splitlines())
                     if row["metric-value"] == 42)
    return facts


def _web_effects(web, daemon):
    def get(certificate="prometheus", password="secret", version=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(web / "ca.crt")
        if certificate:
            context.load_cert_chain(web / f"{certificate}.crt", web / f"{certificate}.key")
        if version:
            context.minimum_version = context.maximum_version = version
        credentials = base64.b64encode(f"prometheus:{password}".encode()).decode()
        return fetch(f"https://{daemon.address}/metrics", {"Authorization": f"Basic {credentials}"},
                     tls=context)

    def outcome(certificate="prometheus", **client):
        try:
            return get(certificate, **client).status
        except OSError:
            return "no answer"

    for certificate in ("prometheus", "colleague", "stranger", None):
        yield f"with the certificate of {certificate or 'nobody'}: {outcome(certificate)}"
    yield f"with a wrong password: {outcome(password='wrong')}"
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        yield f"with {version.name}: {outcome(version=version)}"
    headers = get().headers
    yield from (f"sends {name}: {headers[name]}" for name in _HEADERS if name in headers)


def stored_web(site):
    site.issue_certificates()
    facts = set()
    for path in sorted(site.root.glob("web/*-tls.yml")):
        name = f"web/{path.name}"
        flags = ["--path.rootfs=host", f"--web.config.file={name}"]
        with site.daemon(*flags, ready_path=None) as daemon:
            facts.update(f"{name}: {effect}" for effect in _web_effects(path.parent, daemon))
    return facts
