"""What the suite's run script has built, and a clean Debian that runs systemd."""

import os
from pathlib import Path

import pytest

from debian_machine import DebianMachine
from harness import CgroupTree, require_isolation
from harness.packages import pack_next_version, pack_version_open_to_the_network


@pytest.fixture(scope="session")
def work():
    require_isolation()
    return Path(os.environ["CGMETER_PACKAGE_WORK"])


@pytest.fixture(scope="session")
def booted(work):
    with CgroupTree() as tree, DebianMachine(work / "root", tree.child("machine")) as machine:
        yield machine


@pytest.fixture(scope="session")
def upgrades(booted):
    """The paths inside of a later version's packages, by their suffixes."""
    pack_next_version(booted.path(booted.release_file("*.deb")), booted.path("/srv/next"))
    return {suffix: booted.release_file(f"next/*.{suffix}") for suffix in ("deb", "rpm")}


@pytest.fixture(scope="session")
def earlier(booted):
    """The same for a version that listened on every address."""
    pack_version_open_to_the_network(booted.path(booted.release_file("*.deb")),
                                     booted.path("/srv/earlier"))
    return {suffix: booted.release_file(f"earlier/*.{suffix}") for suffix in ("deb", "rpm")}


@pytest.fixture
def without_package(booted):
    booted.run("dpkg", "--purge", "cgmeter")
    booted.run("systemctl", "reset-failed")
    return booted


@pytest.fixture
def machine(booted):
    """The machine, with the package installed and its settings as shipped."""
    if not booted.path("/usr/bin/cgmeter").exists():
        booted.install()
    settings = booted.path("/etc/cgmeter/config.json")
    shipped = settings.read_text()
    booted.run("systemctl", "reset-failed")  # and with that the limit on the rate of starts
    booted.run("systemctl", "start", "cgmeter")
    booted.scrape_until(lambda scrape: True, "the daemon")
    yield booted
    if settings.exists():
        settings.write_text(shipped)
        booted.run("systemctl", "stop", "cgmeter", check=False)
