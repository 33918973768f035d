"""What becomes of a skip in a Python suite, and of a whole suite's. Catch2's are in tests/unit."""

import os
import subprocess
import sys

import pytest

from harness.manual import TOP
from harness.skips import LIST

LISTED, UNLISTED = "a skip that tries the list", "needs a unicorn"
WAYS = {
    "in the test": "def test_it(): pytest.skip(WHY)",
    "in a fixture": "@pytest.fixture\ndef thing(): pytest.skip(WHY)\ndef test_it(thing): pass",
    "by a mark": "@pytest.mark.skipif(True, reason=WHY)\ndef test_it(): pass",
    "by the module's mark": "pytestmark = pytest.mark.skip(reason=WHY)\ndef test_it(): pass",
    "on import": "pytest.importorskip('unicorn', reason=WHY)",
    "as an excused failure": "@pytest.mark.xfail(reason=WHY)\ndef test_it(): assert False",
}


def run(*command, ci, cwd):
    environment = {**os.environ, "CI": "true" if ci else "", "PYTHONPATH": str(TOP / "tests")}
    return subprocess.run(command, env=environment, cwd=cwd, text=True, timeout=120,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def run_suite(directory, way, why, ci):
    """A test that passes and one that skips, under the conftest.py that every suite has."""
    (directory / "test_passes.py").write_text("def test_it(): pass\n")
    (directory / "test_skips.py").write_text(f"import pytest\nWHY = {why!r}\n{WAYS[way]}\n")
    return run(sys.executable, "-m", "pytest", "-ra", "-p", "conftest", ci=ci, cwd=directory)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("why, ci", [(UNLISTED, False), (LISTED, True)])
def test_a_skip_outside_ci_or_on_the_list_says_why_and_is_no_failure(tmp_path, way, why, ci):
    result = run_suite(tmp_path, way, why, ci)
    assert result.returncode == 0, result.stdout
    assert why in result.stdout
    assert f"1 passed, 1 {'xfailed' if 'xfail' in WAYS[way] else 'skipped'}" in result.stdout


@pytest.mark.parametrize("way", WAYS)
def test_any_other_skip_fails_in_ci(tmp_path, way):
    result = run_suite(tmp_path, way, UNLISTED, ci=True)
    assert result.returncode != 0, result.stdout
    assert f"{LIST} does not list the skip 'test_skips.py" in result.stdout
    assert f": {UNLISTED}'" in result.stdout


@pytest.mark.parametrize("ci, status, said", [(False, 0, "==> SKIPPED: this suite needs a unicorn"),
                                              (True, 1, "error: CI must provide a unicorn")])
def test_a_whole_suite_is_skipped_only_outside_ci(ci, status, said):
    result = run("bash", "-c", "source scripts/lib.sh; skip_suite 'a unicorn'; echo went on",
                 ci=ci, cwd=TOP)
    assert (result.returncode, result.stdout.strip()) == (status, said)


def test_each_entry_of_the_list_stands_under_its_reason():
    paragraphs = (TOP / LIST).read_text().split("\n\n")
    assert [paragraph for paragraph in paragraphs if not paragraph.startswith("# ")] == []
