"""Neighbours and limits on a disk."""

import math
import re
import time
from pathlib import Path

import pytest

from harness import output_of
from incident import Incident
from programs import fio, postgresql, random_reader, run_on, small_program

BLOCKED = "container_blocked_seconds_total"
BY_NEIGHBOR = "container_io_wait_by_neighbor_seconds_total"
FLOODS = {"wbps": ["--rw=write", "--bs=128k"], "rbps": ["--rw=randread", "--bs=4k"]}
WRITE_BACK = 'while dd if=/dev/zero of="$0" bs=1M count=32 conv=notrunc; do sync -f "$0"; done 2>&1'


def start_reader_and_logger(node, disk):
    """The logger is a bystander, which makes a fortieth of the requests that the disk can serve."""
    reader = random_reader(node.service("db"), disk)
    return reader, fio(node.service("logger"), disk.new_file("log", 1), "--rw=write", "--direct=1",
                       f"--rate_iops={math.ceil(reader.rate() / 40)}")


def start_flood(node, disk, kind):
    return fio(node.service("backup"), disk.new_file("copy", 32), "--ioengine=libaio",
               "--iodepth=16", "--direct=1", *FLOODS[kind], cpus="1")


def has_v2_io(node):
    return node.cgroups.file("io.max") is not None


@pytest.mark.parametrize("kind", FLOODS)
def test_a_neighbour_floods_the_disk(node, disk, kind):
    incident = Incident(node, start_reader_and_logger(node, disk)[0])
    hog = start_flood(node, disk, kind)
    verdict = incident.expect("io", "backup.service", "ContainerDiskNeighbor")
    assert re.search(r"Its \d+ requests took [\d.]+ ms each", verdict["evidence"][0])
    knob = {"wbps": "IOWriteBandwidthMax", "rbps": "IOReadBandwidthMax"}[kind]
    assert verdict["fix"].startswith(f"Limit the I/O of backup.service ({knob})")
    disk.limit(hog.cgroup, kind, int(hog.rate() / 40))
    incident.expect_relief()


def test_a_neighbour_delays_asynchronous_requests(node, disk):
    reader = fio(node.service("db"), disk.new_file("data", 16), "--ioengine=libaio", "--direct=1",
                 "--rw=randread")
    incident = Incident(node, reader)
    start_flood(node, disk, "wbps")
    incident.expect("io", "backup.service", is_recorded=False)  # no thread waits


def test_fsync_waits_behind_buffered_writes(node, disk):
    """`sync` leaves the writing to a kernel thread, whose requests on v1 are the root cgroup's."""
    incident = Incident(node, postgresql(node, disk))
    writer = node.service("import")
    run_on(1, writer, "sh", "-c", WRITE_BACK, disk.directory / "import")
    verdict = incident.expect("io", "import.service", "ContainerDiskNeighbor")
    assert "through the page cache" in " ".join(verdict["evidence"])
    if has_v2_io(node):
        assert verdict["fix"].startswith("Limit the I/O of import.service (IOWriteBandwidthMax)")
        disk.limit(writer, "wbps", 2**21)
    else:
        assert verdict["fix"].startswith("Have import.service write to another disk")
        writer.remove()
    incident.expect_relief()


def test_its_own_limit(node, disk):
    reader, _ = start_reader_and_logger(node, disk)
    incident = Incident(node, reader)
    disk.limit(reader.cgroup, "riops", 50)
    verdict = incident.expect("io_limit")
    assert "50 reads a second" in verdict["evidence"][0]
    assert "to 500 reads a second" in verdict["fix"]
    assert ("IOReadIOPSMax" if has_v2_io(node) else "read_iops_device") in verdict["fix"]
    disk.limit(reader.cgroup, "riops", None)
    incident.expect_relief()


def test_a_frozen_filesystem(node, disk):
    incident = Incident(node, small_program(node.service("app"), node.directory, "append",
                                            disk.directory / "log"))
    output_of("fsfreeze", "--freeze", disk.directory)
    try:
        verdict = incident.expect("kernel_wait", alert="ContainerBlocked")
    finally:
        output_of("fsfreeze", "--unfreeze", disk.directory)
    assert "percpu_rwsem_wait()" in verdict["evidence"][0]
    incident.expect_relief()


def test_fio_alone_on_its_disk(node, disk):
    entry = node.expect_nothing_to_fix(start_reader_and_logger(node, disk)[0])
    assert entry["thread_seconds"]["io"] > 1


def test_an_idle_io_uring_server(node):
    if int(Path("/proc/sys/kernel/io_uring_disabled").read_text()) > 1:
        pytest.skip("needs io_uring")
    server = small_program(node.service("server"), node.directory, "await_io_uring")
    assert node.expect_nothing_to_fix(server)["thread_seconds"]["events"] > 2


def asleep(thread):
    """The time less that in which the thread ran or was ready."""
    return time.monotonic() - sum(map(int, (thread / "schedstat").read_text().split()[:2])) / 1e9


def test_the_counters_agree_with_the_threads_own_clocks(node, disk):
    """Only one of fio's threads has work, and that thread sleeps only for its reads."""
    reader, logger = start_reader_and_logger(node, disk)
    thread = max(Path(f"/proc/{reader.process.pid}/task").iterdir(),
                 key=lambda task: int(re.search(r"syscr: (\d+)", (task / "io").read_text())[1]))
    hog = start_flood(node, disk, "wbps")

    def counts():
        before, scrape = asleep(thread), node.daemon.scrape()
        own = {"id": reader.cgroup.id}
        return [(before + asleep(thread)) / 2, scrape.total(BLOCKED, cause="io", **own),
                *(scrape.total(BY_NEIGHBOR, neighbor_id=each.cgroup.id, **own)
                  for each in (hog, logger)),
                scrape.total(BY_NEIGHBOR, neighbor="other", **own),
                scrape.total("container_fs_read_seconds_total", device=disk.device, **own)]

    earlier = counts()
    time.sleep(5)
    slept, blocked, by_hog, by_logger, by_others, reading = (
        later - first for later, first in zip(counts(), earlier))
    node.results.append(f"blocked {blocked / slept - 1:+.1%} from its own clock; of that the hog "
                        f"{by_hog / blocked:.1%}, the bystander {by_logger / blocked:.2%}")
    assert blocked == pytest.approx(slept, rel=0.05)
    assert by_hog > blocked / 2
    assert by_logger + by_others < 0.05 * blocked
    if has_v2_io(node):
        assert reading == pytest.approx(slept, rel=0.1)
