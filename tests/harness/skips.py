"""A pytest plugin: in CI, a skip fails unless tests/fixtures/expected-skips.txt lists it."""

import os
from fnmatch import fnmatchcase

import pytest

from .manual import TOP

LIST = "tests/fixtures/expected-skips.txt"


def _is_expected(skip):
    return any(fnmatchcase(skip, line) for line in (TOP / LIST).read_text().splitlines()
               if not line.startswith("#"))


def _judge(report):
    if not report.skipped or os.environ.get("CI") != "true":
        return
    if hasattr(report, "wasxfail"):  # an excused failure is a skip by another name
        reason = report.wasxfail.removeprefix("reason: ")
    else:
        reason = report.longrepr[2].removeprefix("Skipped: ")
    skip = f"{report.nodeid}: {reason}"
    if not _is_expected(skip):
        vars(report).pop("wasxfail", None)  # or pytest would not count the failure
        report.outcome = "failed"
        report.longrepr = f"{LIST} does not list the skip '{skip}'"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    _judge((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    _judge((yield).get_result())
