"""All that each release offered still works, but for exactly the breaks in the changelog."""

import re

import pytest

from harness.manual import TOP

from .categories import removals
from .release import breaks, given_up, releases


@pytest.mark.parametrize("release, category", [
    pytest.param(release, category, id=f"{release.name}-{category}")
    for release in releases() for category in release.categories])
def test_nothing_is_removed_but_the_listed_breaks(release, category):
    lost, listed = set(removals(release, category)), given_up(release, category)
    if unlisted := sorted(lost - listed):
        pytest.fail("\n".join([f"{release.name} offered these, and this build does not:",
                               *unlisted]), pytrace=False)
    assert not listed - lost, "these still hold, so they are no breaks"


def test_each_break_has_an_upgrade_step_and_was_once_offered():
    steps = re.findall(r"^## (.*)", (TOP / "CHANGELOG.md").read_text(), re.MULTILINE)
    offered = {(category, fact) for release in releases() for category in release.categories
               for fact in release.facts(category)}
    for heading, facts in breaks().items():
        assert heading in steps
        assert facts and not facts - offered
