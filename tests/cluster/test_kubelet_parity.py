"""Our series against those of the cAdvisor inside the kubelet, for the same pods.

docs/reference/cadvisor.md lists every difference that this file allows.
"""

import math
import os
import re
import time
from pathlib import Path

import pytest

import kube_prometheus_stack as stack
from deployed import (PARANOID, PERF, BusyPod, job_of_pod_monitor, prometheus_for, rolled_out,
                      scrape_until)
from harness import Daemon, hierarchies, output_of, wait_until
from harness.disks import new_loop_device
from harness.limits import count_io_on
from kubernetes_node import BUSYBOX_IMAGE, NODE_ADDRESS, PAUSE_IMAGE

NAMESPACE = "parity"
ANY = re.compile(".+")
NOT_SERVED = {"container_cpu_load_average_10s", "container_cpu_load_d_average_10s",
              "machine_nvm_capacity", "machine_nvm_avg_power_budget_watts"}
CLOCKS = {"container_last_seen", "container_start_time_seconds"}  # 1% would be half a year
SPACE = {f"container_fs_{name}"
         for name in ("usage_bytes", "limit_bytes", "inodes_total", "inodes_free")}
# The families that /proc/diskstats gives the root, with the kubelet's unit in ours: it takes
# milliseconds for nanoseconds.
DISKSTATS = {f"container_fs_{name}": 1e6 if "seconds" in name else 1 for name in (
    "reads_total", "reads_merged_total", "sector_reads_total", "read_seconds_total",
    "writes_total", "writes_merged_total", "sector_writes_total", "write_seconds_total",
    "io_current", "io_time_seconds_total", "io_time_weighted_seconds_total")}
REQUESTS = {"container_fs_reads_total", "container_fs_writes_total"}
KUBELET_READS_DISKSTATS_OF = re.compile(r"/dev/((s|v|xv)d[a-z]+\d*|dm-\d+|mapper/.+)")

# Uses CPU, memory, disk and network, then rests.
WORK = f"""
dd if=/dev/urandom of=/data/$HOSTNAME$0 bs=1M count=8 conv=fsync
dd if=/data/$HOSTNAME$0 of=/dev/null bs=1M iflag=direct
ping -c1 -s50000 {NODE_ADDRESS}
touch /data/$HOSTNAME$0.done
exec sleep 86400
"""


def worker(name, **resources):
    return {"name": name, "image": BUSYBOX_IMAGE, "command": ["sh", "-ec", WORK, name],
            "resources": resources, "volumeMounts": [{"name": "data", "mountPath": "/data"}]}


def pod(name, data, *containers, **spec):
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": name, "namespace": NAMESPACE, "labels": {"app": name}},
            "spec": {"containers": containers, "terminationGracePeriodSeconds": 0,
                     "volumes": [{"name": "data", "hostPath": {"path": str(data)}}], **spec}}


@pytest.fixture(scope="module")
def data(cluster, tmp_path_factory):
    """A directory for the pods' files: on a loop device of its own, where there are any."""
    directory = tmp_path_factory.mktemp("data")
    disk = directory.with_suffix(".img")
    output_of("mkfs.ext2", "-q", disk, "96M")
    with new_loop_device(disk) as device:
        if not device:
            yield directory
            return
        output_of("mount", device, directory)
        count_io_on(cluster.cgroups, device)
        yield directory
        output_of("umount", "--lazy", directory)


@pytest.fixture(scope="module")
def pods(cluster, data):
    """One pod of each QoS class and one on the host's network, by name, once they rest."""
    cluster.create_namespace(NAMESPACE)
    cluster.apply(
        pod("guaranteed", data, worker("app", limits={"cpu": "100m", "memory": "64Mi"})),
        pod("burstable", data, worker("app", requests={"cpu": "50m", "memory": "16Mi"}),
            worker("sidecar", limits={"memory": "32Mi"})),
        pod("besteffort", data, worker("app")),
        pod("host-network", data, {"name": "app", "image": BUSYBOX_IMAGE}, hostNetwork=True))
    running = cluster.wait_for_pods(NAMESPACE, 4)
    wait_until(lambda: len(list(data.glob("*.done"))) == 4, "the workloads to rest", timeout=120)
    yield {item["metadata"]["name"]: item for item in running}
    cluster.kubectl("delete", "pods", "--all", f"--namespace={NAMESPACE}")


@pytest.fixture(scope="module")
def daemon(cluster, pods):
    """With the kubelet's choice of families."""
    with Daemon("--enable_metrics=cpu,memory,cpuLoad,disk,diskIO,network,process,oom_event,"
                "pressure") as running:
        yield running


