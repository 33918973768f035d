"""Real containers get the names that their runtime shows."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from harness import Daemon, output_of
from harness.engines import IMAGE, Dockerd, every_engine, labels_of, wait_for_container

ANY = re.compile(".+")
CONTAINER_CGROUP = re.compile(".*[0-9a-f]{64}")


@every_engine
def test_name_image_and_labels(engine, cgroups):
    flags = ["--label=com.example/team=storage", '--label=note=a "b"\\\nü', "--env=TOKEN=hunter2",
             "--label=com.docker.compose.service=db", "--label=password=hunter2"]
    started = {"early": engine.run(cgroups, "early", *flags)}
    with Daemon(cgroups.include_flag, "--runtime.labels=com.example/team,note") as daemon:
        started["late"] = engine.run(cgroups, "late", *flags)
        scrape = wait_for_container(daemon, "late")
    for name, container in started.items():
        assert labels_of(scrape, name=name) == {
            "id": engine.cgroup_of(cgroups, container), "name": name, "image": IMAGE,
            "container_label_com_docker_compose_service": "db",
            "container_label_com_example_team": "storage", "container_label_note": 'a "b"\\\nü'}
    assert len(scrape.select("container_start_time_seconds", name=ANY)) == 2
    assert "hunter2" not in scrape.text


@every_engine
def test_a_container_is_never_served_without_its_name(engine, cgroups):
    seen = set()
    flags = [cgroups.include_flag, "--runtime.labels=a"]
    with Daemon(*flags) as daemon, ThreadPoolExecutor(1) as pool:
        starting = pool.submit(lambda: [engine.run(cgroups, f"c{n}", "-la=b") for n in range(4)])

        def note_labels(scrape):
            seen.update((s.labels["id"], s.labels.get("name"), s.labels.get("container_label_a"))
                        for s in scrape.samples if s.matches({"id": CONTAINER_CGROUP}))
            named = scrape.select("container_start_time_seconds", name=ANY)
            return starting.done() and len(named) == 4

        daemon.scrape_until(note_labels, "four containers")
    assert seen == {(engine.cgroup_of(cgroups, container), f"c{n}", "b")
                    for n, container in enumerate(starting.result())}


@every_engine
def test_only_allowed_variables_and_labels_are_exported(engine, cgroups):
    engine.run(cgroups, "web", "--env=APP_MODE=a=b", "--env=TOKEN=hunter2", "-lkept=1", "-lother=2")
    with Daemon(cgroups.include_flag, "--env_metadata_whitelist=APP_",
                "--store_container_labels=false", "--whitelisted_container_labels=kept") as daemon:
        labels = labels_of(wait_for_container(daemon, "web"), name="web")
    assert {key: value for key, value in labels.items() if key.startswith("container_")} == {
        "container_env_app_mode": "a=b", "container_label_kept": "1"}


@every_engine
def test_times_are_the_runtimes(engine, cgroups):
    engine.run(cgroups, "web")
    with Daemon(cgroups.include_flag) as daemon:
        scrape = wait_for_container(daemon, "web")
    state = engine.inspect("web")
    created, started = (int(datetime.fromisoformat(text).timestamp())
                        for text in (state["Created"], state["State"]["StartedAt"]))
    served = [scrape.value(f"container_{which}_time_seconds", name="web")
              for which in ("creation", "start")]
    if "PidFile" in state:  # Podman's files are stamped between those two moments
        assert created <= served[0] <= served[1] <= started
        assert served[1] == int(os.stat(state["PidFile"]).st_mtime)
    else:
        assert served == [created, started]


@every_engine
def test_health_follows_the_check(engine, cgroups):
    engine.run(cgroups, "unchecked")
    engine.run(cgroups, "checked", "--health-cmd=test -e /tmp/up", "--health-interval=1s",
               "--health-retries=1")
    with Daemon(cgroups.include_flag) as daemon:
        scrape = wait_for_container(daemon, "checked")
        assert scrape.value("container_health_state", name="unchecked") == -1
        assert scrape.value("container_health_state", name="checked") == 0
        for command, expected in (("touch", 1), ("rm", 0)):
            engine("exec", "checked", command, "/tmp/up")
            engine.check_health("checked")
            daemon.scrape_until(
                lambda s: s.value("container_health_state", name="checked") == expected,
                f"health {expected}")


def test_docker_starts_after_the_daemon_and_restarts(containerd, image_archive, cgroups):
    """This Docker has a data-root of its own, which nobody tells the daemon about."""
    output_of("ip", "link", "add", "late0", "type", "bridge")
    output_of("ip", "address", "add", "10.203.0.1/24", "dev", "late0")
    dockerd = Dockerd("late", **{"data-root": "/var/lib/late", "bridge": "late0"})
    docker = dockerd.client
    with Daemon(cgroups.include_flag, "--runtime.labels=a") as daemon, dockerd:
        docker("load", f"--input={image_archive}")
        docker.run(cgroups, "first", "-la=b")
        labels = labels_of(wait_for_container(daemon, "first"), name="first")
        assert labels["container_label_a"] == "b"

        dockerd.stop()
        assert labels_of(daemon.scrape(), name="first") == labels
        with Daemon(cgroups.include_flag, "--runtime.labels=a") as started_meanwhile:
            assert labels_of(started_meanwhile.scrape(), name="first") == labels

        dockerd.start()
        docker.run(cgroups, "second")
        assert labels_of(wait_for_container(daemon, "second"), name="first") == labels
        docker.remove_all()


def test_a_restarted_container_keeps_its_name(docker, cgroups):
    with Daemon(cgroups.include_flag) as daemon:
        docker.run(cgroups, "flaky", "--restart=on-failure", command=[
            "sh", "-c", "test -e /tmp/ran && exec sleep 86400; touch /tmp/ran; exit 1"])
        daemon.scrape_until(lambda s: s.select("container_start_time_seconds", name="flaky",
                                               container_label_restartcount="1"), "the restart")


def test_a_renamed_container_gets_its_new_name(docker, cgroups):
    """Compose starts a replacement under a temporary name."""
    docker.run(cgroups, "temporary")
    with Daemon(cgroups.include_flag) as daemon:
        wait_for_container(daemon, "temporary")
        docker("rename", "temporary", "final")
        assert not wait_for_container(daemon, "final").select("container_start_time_seconds",
                                                              name="temporary")


def test_a_removed_container_leaves_the_next_scrape(docker, cgroups):
    docker.run(cgroups, "web")
    with Daemon(cgroups.include_flag) as daemon:
        wait_for_container(daemon, "web")
        docker.remove_all()
        assert not daemon.scrape().select("container_start_time_seconds", name="web")


def test_docker_only_keeps_containers_of_every_runtime(docker, podman, cgroups):
    cgroups.child("plain")
    with Daemon(cgroups.include_flag, "--docker_only") as daemon:
        docker.run(cgroups, "one")
        podman.run(cgroups, "two")
        wait_for_container(daemon, "one")
        scrape = wait_for_container(daemon, "two")
    running = scrape.select("container_start_time_seconds")
    assert sorted(sample.labels.get("name", "") for sample in running) == ["one", "two"]
