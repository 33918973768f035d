"""Grafana's JSON for panels, variables and a dashboard."""

from textwrap import indent
from typing import Any

from queries import LEGEND

Json = dict[str, Any]

_DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
_GRID_COLUMNS = 24
_ON_TIME_RANGE_CHANGE = 2
_REDUCE_TO_LATEST = {"calcs": ["lastNotNull"], "fields": "", "values": False}
_BLUE = {"mode": "fixed", "fixedColor": "blue"}
_KINDS = ("container", "service", "vm", "job", "cgroup")
# "All" must also match a series that lacks the label.
_ANY_NUMBER = {"multi": True, "includeAll": True, "allValue": ".*",
               "current": {"text": ["All"], "value": ["$__all"]}}


def _panel(kind: str, title: str, description: str, expression: str, legend: str,
           defaults: Json, options: Json, size: tuple[int, int]) -> Json:
    over_time = kind == "timeseries"
    return {
        "type": kind, "title": title, "description": description, "datasource": _DATASOURCE,
        "gridPos": {"w": size[0], "h": size[1]},
        "targets": [{"refId": "A", "datasource": _DATASOURCE, "editorMode": "code",
                     "expr": expression, "legendFormat": legend, "range": over_time,
                     "instant": not over_time}],
        "fieldConfig": {"defaults": {"min": 0, **defaults}, "overrides": []},
        "options": options,
    }


def graph(title: str, unit: str, description: str, expression: str, legend: str = LEGEND,
          width: int = 12, empty: str = "No data") -> Json:
    """`empty` is what the panel says when there is nothing to draw."""
    defaults = {"unit": unit, "noValue": empty, "color": {"mode": "palette-classic-by-name"},
                "custom": {"drawStyle": "line", "lineWidth": 1, "fillOpacity": 8,
                           "showPoints": "auto", "spanNulls": False}}
    options = {"legend": {"showLegend": True, "displayMode": "table", "placement": "bottom",
                          "calcs": ["mean", "max", "lastNotNull"], "sortBy": "Mean",
                          "sortDesc": True},
               "tooltip": {"mode": "multi", "sort": "desc"}}
    return _panel("timeseries", title, description, expression, legend, defaults, options,
                  (width, 10))


def figure(title: str, unit: str, description: str, expression: str, empty: str = "No data",
           width: int = 6) -> Json:
    options = {"reduceOptions": _REDUCE_TO_LATEST, "orientation": "auto", "colorMode": "value",
               "graphMode": "none", "justifyMode": "auto", "textMode": "value", "wideLayout": True,
               "showPercentChange": False, "percentChangeColorMode": "standard"}
    return _panel("stat", title, description, expression, title,
                  {"unit": unit, "noValue": empty, "color": _BLUE}, options, (width, 4))


def ranking(title: str, unit: str, description: str, expression: str, width: int = 12,
            empty: str = "No data", order: str = "sort_desc") -> Json:
    options = {"reduceOptions": _REDUCE_TO_LATEST, "orientation": "horizontal",
               "displayMode": "basic", "valueMode": "text", "namePlacement": "left",
               "showUnfilled": True, "sizing": "manual", "minVizWidth": 8, "minVizHeight": 16,
               "maxVizHeight": 32,
               "legend": {"showLegend": False, "placement": "bottom", "calcs": []}}
    # Grafana hides the name of a lone bar, unless it is set.
    defaults = {"unit": unit, "noValue": empty, "color": _BLUE,
                "displayName": "${__field.labels.workload} ${__field.labels.node}"}
    if unit == "percentunit":
        defaults["max"] = 1
    return _panel("bargauge", title, description, f"{order}({expression})", LEGEND, defaults,
                  options, (width, 9))


def table(title: str, description: str, columns: list[tuple[str, str, str]], empty: str) -> Json:
    """A line for each workload. Each column has a title, a unit and an expression."""
    expression = "\nor\n".join(
        f'label_replace(max by (workload) (\n{indent(column, "  ")}\n), "figure", "{name}", "", "")'
        for name, _, column in columns)
    panel = _panel("table", title, description, expression, "{{workload}} {{figure}}",
                   {"unit": "none", "noValue": empty},
                   {"frameIndex": 0, "showHeader": True, "cellHeight": "sm"}, (_GRID_COLUMNS, 10))
    panel["targets"][0]["format"] = "table"
    first = "workload\\figure"  # as Grafana names the matrix's first column
    order = {name: index for index, (name, _, _) in enumerate(columns, start=1)}
    panel["transformations"] = [
        {"id": "groupingToMatrix", "options": {"rowField": "workload", "columnField": "figure",
                                               "valueField": "Value", "emptyValue": "null"}},
        {"id": "organize", "options": {"indexByName": {first: 0, **order},
                                       "renameByName": {first: "Workload"}}}]
    panel["fieldConfig"]["overrides"] = [
        {"matcher": {"id": "byName", "options": name},
         "properties": [{"id": "unit", "value": unit}, {"id": "decimals", "value": 2},
                        {"id": "noValue", "value": "-"}]}
        for name, unit, _ in columns]
    return panel


