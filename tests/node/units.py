"""The guest's systemd."""

import os

import pytest

from harness import output_of


def require_guest():
    """These tests rewrite /etc and restart services, which must never be the real machine's."""
    if not os.environ.get("CGMETER_TEST_NODE"):
        pytest.skip("needs the guest: use the suite's run script")


def systemctl(*args):
    return output_of("systemctl", *args)


def restart(unit):
    """However often it has been started lately."""
    if systemctl("show", "--value", "--property=ActiveState", unit) != "inactive":
        systemctl("reset-failed", unit)
    systemctl("restart", unit)
