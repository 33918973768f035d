"""containerd without Kubernetes. Its Kubernetes plugin is tested in tests/cluster."""

import secrets

import pytest

from harness import Daemon
from harness.engines import IMAGE, labels_of, wait_for_container

NAMESPACE = "default"


@pytest.fixture
def run_task(containerd, image_archive, cgroups):
    """Starts a container in /NAMESPACE/ID below the test's cgroup, and returns its ID."""
    containerd.ctr(NAMESPACE, "images", "import", image_archive)
    started = []

    def run(*flags):
        container = secrets.token_hex(32)
        containerd.ctr(NAMESPACE, "run", "--detach", *flags,
                       f"--cgroup={cgroups.id}/{NAMESPACE}/{container}", IMAGE, container)
        started.append(container)
        return container

    yield run
    for container in started:
        containerd.ctr(NAMESPACE, "tasks", "delete", "--force", container)
        containerd.ctr(NAMESPACE, "containers", "delete", container)


def test_the_name_is_the_id_and_the_rest_is_in_the_database(run_task, cgroups):
    with Daemon(cgroups.include_flag, "--env_metadata_whitelist=APP_",
                "--runtime.all-labels") as daemon:
        container = run_task("--label=team=storage", "--env=APP_MODE=fast", "--env=TOKEN=hunter2")
        scrape = wait_for_container(daemon, container)
    assert labels_of(scrape, name=container) == {
        "id": f"{cgroups.id}/{NAMESPACE}/{container}", "name": container, "image": IMAGE,
        "container_label_team": "storage", "container_env_APP_MODE": "fast",
        "container_label_io_containerd_image_config_stop_signal": "SIGKILL"}


def test_many_containers_fill_several_database_pages(run_task, cgroups):
    expected = {run_task(f"--label=number={n}", "--label=padding=" + "x" * 900): str(n)
                for n in range(24)}
    with Daemon(cgroups.include_flag, "--runtime.labels=number") as daemon:
        samples = daemon.scrape().select("container_start_time_seconds", image=IMAGE)
    assert {s.labels["name"]: s.labels["container_label_number"] for s in samples} == expected


def test_names_outlast_a_restart_of_containerd(run_task, containerd, cgroups):
    first = run_task()
    with Daemon(cgroups.include_flag) as daemon:
        labels = labels_of(wait_for_container(daemon, first), name=first)
        containerd.stop()
        try:
            assert labels_of(daemon.scrape(), name=first) == labels
        finally:
            containerd.start()
        assert labels_of(wait_for_container(daemon, run_task()), name=first) == labels
