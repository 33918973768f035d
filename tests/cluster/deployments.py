"""The two ways to deploy, behind the same switches: those of the Helm chart."""

import json
import shutil

import yaml

from harness import output_of, require_program
from harness.manual import TOP

CHART = TOP / "deploy/helm/cgmeter"
MANIFESTS = TOP / "deploy/kubernetes"
NAMESPACE = "cgmeter"
COMPONENTS = {"replaceCadvisor": "replace-cadvisor", "bpf": "bpf", "sysAdmin": "sys-admin",
              "podMonitor": "pod-monitor", "selinux": "selinux", "openshift": "openshift"}


def by_kind(manifests):
    return {item["kind"]: item for item in yaml.safe_load_all(manifests) if item}


def pod_spec(objects):
    return objects["DaemonSet"]["spec"]["template"]["spec"]


def container_of(objects):
    return pod_spec(objects)["containers"][0]


class Kustomize:
    def __init__(self, directory):
        self._directory = directory
        shutil.copytree(MANIFESTS, directory / "shipped")

    def _write(self, config=None, extraArgs=(), **switches):
        """A kustomization of the user's own, as docs/reference/deployment.md shows it."""
        kustomization = {
            "resources": ["shipped/base"],
            "components": [f"shipped/components/{component}"
                           for switch, component in COMPONENTS.items() if switches.get(switch)]}
        if extraArgs:
            kustomization["patches"] = [{"target": {"kind": "DaemonSet"}, "patch": json.dumps([
                {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": argument}
                for argument in extraArgs])}]
        if config:
            (self._directory / "config.json").write_text(json.dumps({"version": 1, **config}))
            kustomization["configMapGenerator"] = [{
                "name": "cgmeter", "namespace": NAMESPACE, "behavior": "replace",
                "files": ["config.json"], "options": {"immutable": True}}]
        (self._directory / "kustomization.yaml").write_text(json.dumps(kustomization))
        return self._directory

    def render(self, **switches):
        return by_kind(output_of(require_program("kubectl"), "kustomize", self._write(**switches)))

    def apply(self, cluster, **switches):
        cluster.kubectl("apply", "-k", self._write(**switches))

    def remove(self, cluster):
        cluster.kubectl("delete", "daemonset,serviceaccount,networkpolicy", "cgmeter",
                        f"--namespace={NAMESPACE}", "--ignore-not-found")


class Helm:
    def __init__(self, directory):
        self._values = directory / "values.json"

    def command(self, *verb, podMonitor=False, **values):
        monitor = {"enabled": podMonitor} if isinstance(podMonitor, bool) else podMonitor
        self._values.write_text(json.dumps({"podMonitor": monitor, **values}))
        return [require_program("helm"), *verb, "cgmeter", CHART, f"--namespace={NAMESPACE}",
                f"--values={self._values}"]

    def render(self, **values):
        return by_kind(output_of(*self.command("template", **values)))

    def apply(self, cluster, **values):
        output_of(*self.command("upgrade", "--install", "--create-namespace", **values),
                  f"--kubeconfig={cluster.kubeconfig}")

    def remove(self, cluster):
        output_of("helm", "uninstall", "cgmeter", f"--namespace={NAMESPACE}", "--ignore-not-found",
                  f"--kubeconfig={cluster.kubeconfig}")