def shares_by_way_of_weight(shares):
    """What the kubelet reports on v2 for a container's shares. It inverts the linear formula,
    whether the runtime has used that one or the curve."""
    log = math.log2(shares)
    weights = (1 + (shares - 2) * 9999 // 262142, math.ceil(10 ** ((log - 1) * (log + 126) / 612)))
    return {2 + (weight - 1) * 262142 // 9999 for weight in weights}


def explained(family, labels, ours, theirs):
    """Whether a difference is a documented one. A value is None where there is no series."""
    family = family.removeprefix("container_")
    on_v2 = all(hierarchy.version == 2 for hierarchy in hierarchies())
    is_container = "name" in labels
    is_root = labels.get("id") == "/"
    if is_root and family.startswith("fs_"):  # a filesystem with no fixed number of inodes
        return family.startswith("fs_inodes_") and theirs == 0 and ours is None
    if not is_container and family in ("processes", "file_descriptors", "sockets"):
        return ours is None and (is_root or theirs == 0)  # the node has a PID namespace of its own
    if on_v2 and is_container and family == "spec_cpu_shares" and ours and theirs:
        return theirs in shares_by_way_of_weight(int(ours))
    if is_container and labels.get("interface") == "cni0":  # of a pod on the host's network
        return ours is None
    if theirs == 0 and ours is None:  # unknown to both
        return (family.startswith(("pressure_", "memory_swap", "spec_memory_swap"))
                or family == "tasks_state" or is_root)
    if theirs == 0:  # unknown to the kubelet
        return (family == "tasks_state"
                or not on_v2 and family.startswith("pressure_")
                or not on_v2 and not is_container and labels.get("scope") == "hierarchy"
                or on_v2 and family in ("memory_kernel_usage", "memory_failcnt"))
    if theirs is None and is_container and f"container_{family}" in SPACE:
        return True  # test_disk_usage.py compares these with its summary
    return theirs is None and ours == 0 and family == "cpu_usage_seconds_total"


def shared_labels(sample):
    """The kubelet leaves out the runtime's labels, and the names of loop devices."""
    return frozenset((key, value) for key, value in sample.labels.items()
                     if not key.startswith("container_label_") and "/dev/loop" not in value)


def series_of(scrape, family, keep):
    return {shared_labels(s): s.value for s in scrape.select(family) if keep(s)}


def differences(ours, theirs, keep, compare_values=True):
    """One line for each series that only one side has, or whose values are over 1% apart."""
    lines = []
    for family in sorted(set(theirs.families) - NOT_SERVED):
        mine, reference = series_of(ours, family, keep), series_of(theirs, family, keep)
        for labels in mine.keys() | reference.keys():
            a, b = mine.get(labels), reference.get(labels)
            if a is not None and b is not None:
                slack = {"abs_tol": 30} if family in CLOCKS else {"rel_tol": 0.01}
                if not compare_values or math.isclose(a, b, **slack):
                    continue
            if not explained(family, dict(labels), a, b):
                lines.append(f"{family}{sorted(labels)}: ours {a}, the kubelet's {b}")
    return lines


def assert_agreement(cluster, daemon, keep, **options):
    """The kubelet's samples lag, so this waits for them to catch up."""
    latest = []

    def agree():
        theirs = cluster.kubelet_scrape()
        latest[:] = differences(daemon.scrape(), theirs, keep, **options)
        return not latest and any(keep(sample) for sample in theirs.samples)

    try:
        wait_until(agree, "agreement with the kubelet", timeout=90, interval=2)
    except TimeoutError:
        raise AssertionError("\n".join(latest) or "the kubelet has no such series") from None


def is_roots_space(sample):
    return sample.labels.get("id") == "/" and sample.name in SPACE


def is_roots_io(sample):
    return (sample.labels.get("id") == "/" and sample.name not in SPACE
            and sample.name.startswith(("container_fs_", "container_blkio_")))


def device_under(directory):
    """None unless the directory is a mount point."""
    if not directory.is_mount():
        return None
    return output_of("findmnt", "--noheadings", "--output=SOURCE", directory)


def io_differences(before, theirs, after, late_device):
    """One line for each of the root's I/O series that only one side has, or whose value at the
    kubelet is not between ours of before and after. `late_device` was mounted after its start."""
    on_v1 = any(h.version == 1 and "blkio" in h.controllers for h in hierarchies())
    ours = {}  # a list each, as loop devices' series collide at the kubelet
    for sample in filter(is_roots_io, after.samples):
        ours.setdefault((sample.name, shared_labels(sample)), []).append(sample)

    def agrees(mine, reference):
        if mine.name == "container_fs_io_current":  # of one instant
            return True
        if on_v1 and mine.name in REQUESTS and mine.labels["device"] == late_device:
            return True  # knowing no filesystem there, it counts as blkio does: before merging
        if (mine.name in DISKSTATS and reference.value == 0 and "device" in reference.labels
                and not KUBELET_READS_DISKSTATS_OF.fullmatch(reference.labels["device"])):
            return True
        value = round(reference.value * DISKSTATS.get(mine.name, 1), 3)
        return before.total(mine.name, **mine.labels) <= value <= mine.value

    lines = []
    for sample in filter(is_roots_io, theirs.samples):
        mine = ours.pop((sample.name, shared_labels(sample)), [])
        device = sample.labels.get("device")
        has_no_disk = device and not Path(device).is_block_device()
        if not mine and sample.name in DISKSTATS and sample.value == 0 and has_no_disk:
            continue  # it has zeros for a tmpfs
        if not any(agrees(candidate, sample) for candidate in mine):
            earlier = [before.total(candidate.name, **candidate.labels) for candidate in mine]
            lines.append(f"the kubelet's {sample}: ours went from {earlier} to {mine}")
    return lines + [f"only ours: {sample}" for samples in ours.values() for sample in samples
                    if not (sample.name in DISKSTATS and sample.labels["device"] == late_device)]


def test_pods_and_containers_have_the_kubelets_labels_and_values(cluster, daemon):
    assert_agreement(cluster, daemon, lambda s: s.labels.get("namespace") == NAMESPACE)
    scrape = daemon.scrape()
    for family in ("cpu_usage_seconds_total", "cpu_cfs_periods_total", "spec_cpu_quota",
                   "memory_working_set_bytes", "spec_memory_limit_bytes", "processes"):
        assert scrape.value(f"container_{family}", namespace=NAMESPACE, pod="guaranteed",
                            container="app") > 0, "agreement on zeros shows nothing"


def test_disk_io_is_the_containers_own(daemon, data):
    """The test above compares these with the kubelet's, if there are any."""
    if not data.is_mount():
        pytest.skip("needs a loop device")
    scrape = daemon.scrape()
    for family in ("container_fs_reads_bytes_total", "container_fs_writes_bytes_total"):
        moved = scrape.value(family, namespace=NAMESPACE, pod="burstable", container="sidecar",
                             device=re.compile("/dev/loop.*"))
        assert 8 << 20 <= moved < 9 << 20


def test_the_levels_above_pods_have_the_kubelets_labels(cluster, daemon):
    """Their values never rest: they include other tests' pods, or the whole machine."""
    top = f"{cluster.cgroups.id}/kubepods"
    levels = {"/", top, f"{top}/burstable", f"{top}/besteffort"}
    assert_agreement(
        cluster, daemon, compare_values=False,
        keep=lambda s: s.labels.get("id") in levels and not (is_roots_space(s) or is_roots_io(s)))


def test_the_roots_filesystems_have_the_kubelets_space(cluster, daemon, data):
    """The kubelet knows only the mounts of its start, and the pods' came later."""
    late = device_under(data)
    assert_agreement(cluster, daemon, lambda s: is_roots_space(s) and s.labels["device"] != late)
    if late:
        status = os.statvfs(data)
        assert daemon.scrape().value("container_fs_limit_bytes", id="/", device=late) == (
            status.f_blocks * status.f_frsize)


def test_the_roots_io_is_the_kubelets(cluster, daemon, data):
    """These counters never rest, so a fresh sample of the kubelet's is put between two of ours."""
    before = daemon.scrape()
    began_ms = time.time() * 1000

    def fresh_scrape():
        scrape = cluster.kubelet_scrape()
        times = [sample.timestamp_ms for sample in filter(is_roots_io, scrape.samples)]
        return scrape if times and min(times) > began_ms else None

    theirs = wait_until(fresh_scrape, "a new sample of the root", timeout=90, interval=1)
    assert io_differences(before, theirs, daemon.scrape(), device_under(data)) == []


def test_the_machine_has_the_kubelets_labels_and_values(cluster, daemon):
    assert_agreement(cluster, daemon, lambda s: s.name.startswith("machine_"))


def test_sums_over_containers_count_nothing_twice(daemon, pods):
    scrape = daemon.scrape()
    family = "container_cpu_usage_seconds_total"
    containers = scrape.select(family, namespace=NAMESPACE, container=ANY)
    assert sorted((s.labels["pod"], s.labels["container"]) for s in containers) == sorted(
        (name, container["name"]) for name, item in pods.items()
        for container in item["spec"]["containers"])
    for name in pods:
        selector = {"namespace": NAMESPACE, "pod": name}
        whole = scrape.value(family, image="", **selector)
        pause = scrape.value(family, image=PAUSE_IMAGE, container="", **selector)
        assert scrape.total(family, container=ANY, **selector) + pause == pytest.approx(whole, 0.01)


def test_a_pods_network_is_reported_once(daemon, pods):
    samples = daemon.scrape().select("container_network_transmit_bytes_total",
                                     namespace=NAMESPACE, interface="eth0")
    assert sorted(s.labels["pod"] for s in samples) == sorted(pods)
    sent = {s.labels["pod"]: s.value for s in samples}
    assert [sent[name] // 50000 for name in ("guaranteed", "burstable", "besteffort")] == [1, 2, 1]


def test_runtime_labels_are_cadvisors(daemon, pods):
    scrape = daemon.scrape()
    selector = {"namespace": NAMESPACE, "pod": "guaranteed"}
    assert scrape.one("container_last_seen", container="app", **selector).matches({
        "container_label_io_kubernetes_container_name": "app",
        "container_label_io_kubernetes_pod_name": "guaranteed",
        "container_label_io_kubernetes_pod_namespace": NAMESPACE,
        "container_label_io_kubernetes_pod_uid": pods["guaranteed"]["metadata"]["uid"]})
    pause = scrape.one("container_last_seen", image=PAUSE_IMAGE, **selector)
    assert pause.labels["container_label_io_cri_containerd_kind"] == "sandbox"
    assert "container_label_app" not in pause.labels


def test_kube_prometheus_stacks_queries_agree_before_and_after_the_swap(cluster, pods, data, chart):
    values = {"replaceCadvisor": True, "sysAdmin": PARANOID > 2,
              "extraArgs": [f"{cluster.cgroups.include_flag}|/"]}
    monitor = chart.render(podMonitor={"enabled": True, "asKubelet": True}, **values)["PodMonitor"]
    at_rest = stack.queries_at_rest(NAMESPACE)
    if data.is_mount():
        at_rest += stack.disk_queries(NAMESPACE)
    tolerances = {**dict.fromkeys(at_rest, 0.01),
                  **dict.fromkeys(stack.queries_under_load("loaded"), 0.1)}

    def result(prometheus, query):
        return {frozenset(row.labels.items()): row.value for row in prometheus.query(query)}

    def agrees(query):
        theirs = result(before, query)
        return theirs and result(after, query) == pytest.approx(theirs, rel=tolerances[query])

    def all_have_agreed():
        pending[:] = [query for query in pending if not agrees(query)]
        return not pending

    with (prometheus_for(cluster, stack.cadvisor_job()) as before,
          prometheus_for(cluster, job_of_pod_monitor(monitor)) as after):
        BusyPod(cluster, "loaded")
        chart.apply(cluster, **values)
        exporter = rolled_out(cluster)
        pending = list(tolerances)
        try:
            wait_until(all_have_agreed, "the kubelet's samples to catch up", 180, interval=2)
        except TimeoutError:
            pytest.fail("\n".join(f"{query}\nbefore: {before.query(query)}\n"
                                  f"after: {after.query(query)}" for query in pending))
        finally:
            cluster.kubectl("delete", "pod/busy", "--namespace=loaded", "--wait=false")

        scrape_until(exporter, lambda s: s.select("container_network_receive_bytes_total",
                                                  pod="host-network", interface="cni0"), "cni0")
        assert not after.query('{interface="cni0"} or {job="kubelet", id!="", pod=""}')
        assert [row.labels["job"] for row in after.query("up")] == ["cgmeter"]
        assert after.query(f'{PERF}{{job="cgmeter", metrics_path="", id="/"}}')
        ours, theirs = ({row.name for row in server.query(f'{{job="{job}"}}')}
                        for server, job in ((after, "cgmeter"), (before, "kubelet")))
        assert {name for name in ours & theirs if not name.startswith("scrape_")} == {"up"}


def test_a_new_pod_is_never_served_without_its_names(cluster, daemon, tmp_path):
    seen = set()

    def note_labels(scrape):
        seen.update((s.labels["id"], s.labels.get("pod"), s.labels.get("image"))
                    for s in scrape.samples if "id" in s.labels)
        return scrape.select("container_start_time_seconds", pod="new", container="app")

    cluster.apply(pod("new", tmp_path, {"name": "app", "image": BUSYBOX_IMAGE}))
    daemon.scrape_until(note_labels, "the new pod", timeout=120)
    uid = cluster.get("pod", "new", f"--namespace={NAMESPACE}")["metadata"]["uid"]
    inside = [(name, image) for cgroup, name, image in seen if f"pod{uid}/" in cgroup]
    assert sorted(inside, key=str) == [("new", BUSYBOX_IMAGE), ("new", PAUSE_IMAGE)]
