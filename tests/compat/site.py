"""The directory that cgmeter is tried in: a release's stored files, and all that they name."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from harness import CgroupTree, Daemon, output_of, require_program, require_root, run_cgmeter
from harness.fixture_host import DOCKER_ID, FixtureHost

TASK_ID = "7a5c" + "4" * 60  # a container of containerd's
CPU = min(os.sched_getaffinity(0))


class Site:
    def __init__(self, root, files):
        self.root = Path(root)
        shutil.copytree(files, self.root, dirs_exist_ok=True)
        self._prefix = ["env", f"--chdir={self.root}"]
        self._write_hosts()

    def _write_hosts(self):
        """`host` and `other` differ wherever a setting can choose between them."""
        host = FixtureHost(self.root / "host", "v1")
        for cgroup in ("jobs", "jobs/a", "jobs/b", "spare", "k8s.io", f"k8s.io/{TASK_ID}"):
            host.write_cgroup(f"/cpu,cpuacct/{cgroup}", {"cpuacct.usage": "1\n"})
        # An error that comes again is logged at the debug level.
        host.write_cgroup("/cpu,cpuacct/jobs/a", dict.fromkeys(
            ["cpuacct.usage", "cpuacct.usage_percpu", "cpuacct.stat"], "garbled\n"))
        bundle = f"io.containerd.runtime.v2.task/k8s.io/{TASK_ID}"
        host.write({
            "etc/other-id": "fedcba9876543210fedcba9876543210\n",
            f"srv/docker/containers/{DOCKER_ID}/config.v2.json": json.dumps({
                "Name": "/moved", "State": {"Running": True, "Pid": 100},
                "Config": {"Image": "shop:1", "Labels": {"team": "a", "tier": "b"},
                           "Env": ["SHOP_MODE=fast", "HOME=/"]}}),
            **{f"{state}/containerd/{bundle}/config.json": json.dumps({"annotations": {
                "io.kubernetes.cri.container-type": "container",
                "io.kubernetes.cri.container-name": f"from-{state}",
                "io.kubernetes.cri.image-name": "shop:1",
                "io.kubernetes.cri.sandbox-name": "shop",
                "io.kubernetes.cri.sandbox-namespace": "prod"}}) for state in ("run", "srv")}})
        FixtureHost(self.root / "other", "v2").write({
            "proc/sys/kernel/osrelease": "6.12.0-other\n",
            "sys/class/dmi/id/product_uuid": "other\n",
            # One real CPU, with PMUs that stand in for hardware: type 1 is the kernel's software
            # PMU, which every machine has, and its event 0 is a clock.
            "sys/devices/system/cpu/online": f"{CPU}\n",
            **{f"sys/bus/event_source/devices/{name}": f"{text}\n" for name, text in {
                "software/type": 1,
                "stand_in_core/type": 1, "stand_in_core/cpus": CPU,
                "uncore_imc_0/type": 1, "uncore_imc_0/cpumask": CPU,
                "uncore_imc_0/events/cas_count_read": "config=0"}.items()}})

    def issue_certificates(self):
        """They are made anew, so that none expires and no private key is kept."""
        web = self.root / "web"
        for name, issuer, subject in [("ca", None, "DNS:ca"), ("server", "ca", "IP:127.0.0.1"),
                                      ("prometheus", "ca", "DNS:prometheus"),
                                      ("colleague", "ca", "DNS:colleague"),
                                      ("stranger", None, "DNS:prometheus")]:
            signing = ["-CA", web / "ca.crt", "-CAkey", web / "ca.key",
                       "-addext", "basicConstraints=CA:FALSE"] if issuer else []
            output_of(require_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                      "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", *signing,
                      "-addext", f"subjectAltName={subject}",
                      "-keyout", web / f"{name}.key", "-out", web / f"{name}.crt")
        for path in web.glob("*.yml"):
            path.write_text(re.sub(r'"@([\w.]+)@"', lambda m: json.dumps((web / m[1]).read_text()),
                                   path.read_text()))

    def run(self, *arguments):
        return run_cgmeter(*arguments, prefix=self._prefix)

    def command(self, *words):
        return [*self._prefix, *words]

    def daemon(self, *flags, **options):
        return Daemon(*flags, prefix=self._prefix, **options)

    @contextlib.contextmanager
    def real_cgroups(self):
        """Yields a container's cgroup on this machine, and the flags for counting it."""
        require_root()
        with CgroupTree() as tree:
            yield tree.child(DOCKER_ID), [
                "--path.rootfs=other", "--path.procfs=/proc", "--path.cgroupfs=/sys/fs/cgroup",
                f"--cgroup.include=/|{tree.id}/.*"]


@contextlib.contextmanager
def temporary_site(files):
    with tempfile.TemporaryDirectory(prefix="cgmeter-compat-") as root:
        yield Site(root, files)
