"""Fixtures that every Python suite can use."""

import pytest

pytest.register_assert_rewrite("harness")

from harness import CgroupTree, require_root  # noqa: E402 (must follow the registration)

pytest_plugins = ["harness.docker_fixtures", "harness.skips"]


def pytest_itemcollected(item):
    if "cgroups" in item.fixturenames:
        item.add_marker("real_cgroups")


@pytest.fixture
def cgroups():
    """A parent cgroup of the test's own, removed afterwards with everything below it."""
    require_root()
    with CgroupTree() as tree:
        yield tree