def stacked(panel: Json) -> Json:
    """A graph whose lines add up to a whole."""
    panel["fieldConfig"]["defaults"]["custom"].update(
        fillOpacity=60, stacking={"mode": "normal", "group": "A"})
    return panel


def choosing(uid: str, panel: Json) -> Json:
    """A click on a line or bar opens that dashboard on the workload in its label `choice`."""
    jobs = "${datasource:queryparam}&${job:queryparam}&${stats_job:queryparam}"
    panel["fieldConfig"]["defaults"]["links"] = [{
        "title": "Why is it slow?",
        "url": f"/d/{uid}?${{__url_time_range}}&{jobs}"
               "&var-container=${__field.labels.choice:percentencode}"}]
    return panel


def row(title: str) -> Json:
    return {"type": "row", "title": title, "collapsed": False, "panels": [],
            "gridPos": {"w": _GRID_COLUMNS, "h": 1}}


def _query_variable(name: str, label: str, description: str, query: str) -> Json:
    return {"type": "query", "name": name, "label": label, "description": description,
            "datasource": _DATASOURCE, "query": query, "refresh": _ON_TIME_RANGE_CHANGE, "sort": 1}


def job_variable(name: str, label: str, description: str, family: str) -> Json:
    """Exactly one of the jobs that have `family`: "cgmeter" if it does, else the first."""
    return {**_query_variable(name, label, description, f"label_values({family}, job)"),
            "multi": False, "includeAll": False, "current": {"text": "cgmeter", "value": "cgmeter"}}


def _filter_variable(name: str, description: str, query: str) -> Json:
    return {**_query_variable(name, name.capitalize(), description, query), **_ANY_NUMBER}


def _filter_variables(family: str) -> list[Json]:
    on_node = 'job="$job", node=~"$node"'
    in_pod = f'{on_node}, namespace=~"$namespace", pod=~"$pod"'
    containers = (
        f'query_result(group by (container) ('
        f'last_over_time({family}{{{in_pod}, container!~"POD|"}}[$__range]) or label_replace('
        f'last_over_time({family}{{{in_pod}, pod="", name!=""}}[$__range]), '
        f'"container", "$1", "name", "(.+)") or label_replace('
        f'last_over_time(container_workload_info{{{in_pod}, name="", kind=~"$kind"}}[$__range]), '
        f'"container", "$1", "workload", "(.+)")))')
    return [
        _filter_variable("node", "The targets' node label.",
                         f'label_values({family}{{job="$job"}}, node)'),
        _filter_variable("namespace", "Kubernetes only.",
                         f"label_values({family}{{{on_node}}}, namespace)"),
        _filter_variable("pod", "Kubernetes only.",
                         f'label_values({family}{{{on_node}, namespace=~"$namespace"}}, pod)'),
        {"type": "custom", "name": "kind", "label": "Kind", "query": ",".join(_KINDS),
         "description": "Kinds of workload. All but containers need container_workload_info.",
         **_ANY_NUMBER,
         "options": [{"text": "All", "value": "$__all", "selected": True},
                     *({"text": kind, "value": kind, "selected": False} for kind in _KINDS)]},
        {**_filter_variable("container", "A pod's container, or any other workload's name.",
                            containers), "label": "Workload", "regex": '/container="([^"]+)"/'},
    ]


def _placed(panels: list[Json]) -> list[Json]:
    """Numbers the panels and flows them over the grid."""
    placed = []
    x = y = line_height = 0
    for number, panel in enumerate(panels, 1):
        size = panel["gridPos"]
        if x + size["w"] > _GRID_COLUMNS:
            x, y, line_height = 0, y + line_height, 0
        placed.append({"id": number, **panel, "gridPos": {"x": x, "y": y, **size}})
        x += size["w"]
        line_height = max(line_height, size["h"])
    return placed


def dashboard(uid: str, title: str, description: str, jobs: list[Json], family: str,
              panels: list[Json]) -> Json:
    """`family` is one that every container has, and gives the filters their choices."""
    counts = ["5", "10", "20", "50", "100"]
    variables = [
        {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus",
         "refresh": 1},
        *jobs,
        *_filter_variables(family),
        {"type": "custom", "name": "top", "label": "Top", "query": ",".join(counts),
         "description": "How many workloads a panel shows at each moment.",
         "current": {"text": "10", "value": "10"},
         "options": [{"text": n, "value": n, "selected": n == "10"} for n in counts]},
    ]
    return {
        "uid": uid, "title": title, "description": description, "tags": ["cgmeter"],
        "schemaVersion": 39, "version": 1, "editable": True, "graphTooltip": 1, "refresh": "30s",
        "time": {"from": "now-30m", "to": "now"}, "timezone": "browser",
        "links": [{"type": "dashboards", "title": "cgmeter", "tags": ["cgmeter"], "tooltip": "",
                   "icon": "dashboard", "asDropdown": False, "includeVars": False,
                   "keepTime": True, "targetBlank": False}],
        "templating": {"list": variables},
        "panels": _placed(panels),
    }
