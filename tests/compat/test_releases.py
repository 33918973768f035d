"""All that each release offered still works."""

import pytest

from .categories import removals
from .release import releases


@pytest.mark.parametrize("release, category", [
    pytest.param(release, category, id=f"{release.name}-{category}")
    for release in releases() for category in release.categories])
def test_nothing_is_removed(release, category):
    if lost := removals(release, category):
        pytest.fail("\n".join([f"{release.name} offered these, and this build does not:", *lost]),
                    pytrace=False)
