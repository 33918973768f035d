"""Who may connect to the pods. The rig's network plugin enforces no policy, so the API server
evaluates the policy's selectors instead."""

import re

import pytest
import yaml

from deployed import rolled_out
from deployments import NAMESPACE, Helm, Kustomize, by_kind
from harness import output_of
from harness.manual import code_block

CANDIDATES = {"monitoring", "my-prometheus", "tenant"}


def selector_text(selector):
    return ",".join([
        *(f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()),
        *(f"{each['key']} {each['operator'].lower()} ({','.join(each['values'])})"
          for each in selector.get("matchExpressions", []))])


def admitted_namespaces(cluster, pod):
    [policy] = cluster.get("networkpolicies", f"--namespace={NAMESPACE}")["items"]
    chosen = cluster.get("pods", f"--namespace={NAMESPACE}",
                         f"--selector={selector_text(policy['spec']['podSelector'])}")["items"]
    assert [each["metadata"]["uid"] for each in chosen] == [pod["metadata"]["uid"]]
    assert policy["spec"]["policyTypes"] == ["Ingress"]
    [rule] = policy["spec"]["ingress"]
    assert [port["port"] for port in rule["ports"]] == [
        port["name"] for port in pod["spec"]["containers"][0]["ports"]]
    names = set()
    for peer in rule["from"]:
        if "namespaceSelector" not in peer:
            names.add(NAMESPACE)
            continue
        found = cluster.get("namespaces", f"--selector={selector_text(peer['namespaceSelector'])}")
        names.update(each["metadata"]["name"] for each in found["items"])
    return names


def test_the_documented_upgrade_admits_prometheus_and_no_tenant(cluster, chart):
    cluster.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
                    for name in CANDIDATES))
    chart.apply(cluster)
    assert admitted_namespaces(cluster, rolled_out(cluster)) == {
        NAMESPACE, "kube-system", "monitoring"}

    [flag] = re.findall(r"'(networkPolicy.*)'", code_block("docs/kubernetes.md", "helm upgrade"))
    output_of(*chart.command("upgrade"), "--reuse-values", f"--kubeconfig={cluster.kubeconfig}",
              "--set", flag.replace("STACK_NAMESPACE", "my-prometheus"))
    assert admitted_namespaces(cluster, rolled_out(cluster)) == {
        NAMESPACE, "kube-system", "monitoring", "my-prometheus"}
    notes = output_of("helm", "get", "notes", "cgmeter", f"--namespace={NAMESPACE}",
                      f"--kubeconfig={cluster.kubeconfig}")
    assert "NetworkPolicy" in notes and "my-prometheus" in notes


def test_the_documented_patch_gives_the_charts_policy(tmp_path):
    Kustomize(tmp_path).render()
    patch = code_block("docs/reference/deployment.md", "patches:").replace("NAMESPACE", "mine")
    (tmp_path / "kustomization.yaml").write_text(
        yaml.safe_dump({"resources": ["shipped/base"], **yaml.safe_load(patch)}))
    patched = by_kind(output_of("kubectl", "kustomize", tmp_path))
    from_chart = Helm(tmp_path).render(networkPolicy={"namespaces": ["mine"]})
    spec = patched["NetworkPolicy"]["spec"]
    assert spec["ingress"] == from_chart["NetworkPolicy"]["spec"]["ingress"]
    assert spec["podSelector"] == patched["DaemonSet"]["spec"]["selector"]


@pytest.mark.parametrize("values, peers", [
    (None, 2),  # as after --reuse-values from a release without these values
    ({"usualNamespaces": False}, 1),
    ({"usualNamespaces": False, "from": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}, 2),
    ({"enabled": False}, None)])
def test_the_charts_values_choose_the_peers(tmp_path, values, peers):
    policy = Helm(tmp_path).render(networkPolicy=values).get("NetworkPolicy")
    assert (policy and len(policy["spec"]["ingress"][0]["from"])) == peers
