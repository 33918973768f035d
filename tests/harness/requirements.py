"""What a test needs from the machine. A lack is a skip, which in CI is a failure: see skips.py."""

import os
import shutil

import pytest


def require_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def require_program(name):
    """Returns the program's path."""
    return shutil.which(name) or pytest.skip(f"needs the program {name}")


def require_isolation():
    """For tests that use the runtimes' default paths, which must never be the real machine's."""
    if not os.environ.get("CGMETER_TEST_ISOLATED"):
        pytest.skip("needs namespaces of its own: use the suite's run script")
