"""The guest's runtimes, with Debian's settings. `run` returns a container's ID, and `scope_of` the
cgroup that systemd has made for it."""

import json
import secrets
from pathlib import Path

from harness import output_of
from harness.engines import IMAGE, Engine
from units import require_guest, restart, systemctl


class NodeEngine(Engine):
    """A container has no network unless its flags name one, as that is slow to set up."""

    def __init__(self, *client):
        require_guest()
        super().__init__(*client)

    def with_flags(self, *flags):
        return NodeEngine(*self._client, *flags)

    def run(self, name, *flags, command=()):
        if not any(flag.startswith("--network") for flag in flags):
            flags += ("--network=none",)
        return self("run", "--detach", f"--name={name}", "--stop-timeout=0", *flags, IMAGE,
                    *command)

    def name_of(self, container):
        return self.inspect(container)["Name"].removeprefix("/")


class Docker(NodeEngine):
    def __init__(self, image_archive):
        super().__init__("docker")
        self._image_archive = image_archive
        self._settings = None

    def configure(self, settings):
        """Has dockerd running with that daemon.json. Settings can change where it keeps images."""
        if settings == self._settings:
            return
        if self._settings is not None:
            self.remove_all()
        self._settings = None
        Path("/etc/docker").mkdir(exist_ok=True)
        # The guest has no outside to reach, and the firewall rules are slow to make.
        Path("/etc/docker/daemon.json").write_text(json.dumps({"iptables": False, **settings}))
        restart("docker.service")
        self("load", f"--input={self._image_archive}")
        self._settings = settings

    def scope_of(self, container):
        return f"/system.slice/docker-{container}.scope"


class Podman(NodeEngine):
    def __init__(self, image_archive):
        super().__init__("podman")
        self("load", f"--input={image_archive}")

    def scope_of(self, container):
        return f"/machine.slice/libpod-{container}.scope"


class Ctr:
    """containerd's own client, in its default namespace."""

    def __init__(self, image_archive):
        require_guest()
        systemctl("start", "containerd.service")
        self("images", "import", image_archive)

    def __call__(self, *args):
        return output_of("ctr", *args)

    def run(self, name, *flags, command=()):
        """containerd has no names, so `name` is only a label."""
        container = secrets.token_hex(32)
        self("run", "--detach", "--null-io", f"--label=name={name}", "--runc-systemd-cgroup",
             f"--cgroup=system.slice:cri-containerd:{container}", *flags, IMAGE, container,
             *command)
        return container

    def name_of(self, container):
        return container

    def scope_of(self, container):
        return f"/system.slice/cri-containerd-{container}.scope"

    def remove_all(self):
        if tasks := self("tasks", "list", "--quiet").split():
            self("tasks", "delete", "--force", *tasks)
        if containers := self("containers", "list", "--quiet").split():
            self("containers", "delete", *containers)
