"""A page cache that doesn't fit."""

from harness.limits import limit_memory
from incident import Incident
from programs import fio, small_program

MIB = 2**20


def used_mebibytes(cgroup):
    file = cgroup.file("memory.usage_in_bytes") or cgroup.file("memory.current")
    return int(file.read_text()) // MIB


def start_cached_reader(cgroup, disk):
    """All of its 64 MiB are in the page cache. It pauses, or it would be bound by one thread."""
    file = disk.new_file("data", 64)
    cgroup.run("dd", f"if={file}", "of=/dev/null", "bs=1M", "status=none")
    return fio(cgroup, file, "--rw=randread", "--bs=128k", "--invalidate=0", "--thinktime=100us",
               "--fadvise_hint=0")


def test_a_sibling_grows_and_evicts_its_cache(node, disk):
    shop = node.cgroups.child("shop.slice")
    small_program(shop.child("idle.service"), node.directory, "hold_memory", 128)
    incident = Incident(node, start_cached_reader(shop.child("db.service"), disk))
    limit = used_mebibytes(shop) + 16
    limit_memory(shop, limit * MIB)
    small_program(shop.child("report.service"), node.directory, "grow", 64, cpus="1")
    verdict = incident.expect("thrashing", "report.service", "ContainerThrashing")
    assert "shop.slice is at its memory limit." in verdict["evidence"]
    assert "ncrease that limit (MemoryMax)" in verdict["fix"] and "idle" not in str(verdict)
    limit_memory(shop, (limit + 128) * MIB)
    shop.child("db.service").run("dd", f"if={disk.directory}/data", "of=/dev/null", "status=none")
    incident.expect_relief()


def test_it_thrashes_at_its_own_limit(node, disk):
    reader = start_cached_reader(node.service("db"), disk)
    incident = Incident(node, reader)
    needed = used_mebibytes(reader.cgroup)
    limit_memory(reader.cgroup, (needed - 40) * MIB)
    verdict = incident.expect("thrashing", alert="ContainerThrashing")
    assert verdict["fix"].startswith("Raise its memory limit (MemoryMax)")
    limit_memory(reader.cgroup, 2 * needed * MIB)
    reader.cgroup.run("dd", f"if={disk.directory}/data", "of=/dev/null", "status=none")
    incident.expect_relief()
