"""Fixtures that every Python suite can use."""

import pytest

pytest.register_assert_rewrite("harness")

from harness import CgroupTree, require_root  # noqa: E402 (must follow the registration)

pytest_plugins = ["harness.docker_fixtures", "harness.skips"]


@pytest.fixture
def cgroups():
    """A parent cgroup of the test's own, removed afterwards with everything below it."""
    require_root()
    with CgroupTree() as tree:
        yield tree
