"""The dashboards' JSON, against the types that Grafana publishes and against our own rules."""

import copy
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from grafana import DASHBOARDS, DEPLOY, PANELS, query_of
from harness import output_of, require_isolation, require_program

PANEL_TYPES = {"timeseries": "TimeSeries", "stat": "Stat", "bargauge": "BarGauge",
               "table": "Table"}
PRELUDE = """
import type { Dashboard, Panel, RowPanel } from '@grafana/schema';
import type { Dataquery } from '@grafana/grafana-foundation-sdk/prometheus';
import type * as units from '@grafana/grafana-foundation-sdk/units';
// As JSON has it, with strings for the enums.
type Plain<T> = T extends string ? `${T}` : T extends (infer U)[] ? Plain<U>[]
  : T extends object ? { [K in keyof T]: Plain<T[K]> } : T;
type Query = Omit<Dataquery, '_implementsDataqueryVariant'>;
type Unit = (typeof units)[keyof typeof units];
""" + "".join(
    f"import type * as {kind} from '@grafana/schema/dist/esm/raw/composable/{kind}/panelcfg/x/"
    f"{name}PanelCfg_types.gen';\n" for kind, name in PANEL_TYPES.items())
# In place of the kubelet, cgmeter's own families stay in its own job. A query takes them from there
# only for the instances of the chosen job, whose selector follows.
OWN_JOB_BESIDE_THE_KUBELETS = re.compile(
    r'\w+\{job="cgmeter",.*\}\s+and on \(instance\) (?=container_scrape_error\{)')
MISTAKES = {
    "unknown_key": lambda panel: panel.update(titel="CPU"),
    "unknown_unit": lambda panel: panel["fieldConfig"]["defaults"].update(unit="bytes/s"),
    "unknown_choice": lambda panel: panel["options"].update(colorMode="rainbow"),
    "missing_query": lambda panel: panel["targets"][0].pop("expr"),
}


def as_typescript(dashboard):
    """The dashboard's type leaves a panel's options and queries open, so each is typed too."""
    parts = [("Dashboard", dashboard)]
    for panel in dashboard["panels"]:
        parts.append(("RowPanel" if panel["type"] == "row" else "Panel", panel))
        if panel["type"] != "row":
            defaults = panel["fieldConfig"]["defaults"]
            parts += [(f"{panel['type']}.Options", panel["options"]), ("Unit", defaults["unit"]),
                      ("Query[]", panel["targets"])]
            if "custom" in defaults:
                parts.append((f"{panel['type']}.FieldConfig", defaults["custom"]))
    return PRELUDE + "".join(f"export const part{i}: Plain<{kind}> = {json.dumps(value)};\n"
                             for i, (kind, value) in enumerate(parts))


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """The compiler's errors for each dashboard, and for a copy with each mistake."""
    require_isolation()
    directory = tmp_path_factory.mktemp("schema")
    modules = Path(os.environ["CGMETER_GRAFANA_SCHEMA"], "node_modules")
    (directory / "node_modules").symlink_to(modules)
    documents = dict(DASHBOARDS)
    for name, spoil in MISTAKES.items():
        panel = copy.deepcopy(PANELS["containers", "Workloads"])
        spoil(panel)
        documents[name] = {**DASHBOARDS["containers"], "panels": [panel]}
    for name, document in documents.items():
        (directory / f"{name}.ts").write_text(as_typescript(document))
    result = subprocess.run(
        [require_program("node"), modules / "typescript/bin/tsc", "--noEmit", "--strict",
         "--skipLibCheck", "--lib", "es2020", "--module", "esnext", "--moduleResolution", "bundler",
         *(f"{name}.ts" for name in documents)], cwd=directory, capture_output=True, text=True)
    assert result.stderr == ""
    return {name: re.findall(rf"^{name}\.ts.*(?:\n .*)*", result.stdout, re.MULTILINE)
            for name in documents}


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboard_fits_grafanas_schema(errors, name):
    assert errors[name] == []


@pytest.mark.parametrize("name", MISTAKES)
def test_the_schema_catches(errors, name):
    assert errors[name]


def test_the_json_is_what_its_source_generates(tmp_path):
    output_of(sys.executable, "-B", DEPLOY / "grafana/source/generate.py", tmp_path)
    assert {path.stem: json.loads(path.read_text()) for path in tmp_path.iterdir()} == DASHBOARDS


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboard_has_its_variables_and_titles_of_its_own(name):
    variables = {variable["name"] for variable in DASHBOARDS[name]["templating"]["list"]}
    assert variables >= {"datasource", "node", "namespace", "pod", "kind", "container"}
    titles = [panel["title"] for panel in DASHBOARDS[name]["panels"]]
    assert len(set(titles)) == len(titles)


def test_every_panel_has_a_description_and_takes_each_family_from_one_job():
    for (name, title), panel in PANELS.items():
        assert panel["description"].endswith("."), title
        assert panel["datasource"]["uid"] == "${datasource}", title
        single = {variable["name"] for variable in DASHBOARDS[name]["templating"]["list"]
                  if variable.get("multi") is False and not variable["includeAll"]}
        selectors = re.findall(r"\b(?:container_|cgmeter_|process_|workload:)[\w:]+(\{.*?\})?",
                               OWN_JOB_BESIDE_THE_KUBELETS.sub("", query_of(panel)))
        assert selectors, title
        for matchers in selectors:
            assert re.search(r'\bjob="\$(\w+)"', matchers)[1] in single, title
