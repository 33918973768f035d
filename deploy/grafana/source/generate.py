#!/usr/bin/env python3
"""Writes the dashboards' JSON: beside this folder, or into the directory that is named."""

import json
import sys
from pathlib import Path

import containers
import counters
import slowness


def main() -> None:
    directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    for name, dashboard in (("containers", containers.build()), ("counters", counters.build()),
                            ("slowness", slowness.build())):
        (directory / f"{name}.json").write_text(json.dumps(dashboard, indent=2) + "\n")


if __name__ == "__main__":
    main()
