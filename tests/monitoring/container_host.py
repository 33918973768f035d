"""Real cgroups and processes, named by state files as containerd and Docker write them."""

import json
import secrets
from pathlib import Path

from harness import output_of, wait_until
from harness.limits import count_io_on, have_forks_refused, have_one_killed, limit_cpu, limit_memory

APP, POD, SERVICE = "shop/cart-0/app", "shop/cart-0", "nginx.service"
POD_UID = "0b5e7a1c-8d21-4c57-9f3e-6a2d4b8c1e90"
MEMORY_LIMIT = 64 << 20
_TASKS = "containerd/io.containerd.runtime.v2.task/k8s.io"
_ON_OVERLAY = """mount -t overlay -o "lowerdir=/usr,upperdir=$0/fs,workdir=$0/work" \
  overlay "$0/root"
exec chroot "$0/root" /bin/sleep infinity"""
_SPIN = "while :; do :; done"
_USE_DISK = """while sleep 0.5; do
  dd if=/dev/zero of="$0" bs=4k count=4 oflag=direct conv=notrunc
  dd if="$0" of=/dev/null bs=4k iflag=direct
done 2>/dev/null"""


def _load(cgroup, disk):
    limit_cpu(cgroup, 0.05)
    limit_memory(cgroup, MEMORY_LIMIT)
    cgroup.spawn("sh", "-c", _SPIN)
    if disk:
        count_io_on(cgroup, disk)
        cgroup.spawn("sh", "-c", _USE_DISK, disk)


def refuse_a_fork(cgroup):
    have_forks_refused(cgroup, 1)
    cgroup.write({"pids.max": "max"})


class ContainerHost:
    """A pod with a pause and an app container, Docker's web, idle and greedy, and a service.

    App, web and the service are throttled and use the disk. Greedy has had a process killed, and
    the service a fork refused.
    """

    def __init__(self, tree, directory, disk):
        self._tree = tree
        self._directory = directory
        self.flags = [f"--cgroup.include=/|{tree.id}(/.*)?", "--collector.volumes",
                      f"--runtime.docker-root={directory}/docker",
                      f"--runtime.containerd-state={directory}/containerd"]
        self._pod = tree.child(f"kubepods/burstable/pod{POD_UID}")
        output_of("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "veth0")
        self._in_pod({"container-type": "sandbox"}).spawn("sleep", "infinity")
        app = self._in_pod({"container-type": "container", "container-name": "app"})
        self._give_storage(app)
        web, idle, greedy = map(self._in_docker, ("web", "idle", "greedy"))
        self.container_ids = [cgroup.id for cgroup in (app, web, idle, greedy)]
        service = tree.child(f"system.slice/{SERVICE}")
        self.service_id = service.id
        refuse_a_fork(service)
        for busy in (app, web, service):
            _load(busy, disk)
        idle.spawn("sleep", "infinity")
        limit_memory(greedy, 16 << 20)
        have_one_killed(greedy)
        greedy.spawn("sleep", "infinity")

    def _store(self, path, text):
        file = self._directory / path
        file.parent.mkdir(parents=True)
        file.write_text(text)

    def _record(self, path, content):
        self._store(path, json.dumps(content))

    def _in_pod(self, annotations):
        container_id = secrets.token_hex(32)
        annotations = {"sandbox-namespace": "shop", "sandbox-name": "cart-0", **annotations}
        self._record(f"{_TASKS}/{container_id}/config.json",
                     {"annotations": {f"io.kubernetes.cri.{key}": value
                                      for key, value in annotations.items()}})
        return self._pod.child(container_id)

    def _give_storage(self, container):
        """A snapshot as its root, and the kubelet's directories. Our /var is a private one."""
        snapshot = self._directory / "snapshots/1"
        for directory in (snapshot / "fs", snapshot / "work", snapshot / "root",
                          Path(f"/var/lib/kubelet/pods/{POD_UID}"),
                          Path(f"/var/log/pods/shop_cart-0_{POD_UID}/app")):
            directory.mkdir(parents=True)
        process = container.spawn("unshare", "--mount", "sh", "-ec", _ON_OVERLAY, snapshot)
        wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "sleep\n", "its root")
        task = self._directory / _TASKS / Path(container.id).name
        (task / "init.pid").write_text(str(process.pid))

    def _in_docker(self, name):
        container_id = secrets.token_hex(32)
        self._record(f"docker/containers/{container_id}/config.v2.json",
                     {"Name": f"/{name}", "Driver": "overlay2", "Config": {"Image": "busybox"},
                      "State": {"Running": True, "Restarting": name == "web", "ExitCode": 1},
                      "MountPoints": {"/data": {"Name": f"{name}-data", "Driver": "local"}}})
        self._store(f"docker/volumes/{name}-data/_data/data", "x" * 1000)
        layer = secrets.token_hex(32)
        self._store(f"docker/image/overlay2/layerdb/mounts/{container_id}/mount-id", layer)
        self._store(f"docker/overlay2/{layer}/diff/data", "x" * 10_000)
        return self._tree.child(f"docker/{container_id}")
