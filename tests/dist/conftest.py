"""Roots that have none of cgmeter's libraries, or other versions of them."""

import functools
import os
import shutil

import pytest

from harness import output_of, require_program, require_root
from release_files import archive, folder_name
from roots import Root


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """Removed at the end, as it grows large."""
    directory = tmp_path_factory.mktemp("dist")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="session")
def unpacked(scratch):
    """From an architecture to the folder of its archive."""
    @functools.cache
    def unpack(architecture):
        output_of("tar", "-C", scratch, "-xf", archive(architecture))
        return scratch / folder_name(architecture)

    return unpack


@pytest.fixture(scope="session")
def root_of(scratch):
    """From "busybox", "debian_11" or "debian_13" to a Root, which tests of one purpose share."""
    @functools.cache
    def make(system, purpose="running"):
        require_root()
        top = scratch / f"{system}-{purpose}"
        top.mkdir()
        if system == "busybox":
            (top / "bin").mkdir()
            shutil.copy(require_program("busybox"), top / "bin")
        else:
            output_of("tar", "-C", top, "-xpf", os.environ[f"CGMETER_{system.upper()}"])
            assert (top / "etc/debian_version").read_text().startswith(system[-2:])
        return Root(top)

    return make
