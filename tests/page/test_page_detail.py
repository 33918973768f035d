"""One cgroup's charts, and the status."""

import json

import pytest
from selenium.webdriver.common.keys import Keys

from harness import run_cgmeter
from page_browser import UNMEASURED, number
from page_node import WORKLOAD, limit
from page_proxy import Proxy

# Clocks under the hardware's names, which any machine can count. Both count the same time.
CLOCKS_AS_HARDWARE = ("--perf.events=software/config=0,name=cycles/,"
                      "software/config=0,name=instructions/")


def has_value(chart):
    return number(chart["values"][0]) > 0


def test_each_counter_has_a_chart_with_its_coverage(page, daemon, shop):
    page.open(daemon.url, sort="name")
    page.click_text("api")
    charts = page.until_chart("cpu-clock", has_value)
    for event in ("cpu-clock", "context-switches", "cpu-migrations", "page-faults"):
        assert charts[event]["coverage"] == "100%"
        assert charts[event]["line"]
    assert charts["CPU"]["values"][-1] == "0.1 CPUs"
    assert number(charts["cpus_utilized"]["values"][0]) == pytest.approx(
        number(charts["cpu-clock"]["values"][0]), abs=0.006)
    assert charts["Network"]["absence"].startswith("Not measured")
    for fact in ("checkout-0", "example/api:2", shop.api.id):
        assert fact in page.text("#facts")

    page.until_chart("cpu-clock", lambda chart: chart["line"].count("L") >= 2)
    page.press("p", Keys.LEFT)
    assert page.text("#moment").startswith("Values at")
    page.until(lambda: page.press(Keys.LEFT) or page.charts()["CPU"]["values"][0] == UNMEASURED,
               "the first reading, which has no rates")

    page.find("#facts a").click()
    page.until(lambda: page.text("#detail-title") == "checkout-0", "the pod")


def test_the_table_names_the_culprit_and_the_detail_links_to_it(page, node):
    victim, hog = node.docker("victim", "example/kv:7"), node.docker("<b>hog", "example/x:1")
    limit(node.docker("limited", "example/api:2"), cpus=0.1).spawn(*WORKLOAD, "spin")
    node.docker("calm", "example/api:2").spawn("sleep", "infinity")
    for cgroup in (victim, hog):
        cgroup.spawn("taskset", "1", *WORKLOAD, "spin")
    with node.daemon() as daemon:
        page.open(daemon.url, sort="name").poll_every_second()
        page.until_row("victim", lambda row: row["heldBack"].startswith("<b>hog"))
        page.until_row("limited", lambda row: row["heldBack"].startswith("own quota"))
        page.until_row("calm", lambda row: row["heldBack"] == "nothing")
        page.open(daemon.url, cgroup=victim.id).poll_every_second()
        charts = page.until_chart("Waiting for a CPU", has_value)
        waits = [number(value) for value in charts["Waiting for a CPU"]["values"]]
        used = number(charts["CPU"]["values"][0])
        # A spinner waits whenever it doesn't run, and the hog runs as much as it does.
        assert used + sum(waits) == pytest.approx(1, abs=0.25)
        assert waits[0] > used / 2
        assert "behind <b>hog" in page.text("#verdict")
        page.until(lambda: page.find("#verdict a").click() or True, "the link to the culprit")
        page.until(lambda: page.text("#detail-title") == "<b>hog", "the culprit")


def test_formulas_are_the_daemons(page, shop, tmp_path):
    formulas = {"mixed": "(instructions * 7 - cycles) / (cycles + cycles)",
                "bounded": "min(mixed, 2) + max(mixed, 4)",
                "undefined": "cycles / alignment-faults"}
    (tmp_path / "own.json").write_text(json.dumps({"description": "", "variants": [{
        "events": CLOCKS_AS_HARDWARE.partition("=")[2] + ",alignment-faults",
        "metrics": [{"name": name, "formula": formula, "unit": "units", "description": "A test."}
                    for name, formula in formulas.items()]}]}))
    with shop.node.daemon(CLOCKS_AS_HARDWARE, f"--perf.groups-dir={tmp_path}", "--perf.groups=own",
                          "--perf.aggregate=cpu") as daemon:
        page.open(daemon.url)
        page.until_row("api", lambda row: 0.9 < number(row["metric:instructions_per_cycle"]) < 1.1)
        page.click_text("api")
        charts = page.until_chart("mixed", lambda chart: 2.9 < number(chart["values"][0]) < 3.1)
    assert number(charts["bounded"]["values"][0]) == 6
    assert charts["undefined"]["values"] == [UNMEASURED]  # a division by zero


@pytest.mark.parametrize("values, rate, coverage", [
    ([2e9, 0.25], "2.00G/s", "25%"),
    ([None, 0], UNMEASURED, "0%"),
    ([0, None], "0/s", UNMEASURED),
], ids=["multiplexed", "starved", "idle"])
def test_a_hardware_counter_shows_how_much_was_measured(page, daemon, shop, values, rate, coverage):
    def add_hardware_event(live):
        live["events"].append({"name": "retired", "kind": "core", "counted": True})
        live["keys"][:0] = ["rate:retired", "coverage:retired"]
        for cgroup in live["cgroups"]:
            cgroup["values"][:0] = values

    with Proxy(daemon.url, add_hardware_event) as proxy:
        page.open(proxy.url, cgroup=shop.api.id)
        chart = page.until_chart("cpu-clock", has_value)["retired"]
    assert (chart["values"], chart["coverage"]) == ([rate], coverage)
    assert bool(chart["line"]) == (rate != UNMEASURED)


def test_the_hosts_idle_time_is_not_taken_for_work(page, shop):
    with shop.node.daemon("--perf.groups=scheduler", "--no-collector.cpu",
                          "--no-collector.filesystem", include="/") as daemon:
        page.open(daemon.url, cgroup="/")
        charts = page.until_chart("switches_per_second", has_value)
    assert "cpu-clock (with idle time)" in charts
    assert charts["CPU"]["values"][0] == charts["cpus_utilized"]["values"][0] == UNMEASURED


def test_a_link_to_an_unknown_cgroup_says_so(page, daemon):
    page.open(daemon.url, cgroup="/nowhere")
    assert page.text("#detail-absence") == "The daemon reports no such cgroup."


def test_the_status_is_what_check_prints(page, node):
    node.tree.child("docker/" + "0" * 64)  # a container that no runtime knows
    with node.daemon() as daemon:
        page.open(daemon.url)
        page.until(lambda: page.text("#status-badge"), "the badge")
        page.find("#to-status").click()
        shown = page.until(lambda: page.text("#findings"), "the findings")
    flags = [flag for flag in daemon.command if flag.startswith(("--cgroup.", "--runtime."))]
    printed = " ".join(run_cgmeter("check", *flags).stdout.split())
    for text in ("layout at /sys/fs/cgroup", "no name for 1 of 1 containers",
                 "Let cgmeter read the runtime's state"):
        assert text in printed and text in shown
    assert f"{shown.count('Warning')} warning" in page.text("#status-summary")
