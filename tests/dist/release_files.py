"""What the suite's run script has left in build/dist."""

import platform
import re

from harness.manual import TOP

DIST = TOP / "build/dist"
VERSION = re.search(r"^ *VERSION (.*)", (TOP / "CMakeLists.txt").read_text(), re.MULTILINE)[1]
PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}
[NATIVE] = [name for name, processor in PROCESSORS.items() if processor == platform.machine()]


def folder_name(architecture=NATIVE):
    return f"cgmeter-{VERSION}-linux-{architecture}"


def archive(architecture=NATIVE):
    return DIST / f"{folder_name(architecture)}.tar.gz"


def deb(architecture=NATIVE):
    return DIST / f"cgmeter_{VERSION}_{architecture}.deb"


def rpm(architecture=NATIVE):
    return DIST / f"cgmeter-{VERSION}-1.{PROCESSORS[architecture]}.rpm"
