"""Packages to upgrade to, and from."""

import contextlib
import tempfile
from pathlib import Path

from .manual import TOP
from .service import output_of

NEW_SETTING = "// new in this version\n"
ADDRESS_DROP_IN = "/etc/systemd/system/cgmeter.service.d/listen-address.conf"


@contextlib.contextmanager
def _repacked(deb, directory, version):
    """Yields the package's files to edit. In `version`, {} stands for the package's own."""
    own_version, architecture = output_of(
        "dpkg-deb", "--show", "--showformat=${Version} ${Architecture}", deb).split()
    directory.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as root:
        output_of("dpkg-deb", "--extract", deb, root)
        yield Path(root)
        for packer in ("pack-deb", "pack-rpm"):
            output_of(TOP / "scripts" / packer, root, version.format(own_version), architecture,
                      directory)


def pack_next_version(deb, directory):
    """Leaves there a .deb and an .rpm of a later version, whose config file ends in NEW_SETTING."""
    with _repacked(deb, directory, "{}.1") as root:
        with (root / "etc/cgmeter/config.json").open("a") as settings:
            settings.write(NEW_SETTING)


def pack_version_open_to_the_network(deb, directory):
    """The same for an earlier version, with the config file's address and the unit of d0bcc43."""
    with _repacked(deb, directory, "0.0.1") as root:
        (root / "etc/cgmeter/config.json").write_text(
            '{\n  "version": 1,\n  "web": {\n    "listen-address": ":8080"\n  }\n}\n')
        unit = root / "usr/lib/systemd/system/cgmeter.service"
        unit.write_text("".join(line for line in unit.read_text().splitlines(keepends=True)
                                if "CGMETER_LISTEN_ADDRESS" not in line))
