"""Each kind of thing that is frozen, and how to learn what holds now."""

import functools
from dataclasses import dataclass
from typing import Callable

from harness import binary

from . import deployed, served, settings, stored
from .site import temporary_site
from .stat_fields import stat_fields


@dataclass(frozen=True)
class Category:
    """`observe` takes a Site and returns the facts that hold.

    With `offered`, facts are things to try: that lists the build's own, and `observe` takes some as
    its second argument and returns those that work.
    """

    observe: Callable
    offered: Callable = None

    def holding(self, files, facts):
        with temporary_site(files) as site:
            return self.observe(site, facts) if self.offered else self.observe(site)


CATEGORIES = {
    "flags": Category(settings.flags, settings.offered_flags),
    "defaults": Category(settings.defaults),
    "config-keys": Category(settings.config_keys, settings.offered_keys),
    "routes": Category(served.routes),
    "series": Category(served.series),
    "perf-series": Category(served.perf_series),
    "bpf-series": Category(served.bpf_series),
    "stat-fields": Category(stat_fields),
    "rules": Category(deployed.rules),
    "chart-values": Category(deployed.chart_values, deployed.offered_values),
    "stored-config": Category(stored.stored_config),
    "stored-perf": Category(stored.stored_perf),
    "stored-web": Category(stored.stored_web),
}


@functools.cache
def _observed(category, files, _binary):
    return CATEGORIES[category].holding(files, None)


def removals(release, category):
    """The release's facts that no longer hold."""
    facts = release.facts(category)
    if CATEGORIES[category].offered:
        return sorted(facts - CATEGORIES[category].holding(release.files, facts))
    return sorted(facts - _observed(category, release.files.resolve(), binary()))
