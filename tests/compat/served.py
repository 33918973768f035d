"""Routes and series.

A series' fact has its family's type and all of its labels, so one that gains a label is a removal:
to Prometheus it is another series.
"""

import re

from harness.backends import require_backend
from harness.fixture_host import LAYOUTS, OPTIONAL_COLLECTORS, FixtureHost

from .site import CPU

# What is below /page/ is the page's own.
_ROUTES = ["/", "/healthz", "/metrics", "/readyz", "/api/v1.3/machine", "/api/v1.3/events",
           "/api/v1.3/containers", "/api/v1.3/subcontainers", "/api/v1.3/docker",
           "/api/v2.0/stats", "/api/v2.1/stats", "/api/v2.1/machinestats", "/api/v2.1/storage",
           "/api/v2.1/attributes", "/api/v2.1/version", "/api/v2.1/spec",
           "/metrics?collect[]=cpu", "/metrics?exclude[]=cpu"]
# Of these labels only the name is frozen. The others' values say what a series is.
_NAME_ONLY = re.compile(r"name|image|container|pod|namespace|container_(label|env)_.*"
                        r"|machine_id|system_uuid|boot_id|version|\w+Version")
# Not every filesystem that the fixtures may be on counts inodes. A container has the same families.
_OF_THE_REAL_FILESYSTEM = re.compile(r"container_fs_inodes_.*id=/}")
_SCHEDULER_FAMILIES = r"container_(cpu_wait|\w+_peak|cpu_load_average)_.*"
_PLACES = ["socket", "die", "node", "core", "cpu"]
_STAND_IN_EVENTS = "page-faults,cpu/config=0,name=hardware/,uncore_imc/config=0,name=uncore/"


def routes(site):
    facts = set()
    for flags, paths in [([], _ROUTES), (["--web.route-prefix=/prefix"], [
            "/healthz", "/readyz", "/prefix", *(f"/prefix{path}" for path in _ROUTES)])]:
        with site.daemon("--path.rootfs=host", *flags) as daemon:
            for path in paths:
                for method in ("GET", "HEAD"):
                    reply = daemon.get(path, method=method)
                    request = " ".join([*flags, method, path])
                    facts.add(f"{request}: {reply.status} {reply.headers.get_content_type()}")
                    if method == "GET" and path.endswith("z"):
                        facts.add(f"{request}: says {reply.text}")
            for coding in [] if flags else ["gzip", "zstd"]:
                reply = daemon.get("/metrics", {"Accept-Encoding": coding})
                facts.add(f"GET /metrics, accepting {coding}: {reply.headers['Content-Encoding']}")
    return facts


def short_id(cgroup):
    """Without the random name of a test's parent, and with long identifiers cut."""
    cgroup = re.sub(r"^/cgmeter-test-\w+", "", cgroup)
    return re.sub(r"(pod[0-9a-f]{4}|[0-9a-f]{4})[-0-9a-f]{32,}", r"\1", cgroup)


def series_of(scrape, families=".*", name_only=()):
    def label(key, value):
        if _NAME_ONLY.fullmatch(key) or key in name_only:
            return key
        return f"{key}={short_id(value) if key == 'id' else value}"

    for family in scrape.families.values():
        for sample in family.samples if re.fullmatch(families, family.name) else []:
            labels = ",".join(label(*pair) for pair in sorted(sample.labels.items()))
            yield f"{sample.name}{{{labels}}} {family.type}"


def perf_series_of(scrape):
    return series_of(scrape, "(container|cgmeter)_perf_.*", name_only=_PLACES)


def _settled(daemon, layout):
    """Space is measured on other threads. If it never comes, the comparison names what is lost."""
    def has_space(scrape):
        size = "container_fs_limit_bytes"
        return (len(scrape.select(size, id="/")) >= 2
                and (layout != "crio" or scrape.select(size, container="app")))

    try:
        return daemon.scrape_until(has_space, "space figures", timeout=30)
    except TimeoutError:
        return daemon.scrape()


def series(site):
    """Those of each fixture host with every collector and label, and of one with the defaults."""
    everything = [*OPTIONAL_COLLECTORS, "--runtime.all-labels"]
    scenes = {layout: (layout, everything) for layout in LAYOUTS}
    scenes["v1"] = ("v1", [*everything, "--collector.percpu"])
    scenes["defaults"] = ("v2", [])
    facts = set()
    for scene, (layout, flags) in scenes.items():
        host = FixtureHost(site.root / "scenes" / scene, layout)
        host.write({f"sys/devices/system/cpu/cpu{cpu}/topology/{level}_id": "0\n"  # as on s390
                    for cpu in (0, 2, 3) for level in ("book", "drawer")})
        with host.daemon(*flags) as daemon:
            facts.update(f"{scene}: {line}" for line in series_of(_settled(daemon, layout))
                         if not _OF_THE_REAL_FILESYSTEM.match(line))
    host = FixtureHost(site.root / "scenes/garbled", "v2")
    host.write_cgroup("", {"cpu.stat": "usage_usec many\n"})
    with host.daemon() as daemon:
        facts.update(f"garbled: {line}" for line in series_of(daemon.scrape(), "cgmeter_errors_.*"))
    return facts


def counted_scrape(daemon, container):
    """A scrape whose interval has had work in it, which the groups' formulas need."""
    daemon.scrape()
    container.run("taskset", "--cpu-list", CPU, "sleep", "0.01")
    return daemon.scrape()


def _perf_series(site, backend, levels):
    facts = set()
    choice = require_backend(backend)
    with site.real_cgroups() as (container, flags):
        for level in levels:
            with site.daemon(*flags, choice, f"--perf.aggregate={level}", "--perf.groups=scheduler",
                             f"--perf.events={_STAND_IN_EVENTS}") as daemon:
                scrape = counted_scrape(daemon, container)
            facts.update(f"{level}: {line}" for line in perf_series_of(scrape))
    return facts


def perf_series(site):
    return _perf_series(site, "cgroup", ["total", *_PLACES])


def _scheduler_series(site):
    """Without those that depend on who else happens to run."""
    with site.real_cgroups() as (container, flags):
        with site.daemon(*flags, "--no-collector.perf", "--collector.latency",
                         "--contention.load-average", "--contention.neighbors=0") as daemon:
            scrape = counted_scrape(daemon, container)
    return {f"scheduler: {line}" for line in series_of(scrape, _SCHEDULER_FAMILIES)
            if "cause=unknown" not in line}


def bpf_series(site):
    return _perf_series(site, "bpf", ["total", "cpu"]) | _scheduler_series(site)
