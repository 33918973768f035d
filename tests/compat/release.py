"""A release's frozen data."""

from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).parent / "inputs"
RELEASES = Path(__file__).parent / "releases"
BREAKS = Path(__file__).parent / "breaks.txt"


def lines_of(path):
    return {line for line in path.read_text().splitlines() if not line.startswith("#")}


@dataclass(frozen=True)
class Release:
    directory: Path

    @property
    def name(self):
        return self.directory.name

    @property
    def files(self):
        """What a user of the release might have stored."""
        return self.directory / "files"

    @property
    def categories(self):
        return sorted(path.stem for path in self.directory.glob("*.txt"))

    def facts(self, category):
        return lines_of(self.directory / f"{category}.txt")

    def write(self, category, facts):
        text = "".join(f"{fact}\n" for fact in sorted(facts))
        (self.directory / f"{category}.txt").write_text(text)


def releases():
    return [Release(path) for path in sorted(RELEASES.iterdir())]


def breaks():
    """What was given up on purpose: pairs of category and fact, by heading of CHANGELOG.md."""
    sections = [section.splitlines() for section in BREAKS.read_text().split("\n## ")[1:]]
    return {heading: {tuple(line.split(": ", 1)) for line in lines if line}
            for heading, *lines in sections}


def given_up(release, category):
    listed = {fact for pairs in breaks().values() for each, fact in pairs if each == category}
    return listed & release.facts(category)
