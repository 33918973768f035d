"""Containers that are killed and restarted, and those that end between two scrapes."""

import pytest

from harness import Daemon, wait_until
from harness.engines import TAKE_64_MB, every_engine

OOM = "container_oom_events_total"


@pytest.mark.parametrize("flags", [[], ["-docker_only"]], ids=["every cgroup", "containers only"])
def test_every_kill_of_a_restart_loop_is_the_containers(docker, cgroups, flags):
    with Daemon(cgroups.include_flag, *flags) as daemon:
        docker.run(cgroups, "hog", "--restart=on-failure:3", "--memory=32m", "--memory-swap=32m",
                   command=TAKE_64_MB)
        wait_until(lambda: docker.inspect("hog")["State"]["Status"] == "exited", "the last run")
        assert docker.inspect("hog")["RestartCount"] == 3
        scrape = daemon.scrape_until(lambda s: s.total(OOM) >= 4, "four kills")
    assert scrape.value(OOM, name="hog", container_label_restartcount="") == scrape.total(OOM) == 4


@every_engine
def test_a_container_between_two_scrapes_leaves_its_cpu_time(engine, cgroups):
    with Daemon(cgroups.include_flag) as daemon:
        # The limit goes by ticks, which are several percent off on a busy machine. So the shell
        # says what it has used, in nanoseconds.
        engine.run(cgroups, "job", command=[
            "sh", "-c", "trap 'cat /proc/$$/schedstat; exit' XCPU; ulimit -S -t 2; "
                        "while :; do :; done"])
        engine("wait", "job")
        used = int(engine("logs", "job").split()[0]) / 1e9
        engine("rm", "job")
        scrape = daemon.scrape()
    assert not scrape.select("container_start_time_seconds", name="job")
    assert scrape.value("container_cpu_usage_seconds_total", name="job") == pytest.approx(
        used, rel=0.02)
    assert scrape.value("container_memory_max_usage_bytes", name="job") > 0
