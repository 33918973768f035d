"""Packages to upgrade to."""

import tempfile
from pathlib import Path

from .manual import TOP
from .service import output_of

NEW_SETTING = "// new in this version\n"


def pack_next_version(deb, directory):
    """Leaves there a .deb and an .rpm of a later version, whose config file ends in NEW_SETTING."""
    version, architecture = output_of(
        "dpkg-deb", "--show", "--showformat=${Version} ${Architecture}", deb).split()
    directory.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as root:
        output_of("dpkg-deb", "--extract", deb, root)
        with Path(root, "etc/cgmeter/config.json").open("a") as settings:
            settings.write(NEW_SETTING)
        for packer in ("pack-deb", "pack-rpm"):
            output_of(TOP / "scripts" / packer, root, f"{version}.1", architecture, directory)
