"""The recording rules that `cgmeter rules` prints, evaluated by promtool."""

import json
import re
import zlib

import pytest

from harness import run_cgmeter
from harness.manual import TOP
from rule_tests import counter, expect, hardware_event, run_cases

GROUPS = {path.stem: json.loads(path.read_text())
          for path in sorted(TOP.glob("config/groups/*.json"))}
SOFTWARE = {"cpu-clock", "context-switches", "cpu-migrations", "page-faults", "major-faults"}
NAME = re.compile(r"(?<![\w.])(?!min\(|max\()[A-Za-z_][\w.:-]*")


def events_of(variant):
    """The `event` labels that a host exports, from a list in perf's syntax."""
    named = re.sub(r"\w+/[^/]*\bname=([\w-]+)[^/]*/", r"\1", variant["events"])
    return set(NAME.findall(named))


def formulas_of(variant):
    """By metric, with the earlier metrics that each names written out."""
    formulas = {}
    for metric in variant["metrics"]:
        formulas[metric["name"]] = NAME.sub(
            lambda found: f"({formulas[found[0]]})" if found[0] in formulas else found[0],
            metric["formula"])
    return formulas


def rate_of(event):
    """Differs from event to event, so that a rule with a wrong event has a wrong value."""
    return 1000 * (100 + zlib.crc32(event.encode()) % 900)


def evaluate(formula):
    """By Python's arithmetic, not by the parser under test."""
    return eval(NAME.sub(lambda found: str(rate_of(found[0])), formula),
                {"__builtins__": {"min": min, "max": max}})


def series_of(event, rate, enabled=1, running=0.5, **labels):
    if event in SOFTWARE:
        return [counter("container_perf_events_total", rate, event=event, **labels)]
    return hardware_event(rate, enabled, running, event=event, **labels)


def write_rules(directory, *flags):
    result = run_cgmeter("rules", *flags)
    assert result.returncode == 0, result.stderr
    (directory / "rules.yml").write_text(result.stdout)
    return [directory / "rules.yml"]


def record(metric, window="5m"):
    return f"container:perf_{metric}:rate{window}"


@pytest.mark.parametrize("group", GROUPS)
def test_each_variants_host_gets_its_own_formula_and_a_starved_one_nothing(tmp_path, group):
    series, answers = [], {}
    for number, variant in enumerate(GROUPS[group]["variants"]):
        host = f"variant{number}"
        for event in events_of(variant):
            series += series_of(event, rate_of(event), instance=host, id="/busy")
            if group != "scheduler":
                series += series_of(event, 0, 0, 0, instance=f"{host}-idle", id="/idle")
                series += series_of(event, rate_of(event) * (event in SOFTWARE), 1, 0,
                                    instance=f"{host}-starved", id="/starved")
        for metric, formula in formulas_of(variant).items():
            answers.setdefault(metric, {})[host] = evaluate(formula)
    # A variant without a metric of its own still gets another's, if it has the events for it.
    for number, variant in enumerate(GROUPS[group]["variants"]):
        for other in GROUPS[group]["variants"]:
            for metric, formula in formulas_of(other).items():
                if set(NAME.findall(formula)) <= events_of(variant):
                    answers[metric].setdefault(f"variant{number}", evaluate(formula))
    expectations = []
    for metric, values in answers.items():
        scale = 1000 / (max(values.values()) or 1)  # for six digits, whatever the unit
        expectations.append(expect(f"{scale} * {record(metric)}", "instance",
                                   {host: scale * value for host, value in values.items()}))
    run_cases(tmp_path, series, expectations, write_rules(tmp_path, f"--perf.groups={group}"))


def test_known_figures_with_all_groups_at_once(tmp_path):
    rates = {"cpu-clock": 5e8, "cycles": 1.5e9, "instructions": 3e9, "llc_misses": 6e6,
             "llc_references": 2.4e7, "branches": 6e8, "branch-misses": 1.2e7,
             "context-switches": 1000}
    series = [s for event, rate in rates.items() for s in series_of(event, rate, id="/a")]
    answers = {"instructions_per_cycle": 2, "cycles_per_instruction": 0.5, "clock_mhz": 3000,
               "llc_mpki": 2, "llc_miss_ratio": 0.25, "branch_miss_ratio": 0.02,
               "memory_read_bytes_per_second": 384e6, "cpus_utilized": 0.5,
               "microseconds_per_switch": 500}
    run_cases(tmp_path, series,
              [expect(record(metric), "id", {"/a": value}) for metric, value in answers.items()],
              write_rules(tmp_path))


def test_one_starved_event_takes_away_only_its_own_metrics(tmp_path):
    series = (series_of("cpu-clock", 1e9, id="/a") + series_of("cycles", 2e9, id="/a")
              + series_of("instructions", 0, 1, 0, id="/a"))
    run_cases(tmp_path, series, [expect(record("instructions_per_cycle"), "id", {}),
                                 expect(record("cycles_per_instruction"), "id", {}),
                                 expect(record("clock_mhz"), "id", {"/a": 2000})],
              write_rules(tmp_path, "--perf.groups=ipc"))


def test_a_measured_zero_is_a_value(tmp_path):
    series = (series_of("instructions", 1e9, id="/a") + series_of("branch-misses", 0, id="/a")
              + series_of("cpu-clock", 0, id="/idle")
              + series_of("context-switches", 0, id="/idle"))
    run_cases(tmp_path, series, [expect(record("branch_mpki"), "id", {"/a": 0}),
                                 expect(record("cpus_utilized"), "id", {"/idle": 0}),
                                 expect(record("switches_per_second"), "id", {"/idle": 0}),
                                 expect(record("microseconds_per_switch"), "id", {})],
              write_rules(tmp_path))


