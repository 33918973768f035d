"""A runtime's state file that is not what it should be names nothing, and harms nothing."""

import json
import os
import stat

import pytest

from harness import Daemon, require_root, wait_until
from harness.invariants import errors
from harness.plain_host import PlainHost, docker_state_text

GOOD, BAD = "a" * 64, "b" * 64
TEXT = docker_state_text("mended")


def link_elsewhere(path):
    secret = path.parents[5] / "secret.json"
    secret.write_text(docker_state_text("secret"))
    path.symlink_to(secret)


def make_huge(path):
    path.write_text(TEXT)
    os.truncate(path, 1 << 40)  # sparse


def make_device(path):
    require_root()
    os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev)


DAMAGE = {
    "half written": lambda path: path.write_text(TEXT[:len(TEXT) // 2]),
    "empty": lambda path: path.touch(),
    "nested": lambda path: path.write_text("[" * 1_000_000),
    "huge": make_huge,
    "FIFO": os.mkfifo,
    "device": make_device,
    "directory": lambda path: path.mkdir(),
    "symlink": link_elsewhere,
    "loop": lambda path: path.symlink_to(path.name),
}


def clear(path):
    path.rmdir() if path.is_dir() else path.unlink()


def names(scrape):
    running = scrape.select("container_start_time_seconds")
    return {sample.labels.get("name") for sample in running} - {None}


@pytest.fixture
def host(tmp_path):
    made = PlainHost(tmp_path)
    made.docker_state(GOOD).write_text(docker_state_text("good"))
    for container in (GOOD, BAD):
        made.add(f"/docker/{container}")
    return made


@pytest.mark.parametrize("damage", DAMAGE)
def test_it_is_counted_once_and_the_name_comes_when_it_is_mended(host, damage):
    state = host.docker_state(BAD)
    DAMAGE[damage](state)
    with Daemon(*host.flags) as daemon:
        daemon.scrape_until(lambda scrape: "runtime_state" in errors(scrape), "the count")
        scrape = daemon.scrape()
        assert errors(scrape)["runtime_state"] == 1 and daemon.log.count(state.name) == 1
        assert names(scrape) == {"good"}
        assert scrape.select("container_cpu_usage_seconds_total", id=f"/docker/{BAD}")
        clear(state)
        state.write_text(TEXT)
        daemon.scrape_until(lambda scrape: names(scrape) == {"good", "mended"}, "the name")


def test_a_container_keeps_its_name_when_its_file_goes_bad(host):
    state = host.docker_state(GOOD)
    with Daemon(*host.flags) as daemon:
        for name, damage in DAMAGE.items():
            if name != "device":
                clear(state)
                damage(state)
                assert names(daemon.scrape()) == {"good"}, name


@pytest.mark.parametrize("call, error", [("openat", "EMFILE"), ("stat", "ENOMEM"),
                                         ("read_file", "ENOMEM"), ("read_file", "short")])
def test_a_name_that_could_not_be_read_comes_later(host, injector, call, error):
    with Daemon(*host.flags, env=injector.env) as daemon:
        with injector.failing(call, error):
            host.docker_state(BAD).write_text(TEXT)
            daemon.scrape()
        daemon.scrape_until(lambda scrape: names(scrape) == {"good", "mended"}, "the name")


@pytest.mark.parametrize("call, error", [("openat", "EMFILE"), ("read_file", "EIO")])
def test_one_failure_anywhere_in_a_lookup_leaves_out_nothing_for_good(
        tmp_path, injector, call, error):
    """The writable layer is found last, and from a file that some containers rightly lack."""
    host, never, layer = PlainHost(tmp_path), 1 << 60, "e" * 64
    docker = tmp_path / "var/lib/docker"
    (docker / f"overlay2/{layer}/diff").mkdir(parents=True)
    host.add("/docker")

    def start(number):
        container = f"{number:064x}"
        host.docker_state(container).write_text(
            json.dumps({"Name": f"/n{number}", "Driver": "overlay2", "Config": {}}))
        record = docker / f"image/overlay2/layerdb/mounts/{container}"
        record.mkdir(parents=True)
        (record / "mount-id").write_text(layer)
        (host.cgroupfs / "docker" / container).mkdir()

    with Daemon(*host.flags, "--collector.filesystem", "--no-collector.oom",
                env=injector.env) as daemon:
        with injector.failing(call, error, never) as fault:
            start(1000)
            wait_until(lambda: fault.calls, "the lookup", interval=0.002)
            daemon.get("/page/status.json")  # answered only once that is over
            calls = fault.calls
        for first in range(calls):
            with injector.failing(call, error, first, never) as fault:
                start(first)
                wait_until(lambda: fault.calls, "the lookup", interval=0.002)
                daemon.get("/page/status.json")
        daemon.scrape_until(lambda s: len(s.select("container_fs_usage_bytes")) == calls + 1,
                            "every container's layer")
        assert errors(daemon.scrape())["runtime_state"] > 0
