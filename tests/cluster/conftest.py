import pytest

from deployments import NAMESPACE, Helm
from harness import require_isolation
from harness.images import cgmeter_image
from kubernetes_node import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A ready one-node cluster, shared by every test. Use a namespace of your own in it."""
    require_isolation()
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def chart(cluster, tmp_path):
    """Not installed yet, and removed afterwards."""
    cluster.import_image(cgmeter_image()[0])
    helm = Helm(tmp_path)
    yield helm
    helm.remove(cluster)
    cluster.kubectl("delete", "pods", "--all", f"--namespace={NAMESPACE}")
