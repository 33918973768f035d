"""The alerts that would fire if the counters went on as they did between two scrapes."""

import json

from harness import output_of, require_program
from harness.manual import TOP

_MINUTES = 25  # longer than a rate's window and any alert's `for` together
_FIRING = 'count by (alertname, neighbor) (ALERTS{alertstate="firing", alertname=~"Container.*"})'
_GROUPS = ["cgmeter-containers", "cgmeter-contention", "cgmeter-container-alerts"]


def _selector(name, labels):
    return name + "{" + ", ".join(f"{key}={json.dumps(text)}" for key, text in labels.items()) + "}"


def _continued(earlier, later, seconds, cgroup_id):
    for family in later.families.values():
        for sample in later.select(family.name, id=cgroup_id):
            step = 0
            if family.type == "counter":
                step = 60 * (sample.value - earlier.total(sample.name, **sample.labels)) / seconds
            yield {"series": _selector(sample.name,
                                       {**sample.labels, "job": "cgmeter", "instance": "h"}),
                   "values": f"{sample.value:f}+{step:f}x{_MINUTES}"}


def check_alerts(directory, earlier, later, seconds, cgroup_id, expected):
    """`expected` has the `neighbor` label of each alert that must fire for the cgroup, or None."""
    samples = [{"labels": _selector("", {"alertname": name, **({"neighbor": by} if by else {})}),
                "value": 1} for name, by in expected.items()]
    (directory / "alerts.yml").write_text(json.dumps({
        "rule_files": [str(TOP / f"deploy/prometheus/{name}.yml") for name in ("rules", "alerts")],
        "evaluation_interval": "1m", "group_eval_order": _GROUPS,
        "tests": [{"interval": "1m",
                   "input_series": list(_continued(earlier, later, seconds, cgroup_id)),
                   "promql_expr_test": [
                       {"expr": _FIRING, "eval_time": f"{_MINUTES}m", "exp_samples": samples}]}]}))
    output_of(require_program("promtool"), "test", "rules", directory / "alerts.yml")
