"""Where the source is."""

from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def read(path: str | Path) -> str:
    return (TOP / path).read_text(encoding="utf-8")
