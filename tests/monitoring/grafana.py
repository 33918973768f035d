"""The dashboards, and what Grafana does with their variables and queries."""

import json
import re

from harness.manual import TOP

DEPLOY = TOP / "deploy"
DASHBOARDS = {path.stem: json.loads(path.read_text())
              for path in sorted((DEPLOY / "grafana").glob("*.json"))}
PANELS = {(name, panel["title"]): panel for name, dashboard in DASHBOARDS.items()
          for panel in dashboard["panels"] if panel["type"] != "row"}


def query_of(panel):
    (target,) = panel["targets"]
    return target["expr"]


def interpolate(text, variables):
    """An unknown variable is an error. "$1" belongs to label_replace."""
    return re.sub(r"\$([a-z_]+)", lambda found: variables[found[1]], text)


class View:
    """A dashboard as it opens on `prometheus`, with the variables in `chosen` set by the user."""

    def __init__(self, name, prometheus, at, **chosen):
        self._prometheus = prometheus
        self._at = at
        self.variables = {"__rate_interval": "8s", "__range": "30m"}
        self.choices = {}
        for variable in DASHBOARDS[name]["templating"]["list"]:
            if variable["type"] != "datasource":
                key = variable["name"]
                self.choices[key] = self._choices(variable)
                self.variables[key] = chosen.get(key) or self._default(variable)

    def _choices(self, variable):
        query = interpolate(variable["query"], self.variables)
        if variable["type"] == "custom":
            return query.split(",")
        if found := re.fullmatch(r"label_values\((.*), (\w+)\)", query):
            return self._prometheus.api(f"label/{found[2]}/values", **{"match[]": found[1]})
        rows = self._prometheus.api("query", query=re.fullmatch(r"query_result\((.*)\)", query)[1])
        texts = [", ".join(f'{key}="{value}"' for key, value in row["metric"].items())
                 for row in rows["result"]]
        return sorted(re.search(variable["regex"].strip("/"), text)[1] for text in texts)

    def _default(self, variable):
        saved, choices = variable["current"]["value"], self.choices[variable["name"]]
        if saved == ["$__all"]:
            return variable["allValue"]
        return saved if saved in choices or not choices else choices[0]

    def lines(self, panel):
        """What the panel draws, as {legend: [values]}. No two lines may share a legend."""
        (target,) = panel["targets"]
        query = interpolate(target["expr"], self.variables)
        if target["range"]:
            data = self._prometheus.api("query_range", query=query, start=self._at - 20,
                                        end=self._at, step=1)
        else:
            data = self._prometheus.api("query", query=query, time=self._at)
        lines = {}
        for row in data["result"]:
            legend = re.sub(r"{{(\w+)}}", lambda found: row["metric"].get(found[1], ""),
                            target["legendFormat"]).strip()
            assert legend and legend not in lines, data
            lines[legend] = [float(value) for _, value in row.get("values") or [row["value"]]]
        return lines