def test_the_root_has_no_figure_that_its_idle_time_would_spoil(tmp_path):
    series = [s for event in ("cpu-clock", "cycles", "instructions", "context-switches")
              for s in series_of(event, 1e9, id="/")]
    run_cases(tmp_path, series, [expect(record("clock_mhz"), "id", {}),
                                 expect(record("cpus_utilized"), "id", {}),
                                 expect(record("microseconds_per_switch"), "id", {}),
                                 expect(record("instructions_per_cycle"), "id", {"/": 1})],
              write_rules(tmp_path))


def test_a_users_own_group_and_window(tmp_path):
    formulas = {"kernel_share": "(cycles - cycles:u) / cycles",
                "ordered": "8 - cycles / cycles:u / 2 * 3 - 1"}
    (tmp_path / "mine.json").write_text(json.dumps({
        "version": 1, "description": "Cycles in the kernel",
        "variants": [{"events": "{cycles,cycles:u}", "metrics": [
            {"name": name, "formula": formula, "unit": "ratio", "description": "A share."}
            for name, formula in formulas.items()]}]}))
    series = (series_of("cycles", 4e9, id="/a") + series_of("cycles:u", 3e9, id="/a")
              + series_of("cycles", 4e9, id="/starved")
              + series_of("cycles:u", 0, 1, 0, id="/starved"))
    run_cases(tmp_path, series, [expect(record("kernel_share", "2m"), "id", {"/a": 0.25}),
                                 expect(record("ordered", "2m"), "id", {"/a": 5})],
              write_rules(tmp_path, f"--perf.groups-dir={tmp_path}", "--perf.groups=mine",
                          "--window=2m"))


def test_min_and_max_have_a_value_only_if_both_arguments_do(tmp_path):
    formulas = {"least": "min(r1, r2)", "most": "max(r1, r2)", "floor": "max(r1 - r2, 0)",
                "ceiling": "min(5, r1)", "nested": "r1 / max(least - 2, 0)"}
    (tmp_path / "mine.json").write_text(json.dumps({"variants": [{"events": "r1,r2", "metrics": [
        {"name": name, "formula": formula} for name, formula in formulas.items()]}]}))
    rates = {"/less": (2, 7), "/more": (9, 4), "/equal": (3, 3), "/no-r1": (0, 1), "/no-r2": (1, 0)}
    series = [s for cgroup, pair in rates.items() for event, rate in zip(("r1", "r2"), pair)
              for s in series_of(event, rate, running=0.5 if rate else 0, id=cgroup)]
    answers = {"least": {"/less": 2, "/more": 4, "/equal": 3},
               "most": {"/less": 7, "/more": 9, "/equal": 3},
               "floor": {"/less": 0, "/more": 5, "/equal": 0},
               "ceiling": {"/less": 2, "/more": 5, "/equal": 3, "/no-r2": 1},
               "nested": {"/more": 4.5, "/equal": 3}}
    run_cases(tmp_path, series,
              [expect(record(metric), "id", values) for metric, values in answers.items()],
              write_rules(tmp_path, f"--perf.groups-dir={tmp_path}", "--perf.groups=mine"))


def test_topdown_tells_apart_cpus_that_differ_only_in_constants(tmp_path):
    """The figures are those of Arm's formulas; tests/unit/topdown_test.cpp has the same."""
    series = []
    for core, width in (("early_n2", 5), ("n2", 5), ("v1", 8), ("v2", 8)):
        rates = {f"{core}_cycles": 3000, "backend_slots": 1320 * width, "mispredicts": 18,
                 "frontend_slots": 780 * width + 3000 * (core == "early_n2"),
                 "retired_ops": 4050, "speculated_ops": 4500}
        series += [s for event, rate in rates.items()
                   for s in series_of(f"td_{event}", rate, instance=core, id="/a")]
    answers = {"frontend_bound": (0.254, 0.236), "backend_bound": (0.422, 0.44),
               "retiring": (0.27, 0.27), "bad_speculation": (0.054, 0.054)}
    run_cases(tmp_path, series,
              [expect(record(f"topdown_{metric}"), "instance",
                      {"early_n2": others, "n2": others, "v1": v1, "v2": others})
               for metric, (others, v1) in answers.items()],
              write_rules(tmp_path, "--perf.groups=topdown"))


def test_a_users_group_of_uncore_events(tmp_path):
    (tmp_path / "imc.json").write_text(json.dumps({"variants": [{
        "events": "uncore_imc/cas_count_read,name=reads/",
        "metrics": [{"name": "read_bytes", "formula": "reads * 64"}]}]}))
    series = []
    for instance, ratio in (("counting", 1), ("starved", 0)):
        for socket in "01":
            labels = {"event": "reads", "id": "/", "instance": instance, "pmu": "uncore_imc_0",
                      "socket": socket}
            series.append(counter("container_perf_uncore_events_total", 1000 * ratio, **labels))
            # All that matters of the ratio is whether it was ever above 0.
            series.append(counter("container_perf_uncore_events_scaling_ratio", ratio, **labels))
    run_cases(tmp_path, series, [expect(record("read_bytes"), "instance", {"counting": 128_000})],
              write_rules(tmp_path, f"--perf.groups-dir={tmp_path}", "--perf.groups=imc"))


def test_a_window_that_prometheus_could_not_hold_is_refused():
    result = run_cgmeter("rules", "--window=9999999999h")
    assert result.returncode == 2 and "--window" in result.stderr
