"""Docker and Podman at their default paths, inside the namespaces of harness/isolation.sh."""

import json
import subprocess
from pathlib import Path

import pytest

from .requirements import require_isolation, require_program
from .service import Service, output_of

IMAGE = "localhost/busybox:test"
TAKE_64_MB = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1"]

# Podman 4 keeps its database in bbolt, Podman 5 in SQLite.
every_engine = pytest.mark.parametrize("engine", ["docker", "podman", "podman5"], indirect=True)


def wait_for_container(daemon, name):
    """Returns the first scrape that has the container."""
    return daemon.scrape_until(
        lambda scrape: scrape.select("container_start_time_seconds", name=name), name)


def labels_of(scrape, name):
    return scrape.one("container_start_time_seconds", name=name).labels


class Engine:
    """What Docker's and Podman's command lines have in common."""

    def __init__(self, *client, run_flags=()):
        require_isolation()
        self._client = client
        self._run_flags = run_flags

    def __call__(self, *args):
        return output_of(*self._client, *args)

    def run(self, parent, name, *flags, command=()):
        """Starts a container below the cgroup `parent`, and returns its ID."""
        return self("run", "--detach", f"--name={name}", f"--cgroup-parent={parent.id}",
                    *self._run_flags, *flags, IMAGE, *command)

    def inspect(self, container):
        return json.loads(self("container", "inspect", container))[0]

    def cgroup_of(self, parent, container):
        return f"{parent.id}/{container}"

    def check_health(self, container):
        """Docker runs the checks by itself."""

    def remove_all(self):
        if containers := self("ps", "--all", "--quiet").split():
            self("rm", "--force", *containers)


class Podman(Engine):
    def __init__(self, program, prefix=(), run_directory="/run"):
        # The hard limits that Podman asks for by default can't be had everywhere.
        super().__init__(*prefix, require_program(program), "--cgroup-manager=cgroupfs",
                         "--runtime=runc", "--events-backend=none", "--storage-driver=overlay",
                         f"--network-config-dir={run_directory}/podman-networks",
                         run_flags=["--network=none", "--ulimit=nofile=1024:1024",
                                    "--ulimit=nproc=1024:1024", "--stop-timeout=0"])

    def cgroup_of(self, parent, container):
        return f"{parent.id}/libpod-{container}"

    def check_health(self, container):
        """Podman leaves the schedule to systemd. A failed check is a failed command."""
        subprocess.run([*self._client, "healthcheck", "run", container], capture_output=True)


class Dockerd(Service):
    """A Docker daemon on the running containerd. `client` is its Engine."""

    def __init__(self, name="docker", **settings):
        self._client = [require_program("docker"), f"--host=unix:///run/{name}.sock"]
        self.client = Engine(*self._client)
        config = Path(f"/run/{name}.json")
        config.write_text(json.dumps({
            "hosts": [f"unix:///run/{name}.sock"], "pidfile": f"/run/{name}.pid",
            "exec-root": f"/run/{name}", "deprecated-key-path": f"/run/{name}-key.json",
            "containerd": "/run/containerd/containerd.sock",
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "iptables": False, "ip-forward": False, "live-restore": True, **settings}))
        own_oom_score = Path("/proc/self/oom_score_adj").read_text().strip()
        super().__init__([require_program("dockerd"), f"--config-file={config}",
                          f"--oom-score-adjust={own_oom_score}"])

    def _wait_ready(self):
        self.wait_for(lambda: subprocess.run([*self._client, "version"],
                                             capture_output=True).returncode == 0, "its API")
