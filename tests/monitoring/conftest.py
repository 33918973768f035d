"""One host with containers, for all the tests that scrape the real daemon."""

import pytest

from container_host import ContainerHost
from harness import CgroupTree, require_isolation
from harness.disks import new_loop_device


def pytest_itemcollected(item):
    """There can be only one `host` in the network namespace, so one worker runs all its tests."""
    if "host" in item.fixturenames:
        item.add_marker(pytest.mark.xdist_group("host"))


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    require_isolation()
    directory = tmp_path_factory.mktemp("host")
    (directory / "disk").write_bytes(bytes(2**20))
    with new_loop_device(directory / "disk") as disk, CgroupTree() as tree:
        yield ContainerHost(tree, directory, disk)
