"""The manual's own words, for tests that run them."""

import re
from pathlib import Path

TOP = Path(__file__).parents[2]
_SUBJECT_LABEL = re.compile(r"id|name|image|container|pod|namespace|container_(label|env)_.*"
                            r"|machine_id|system_uuid|boot_id")


def code_block(page, start):
    """The fenced block on that page whose text begins with `start`."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (TOP / page).read_text(), re.MULTILINE | re.DOTALL)
    [block] = [block for block in blocks if block.startswith(start)]
    return block


def documented_families():
    """Name -> (type, labels), from the rows of docs/reference/metrics.md."""
    rows = re.findall(r"^\| `(\w+)` \| (counter|gauge|summary|histogram) \|([^|]*)\|",
                      (TOP / "docs/reference/metrics.md").read_text(), flags=re.MULTILINE)
    assert len(rows) == len({name for name, _, _ in rows})
    return {name: (kind, set(re.findall(r"`(\w+)`", labels))) for name, kind, labels in rows}


def served_families(scrapes):
    """As documented_families()."""
    served = {}
    for scrape in scrapes:
        for name, family in scrape.families.items():
            labels = served.setdefault(name, (family.type, set()))[1]
            labels.update(key for sample in family.samples for key in sample.labels
                          if not _SUBJECT_LABEL.fullmatch(key) and key != "le")
    return served
