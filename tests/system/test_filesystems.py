"""Space in filesystems and writable layers, on real ones that a fixture host points at."""

import os
import sys
import time
from pathlib import Path

import pytest

from harness import Daemon, output_of, require_root
from harness.fixture_host import DOCKER_ID, WEB, FixtureHost
from harness.invariants import errors

# Mounts a FUSE filesystem whose server never answers, and becomes the command that follows.
HANG_AND_RUN = """
import ctypes, os, sys
device = os.open("/dev/fuse", os.O_RDWR)
os.set_inheritable(device, True)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
if ctypes.CDLL(None).mount(b"hung", sys.argv[1].encode(), b"fuse", 0, options) != 0:
    sys.exit("can't mount FUSE")
os.execv(sys.argv[2], sys.argv[2:])
"""


@pytest.fixture
def host(tmp_path):
    return FixtureHost(tmp_path, "v2")


def add_layer(host):
    name = "e" * 64
    host.write({f"var/lib/docker/image/overlay2/layerdb/mounts/{DOCKER_ID}/mount-id": name,
                f"var/lib/docker/overlay2/{name}/diff/": ""})
    return host.root / f"var/lib/docker/overlay2/{name}/diff"


def du(*arguments):
    return int(output_of("du", "--summarize", "--one-file-system", *arguments).split()[0])


def measured(daemon):
    return daemon.scrape_until(lambda s: s.select("container_fs_usage_bytes", id=WEB), "usage")


def test_a_writable_layer_is_what_du_counts(host):
    layer = add_layer(host)
    (layer / "data").write_bytes(os.urandom(300_000))
    os.link(layer / "data", layer / "same data")
    (layer / "elsewhere").symlink_to(host.root / "sys")
    deep = layer.joinpath(*["d"] * 300)
    deep.mkdir(parents=True)
    (deep / "leaf").write_bytes(os.urandom(10_000))
    (layer / "d/d/beside").mkdir()
    logs = host.root / f"var/lib/docker/containers/{DOCKER_ID}"
    with host.daemon(prefix=["prlimit", "--nofile=200"]) as daemon:
        scrape = measured(daemon)
    assert scrape.value("container_fs_usage_bytes", id=WEB) == du("-B1", layer) + du("-B1", logs)
    assert scrape.value("container_fs_inodes_total", id=WEB) == du("--inodes", layer) == 305
    status = os.statvfs(layer)
    assert scrape.value("container_fs_limit_bytes", id=WEB) == status.f_blocks * status.f_frsize


def test_the_walk_of_a_layer_stays_on_its_filesystem(host):
    require_root()
    volume = add_layer(host) / "volume"
    volume.mkdir()
    script = 'mount -t tmpfs none "$0"; touch "$0/a" "$0/b"; exec "$@"'
    with host.daemon(prefix=["unshare", "--mount", "sh", "-ec", script, volume]) as daemon:
        assert measured(daemon).value("container_fs_inodes_total", id=WEB) == 1


@pytest.mark.parametrize("levels_up", [0, 1])
def test_a_layer_that_has_become_a_symlink_is_not_walked(host, levels_up):
    layer = add_layer(host)
    swapped = [layer, layer.parent][levels_up]
    with host.daemon() as daemon:  # it finds the layer at the start, and walks it when scraped
        swapped.rename(host.root / "private")
        swapped.symlink_to(host.root / "private")
        scrape = daemon.scrape_until(lambda s: errors(s)["layer_walk"], "the refusal")
    assert not scrape.select("container_fs_usage_bytes", id=WEB)


def test_the_hosts_root_may_be_a_symlink(tmp_path):
    host = FixtureHost(tmp_path / "real", "v2")
    add_layer(host)
    (tmp_path / "link").symlink_to(host.root)
    with host.daemon(f"--path.rootfs={tmp_path}/link") as daemon:
        assert measured(daemon).value("container_fs_inodes_total", id=WEB) == 1


def test_nothing_runs_between_scrapes(host):
    add_layer(host)
    with host.daemon() as daemon:
        measured(daemon)

        def cpu_time_of_threads():
            tasks = Path(f"/proc/{daemon.pid}/task")
            return [path.read_text() for path in tasks.glob("*/schedstat")]

        def sleeps_through():
            before = cpu_time_of_threads()
            time.sleep(1.5)  # longer than the pause between two calls of statfs
            return cpu_time_of_threads() == before

        daemon.wait_for(sleeps_through, "every thread to sleep")


def test_a_new_mount_is_reported_with_its_usage(tmp_path):
    require_root()
    prefix = ["unshare", "--mount"]
    with Daemon("--no-collector.perf", "--cgroup.include=/", prefix=prefix) as daemon:
        assert not daemon.scrape().select("container_fs_limit_bytes", device=str(tmp_path))
        output_of("nsenter", f"--mount=/proc/{daemon.pid}/ns/mnt", "sh", "-ec",
                  'mount -t tmpfs -o size=8m none "$0"; head -c 1048576 /dev/zero > "$0/f"',
                  tmp_path)
        scrape = daemon.scrape_until(
            lambda s: s.select("container_fs_limit_bytes", device=str(tmp_path)), "the mount")
    assert scrape.value("container_fs_limit_bytes", device=str(tmp_path)) == 8 * 2**20
    assert scrape.value("container_fs_usage_bytes", device=str(tmp_path)) >= 2**20


def test_a_hung_mount_holds_up_neither_scrapes_nor_other_mounts_nor_the_exit(host):
    require_root()
    if not os.path.exists("/dev/fuse"):
        pytest.skip("needs /dev/fuse")
    mounts = (host.root / "proc/self/mountinfo").read_text()
    host.write({"hung/": "", "proc/self/mountinfo":
                f"{mounts}30 21 0:50 / /hung rw - nfs4 server:/export rw\n"})
    prefix = ["unshare", "--mount", sys.executable, "-c", HANG_AND_RUN, host.root / "hung"]
    with host.daemon(prefix=prefix) as daemon:
        scrape = daemon.scrape_until(lambda s: errors(s)["filesystem_hung"], "the fault")
        devices = {s.labels["device"] for s in scrape.select("container_fs_limit_bytes", id="/")}
        assert devices == {"/dev/sda1", "/run"}
        assert "/hung does not answer" in daemon.log
        threads = len(os.listdir(f"/proc/{daemon.pid}/task"))
        for _ in range(20):
            daemon.scrape()
        daemon.wait_for(lambda: len(os.listdir(f"/proc/{daemon.pid}/task")) <= threads,
                        "threads not to pile up")
        assert daemon.stop() == 0
