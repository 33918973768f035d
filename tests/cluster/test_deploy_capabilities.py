"""The trials behind docs/reference/deployment.md's capabilities, under RuntimeDefault seccomp."""

import copy

import pytest

from deployed import PARANOID, PERF, BusyPod, scrape_until
from deployments import Kustomize
from harness import hierarchies, wait_until
from harness.images import cgmeter_image

pytestmark = pytest.mark.skipif(PARANOID != 2, reason="the table is for perf_event_paranoid 2")

NAMESPACE = "trials"
TRIALS = {
    "none": ("cgroup", []),
    "perfmon": ("cgroup", ["PERFMON"]),
    "dac-override": ("cgroup", ["DAC_OVERRIDE"]),
    "bpf-with-perfmon": ("bpf", ["PERFMON"]),
    "bpf-with-bpf": ("bpf", ["BPF"]),
    "bpf-with-both": ("bpf", ["PERFMON", "BPF"]),
    "bpf-with-sys-admin": ("bpf", ["PERFMON", "BPF", "SYS_ADMIN"]),
}
needs_perf_on_v2 = pytest.mark.skipif(
    all(h.version == 1 for h in hierarchies())
    or any(h.version == 1 and "perf_event" in h.controllers for h in hierarchies()),
    reason="perf_event is not in a v2 hierarchy on this host")


@pytest.fixture(scope="module")
def busy(cluster):
    yield BusyPod(cluster, NAMESPACE)
    cluster.kubectl("delete", "pods", "--all", f"--namespace={NAMESPACE}", "--wait=false")


@pytest.fixture(scope="module")
def trials(cluster, busy, tmp_path_factory):
    """The DaemonSet's pod once for each trial, by name, when each is ready or has ended."""
    cluster.import_image(cgmeter_image()[0])
    objects = Kustomize(tmp_path_factory.mktemp("trials")).render(replaceCadvisor=True)
    needed = [objects["ConfigMap"], objects["ServiceAccount"]]
    for item in needed:
        item["metadata"]["namespace"] = NAMESPACE
    pods = []
    for name, (backend, capabilities) in TRIALS.items():
        spec = copy.deepcopy(objects["DaemonSet"]["spec"]["template"]["spec"])
        spec["restartPolicy"] = "Never"
        container = spec["containers"][0]
        del container["resources"]
        container["securityContext"]["capabilities"]["add"] = capabilities
        container["args"] += [f"--perf.backend={backend}", cluster.cgroups.include_flag]
        pods.append({"apiVersion": "v1", "kind": "Pod", "spec": spec,
                     "metadata": {"name": name, "namespace": NAMESPACE}})
    cluster.apply(*needed, *pods)

    def settled():
        found = {pod["metadata"]["name"]: pod
                 for pod in cluster.get("pods", f"--namespace={NAMESPACE}")["items"]
                 if any(state["ready"] or "terminated" in state["state"]
                        for state in pod["status"].get("containerStatuses", []))}
        return found if found.keys() >= TRIALS.keys() else None

    return wait_until(settled, "the trials to start", timeout=180, interval=1)


def named_scrape(pod, busy):
    return scrape_until(pod, lambda s: s.select("container_last_seen", **busy.names), "the pod")


@pytest.mark.parametrize("trial", [
    "perfmon", pytest.param("bpf-with-both", marks=needs_perf_on_v2),
    pytest.param("bpf-with-sys-admin", marks=needs_perf_on_v2)])
def test_these_are_enough_to_count(trials, busy, trial):
    scrape = scrape_until(trials[trial], lambda s: s.total(PERF, event="cpu-clock", **busy.names),
                          "counts")
    assert scrape.one("cgmeter_perf_backend_info").labels == {"backend": TRIALS[trial][0]}
    assert scrape.total("cgmeter_errors_total") == 0


def test_without_any_there_are_statistics_and_the_log_names_the_remedy(cluster, trials, busy):
    scrape = named_scrape(trials["none"], busy)
    assert not scrape.select(PERF)
    assert scrape.value("container_cpu_usage_seconds_total", **busy.names) > 0
    assert scrape.select("container_network_receive_bytes_total", namespace=NAMESPACE, pod="busy")
    assert "CAP_PERFMON" in cluster.kubectl("logs", "none", f"--namespace={NAMESPACE}")


@needs_perf_on_v2
@pytest.mark.parametrize("trial, lacking", [
    ("bpf-with-perfmon", "CAP_BPF"), ("bpf-with-bpf", "CAP_PERFMON")])
def test_the_bpf_backend_needs_both(cluster, trials, busy, trial, lacking):
    assert lacking in cluster.kubectl("logs", trial, f"--namespace={NAMESPACE}")
    if trials[trial]["status"]["containerStatuses"][0]["ready"]:
        assert not named_scrape(trials[trial], busy).select(PERF)


def test_another_users_descriptors_need_dac_override(trials, busy):
    family = "container_file_descriptors"
    assert not named_scrape(trials["perfmon"], busy).select(family, **busy.names)
    assert named_scrape(trials["dac-override"], busy).value(family, **busy.names) == 3
