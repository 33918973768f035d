"""The rules' names and the chart's values."""

import json
import re

import jsonschema
import yaml

from harness.manual import TOP

from .release import INPUTS, lines_of

_CHART = "deploy/helm/cgmeter"
_FOR_A_PARENT_CHART = {"enabled", "global"}


def rules_in(text):
    """Yields each rule, and its name with the labels that it sets."""
    for group in yaml.safe_load(text).get("groups", []):
        for rule in group["rules"]:
            kind = "record" if "record" in rule else "alert"
            labels = [f"{key}={value}" for key, value in sorted(rule.get("labels", {}).items())]
            yield rule, " ".join([kind, rule[kind], *labels])


def rules(site, top=TOP):
    texts = {path.name: path.read_text() for path in (top / "deploy/prometheus").glob("*.yml")}
    texts["cgmeter rules"] = site.run("rules").stdout
    for group in yaml.safe_load(texts["cgmeter rules"])["groups"]:
        flag = "--perf.groups=" + group["name"].removeprefix("cgmeter-")
        texts[f"cgmeter rules {flag}"] = site.run("rules", flag).stdout
    return {f"{source}: {name}" for source, text in texts.items() for _, name in rules_in(text)}


def _leaves(value, path=()):
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _leaves(member, (*path, key))
    else:
        yield path, value


def _choices(schema, path=()):
    choices = [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
    yield from ((path, choice) for choice in choices)
    for key, member in schema.get("properties", {}).items():
        if isinstance(member, dict):  # and not true or false, which are schemas too
            yield from _choices(member, (*path, key))


def _merged(defaults, given):
    """As Helm does it: maps are merged, and null takes a key out."""
    if not (isinstance(defaults, dict) and isinstance(given, dict)):
        return given
    both = {**defaults, **{key: _merged(defaults.get(key), given[key]) for key in given}}
    return {key: value for key, value in both.items() if value is not None}


class _Chart:
    def __init__(self, top):
        self.defaults = yaml.safe_load((top / _CHART / "values.yaml").read_text())
        self.schema = json.loads((top / _CHART / "values.schema.json").read_text())
        templates = "".join(path.read_text() for path in (top / _CHART / "templates").iterdir()
                            if path.name != "NOTES.txt")
        paths = re.findall(r"\.Values\.([\w.]+)", templates)
        self._read = {tuple(path.split(".")) for path in paths}
        for keys in re.findall(r'pick \.Values((?: "\w+")+)', templates):
            self._read.update((key,) for key in re.findall(r"\w+", keys))
        self._read.update((key,) for key in _FOR_A_PARENT_CHART)

    def allows(self, values):
        return jsonschema.Draft7Validator(self.schema).is_valid(_merged(self.defaults, values))

    def reads(self, values):
        return all(any(path[:len(read)] == read for read in self._read)
                   for path, _ in _leaves(values))


def offered_values():
    chart = _Chart(TOP)
    offered = lines_of(INPUTS / "chart-values.txt")
    for path, value in [*_leaves(chart.defaults), *_choices(chart.schema)]:
        for key in reversed(path):
            value = {key: value}
        if chart.allows(value):  # a choice that needs another value is among the inputs
            offered.add(json.dumps(value))
    return offered


def chart_values(_, facts, top=TOP):
    """A fact is a values file. It holds if the schema allows it and a template reads all of it."""
    chart = _Chart(top)
    return {fact for fact in facts
            if chart.allows(json.loads(fact)) and chart.reads(json.loads(fact))}
