"""./dev freeze NAME: writes down what this build and tree offer, as a release."""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from .categories import CATEGORIES
from .release import INPUTS, RELEASES, Release


def capture(release):
    shutil.copytree(INPUTS / "files", release.files)
    for name, category in CATEGORIES.items():
        offered = category.offered() if category.offered else set()
        with contextlib.redirect_stdout(io.StringIO()) as refusals:
            facts = category.holding(release.files, offered)
        if offered - facts:
            sys.exit("\n".join([f"{refusals.getvalue()}error: offered, but refused:",
                                *sorted(offered - facts)]))
        release.write(name, facts)
        print(f"{len(facts):5} {name}")


def freeze(name, parent=RELEASES):
    if not re.fullmatch(r"\w[\w.+-]*", name):
        sys.exit(f"error: '{name}' can't be a release's name")
    if (parent / name).exists():
        sys.exit(f"error: {name} is frozen already, and a release never changes")
    with tempfile.TemporaryDirectory() as scratch:  # so that a failure leaves no half of one
        draft = Release(Path(scratch, name))
        try:
            capture(draft)
        except pytest.skip.Exception as lack:
            sys.exit(f"error: a release is frozen whole: {lack.msg}")
        shutil.copytree(draft.directory, parent / name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: ./dev freeze NAME")
    freeze(sys.argv[1])
