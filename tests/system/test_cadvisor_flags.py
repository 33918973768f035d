"""The flags of docs/reference/cadvisor.md, against the program.

The program prints no list of them. tests/fixtures/cadvisor-flags.txt is one, and a unit test holds
it to the program's own.
"""

import re

import pytest

from harness import run_cgmeter
from harness.fixture_host import FixtureHost
from harness.manual import TOP

_, TRANSLATED, REFUSED, WITHOUT_EFFECT = (
    re.findall(r"`-(\w[\w-]*)`", section)
    for section in re.split(r"^#+ (?:Flags|Refused|Accepted, with no effect)$",
                            (TOP / "docs/reference/cadvisor.md").read_text(), flags=re.MULTILINE))


def test_docs_name_each_flag_and_no_other():
    flags = (TOP / "tests/fixtures/cadvisor-flags.txt").read_text().split()
    assert sorted({*TRANSLATED, *REFUSED, *WITHOUT_EFFECT}) == flags


@pytest.mark.parametrize("flag", REFUSED)
def test_a_refused_flag_ends_the_start(flag):
    result = run_cgmeter("--web.listen-address=127.0.0.1:0", f"-{flag}=x")
    assert result.returncode == 2
    assert f"-{flag}: cgmeter " in result.stderr


def test_the_flags_without_effect_are_named_as_such(tmp_path):
    """0 is a valid text, switch and duration."""
    with FixtureHost(tmp_path, "v2").daemon(*(f"-{flag}=0" for flag in WITHOUT_EFFECT)) as daemon:
        named = re.search(r"have no effect here: (.*)", daemon.log)[1].split()
    assert sorted(named) == sorted(f"-{flag}" for flag in WITHOUT_EFFECT)
