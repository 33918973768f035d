"""The release's .rpm and archive, under a real systemd."""

import pytest

from harness.manual import code_block
from harness.packages import ADDRESS_DROP_IN

EVERY_ADDRESS = {"[::]:8080", "0.0.0.0:8080", ":8080"}
LEFT_BEHIND = ("find", "/etc", "/usr", "/opt", "-name", "*cgmeter*")


def wait_for_counts(machine):
    machine.scrape_until(
        lambda scrape: scrape.total("container_perf_events_total", event="page-faults") > 0
        and scrape.select("container_cpu_wait_seconds_total"), "counts and waits")


def test_rpm_installs_upgrades_and_removes_the_service(without_package, upgrades):
    machine = without_package
    machine.run("rpm", "--install", machine.release_file("*.rpm"))
    try:
        assert (machine.unit("UnitFileState"), machine.unit("ActiveState")) == (
            "disabled", "inactive")
        machine.run("systemctl", "enable", "--now", "cgmeter")
        wait_for_counts(machine)

        pid = machine.unit("MainPID")
        machine.run("rpm", "--upgrade", upgrades["rpm"])
        assert machine.unit("MainPID") not in ("0", pid)
        assert machine.unit("UnitFileState") == "enabled"
        wait_for_counts(machine)
    finally:
        machine.run("rpm", "--erase", "cgmeter")
    assert (machine.unit("LoadState"), machine.unit("ActiveState")) == ("not-found", "inactive")
    assert machine.run(*LEFT_BEHIND) == ""


@pytest.mark.parametrize("edited, address", [
    (None, EVERY_ADDRESS), ("{}", EVERY_ADDRESS),
    ('{"web.listen-address": "127.0.0.2:9100"}', {"127.0.0.2:9100"})],
    ids=["as shipped", "no address", "an address"])
@pytest.mark.parametrize("suffix, install, remove", [
    ("deb", ["dpkg", "--install", "--force-confnew"], ["dpkg", "--purge"]),
    ("rpm", ["rpm", "--upgrade"], ["rpm", "--erase"])], ids=["deb", "rpm"])
def test_an_upgrade_keeps_the_address_that_the_host_had(without_package, earlier, upgrades, edited,
                                                        address, suffix, install, remove):
    machine = without_package
    machine.run(*install, earlier[suffix])
    try:
        machine.run("systemctl", "start", "cgmeter")
        assert machine.listen_address() in EVERY_ADDRESS  # so it has read the file that is edited
        if edited:
            machine.path("/etc/cgmeter/config.json").write_text(edited)
        for package in (machine.release_file(f"*.{suffix}"), upgrades[suffix]):
            machine.run(*install, package)
            assert machine.listen_address() in address
    finally:
        machine.run(*remove, "cgmeter")
        machine.run("rm", "-rf", "/etc/cgmeter")
    assert not machine.path(ADDRESS_DROP_IN).parent.exists()


def test_the_manuals_commands_make_a_service_of_the_archive(without_package):
    machine = without_package
    documented = code_block("docs/reference/deployment.md", "sudo mkdir")
    commands = documented.replace("sudo ", "").replace(
        "build/dist/cgmeter-*-linux-amd64.tar.gz", machine.release_file("*.tar.gz"))
    try:
        machine.run("sh", "-ec", commands)
        wait_for_counts(machine)
        assert machine.run("cat", f"/proc/{machine.unit('MainPID')}/comm") == "cgmeter"
        assert machine.run("/usr/local/bin/cgmeter", "health").endswith(": ok")
        machine.run("systemctl", "reload", "cgmeter")
        machine.wait_for(lambda: "reload" in machine.journal(), "the reload")
    finally:
        machine.run("systemctl", "disable", "--now", "cgmeter", check=False)
        machine.run("rm", "-rf", "/opt/cgmeter", "/etc/cgmeter", "/usr/local/bin/cgmeter",
                    "/etc/systemd/system/cgmeter.service")
        machine.run("systemctl", "daemon-reload")
