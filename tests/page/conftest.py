from types import SimpleNamespace

import pytest

from harness import CgroupTree, require_root
from page_browser import Page, chromium
from page_node import WORKLOAD, Node, limit


@pytest.fixture(scope="session")
def driver():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(driver):
    """Fails the test if the browser logs any error but that a daemon has stopped."""
    page = Page(driver)
    page.errors()
    yield page
    errors = [error for error in page.errors() if "net::ERR_" not in error["message"]]
    page.close()
    assert errors == []


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A node with two pods and a Docker container."""
    require_root()
    with CgroupTree() as tree:
        node = Node(tree, tmp_path_factory.mktemp("shop"))
        checkout = node.pod("shop", "checkout-0")
        sandbox = checkout.sandbox(packets_per_turn=10)
        api = limit(checkout.container("api", "example/api:2"), cpus=0.1)
        api.spawn(*WORKLOAD, "spin")
        store = limit(node.pod("data", "cache-0").container("store", "example/kv:7"), mebibytes=128)
        store.spawn(*WORKLOAD, "serve", 100)
        idle = node.docker("idle", "example/batch:1")
        yield SimpleNamespace(node=node, sandbox=sandbox, api=api, store=store, idle=idle)


@pytest.fixture(scope="session")
def daemon(shop):
    with shop.node.daemon("--perf.groups=scheduler") as daemon:
        yield daemon


@pytest.fixture
def node(cgroups, tmp_path):
    """An empty node of the test's own."""
    return Node(cgroups, tmp_path)
