"""What holds of a daemon's scrapes and log, whatever is done to it."""

import collections
import re


def errors(scrape):
    """cgmeter_errors_total, by reason; 0 for one that has none."""
    return collections.Counter(
        {s.labels["reason"]: s.value for s in scrape.select("cgmeter_errors_total")})


def repeated_complaints(log):
    """The warnings and errors that are in the log more than once. A reload rightly
    repeats why it keeps the old settings, and what it no longer counts."""
    counts = collections.Counter(re.findall(r"(?m)^\S+ (?:warning|error) (.*)", log))
    return [message for message, count in counts.items()
            if count > 1 and not message.startswith(("not counting", "keeping the old"))]


class CounterWatch:
    """Asserts that no counter falls from one scrape to a later one, even across a gap."""

    def __init__(self):
        self.latest = {}

    def check(self, scrape, follows=lambda cgroup: True):
        """`follows` is given each cgroup's id, or "" for the daemon's own series."""
        for family in scrape.families.values():
            if family.type != "counter":
                continue
            for sample in family.samples:
                if follows(sample.labels.get("id", "")):
                    key = sample.name, frozenset(sample.labels.items())
                    assert sample.value >= self.latest.get(key, 0), (sample, self.latest[key])
                    self.latest[key] = sample.value
        return scrape
