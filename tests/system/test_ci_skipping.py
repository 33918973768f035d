"""Which changes let CI skip a suite."""

import shutil
import subprocess

import pytest

from harness import output_of, require_program
from harness.manual import TOP


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / ".ci").mkdir()
    shutil.copy(TOP / ".ci/may-skip", tmp_path / ".ci")
    commit(tmp_path, "init")
    return tmp_path


def commit(checkout, *first_command):
    git = [require_program("git"), "-C", checkout, "-c", "user.name=test", "-c", "user.email="]
    for command in (first_command, ["add", "."], ["commit", "--message=test"]):
        if command:
            output_of(*git, *command)


def skipped(checkout, base):
    return {suite for suite in ("cluster", "dist", "dockerfile", "image", "package", "node", "vm")
            if subprocess.run([checkout / ".ci/may-skip", suite, base]).returncode == 0}


@pytest.mark.parametrize("changed, expected", [
    ("daemon/page/page.cpp", {"cluster", "dist", "dockerfile", "image", "package"}),
    ("metrics/verdict/verdict.cpp", {"dist", "dockerfile", "package"}),
    ("collectors/stats/cpu.cpp", {"dist", "dockerfile", "package"}),
    ("tests/package/run", {"cluster", "dockerfile", "image"}),
    ("daemon/privileges.cpp", {"dockerfile"}), ("docs/host.md", {"dockerfile"}),
    ("scripts/lib.sh", set()), ("cmake/options.cmake", set()), ("a/new/folder", set())])
def test_a_suite_is_skipped_only_for_changes_that_it_does_not_cover(checkout, changed, expected):
    (checkout / changed).parent.mkdir(parents=True)
    (checkout / changed).write_text("changed")
    assert skipped(checkout, "HEAD") == expected
    commit(checkout)
    assert skipped(checkout, "HEAD~") == expected


@pytest.mark.parametrize("base", ["", "0" * 40, "no-such-branch"])
def test_without_a_base_nothing_is_skipped(checkout, base):
    assert skipped(checkout, base) == set()
