"""Facts from the JSON and YAML files that cgmeter ships."""

import json
from typing import Any

import yaml

from paths import TOP, read


def named_groups() -> dict[str, Any]:
    return {path.stem: json.loads(read(path))
            for path in sorted(TOP.glob("config/groups/*.json"))}


def _rules(file: str) -> list[dict[str, Any]]:
    groups = yaml.safe_load(read(f"deploy/prometheus/{file}"))["groups"]
    return [rule for group in groups for rule in group["rules"]]


def alerts() -> dict[str, dict[str, Any]]:
    return {rule["alert"]: rule for rule in _rules("alerts.yml")}


def records() -> dict[str, list[str]]:
    """The recording rules' names, by their level: the part before the first colon."""
    by_level: dict[str, list[str]] = {}
    for rule in _rules("rules.yml"):
        by_level.setdefault(rule["record"].partition(":")[0], []).append(rule["record"])
    return by_level
