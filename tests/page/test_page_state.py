"""What the page says of time that it did not watch, and of what it can't measure."""

import re

import pytest

from harness import free_port
from page_browser import UNMEASURED, number
from page_proxy import Proxy

_SKIP_AN_HOUR = "const now = Date.now; Date.now = () => now() + 3600e3"
_RECORD_STATES = """
window.states = new Set();
new MutationObserver(() => window.states.add(["#connection", "#pause", "#row-0 [data-key=cpu]"]
  .map((selector) => document.querySelector(selector).textContent).join())).observe(
    document.body, {subtree: true, childList: true});"""


def until_state(page, state):
    page.until(lambda: page.text("#connection") == state, state)


def test_a_hung_daemon_is_announced_soon_and_leaves_a_gap(page, shop):
    with shop.node.daemon() as daemon:
        page.open(daemon.url, cgroup=shop.store.id).poll_every_second()
        page.until_chart("Memory", lambda chart: chart["line"].count("L") >= 2)
        pieces = page.charts()["Memory"]["line"].count("M")
        with daemon.stopped():
            until_state(page, "No answer")  # before the request's own timeout says Unreachable
            assert "has not answered for" in page.text("#alert")
            page.find("#pause").click()
            assert "has not answered for" in page.text("#alert")
            page.until(lambda: number(page.text("#age")) >= 4, "the figures' age")
            page.keep_picture("hung")
            page.find("#pause").click()
        until_state(page, "Live")
        assert page.charts()["Memory"]["line"].count("M") == pieces + 1
        assert page.text("#alert") == ""
        page.keep_picture("gap")


def test_a_pause_keeps_the_warning_of_an_outage(page, shop):
    address = f"--web.listen-address=127.0.0.1:{free_port()}"
    with shop.node.daemon(address) as daemon:
        page.open(daemon.url, cgroup=shop.store.id).poll_every_second()
    until_state(page, "Unreachable")
    page.find("#pause").click()
    assert re.fullmatch(r"The daemon can't be reached\. These .* Paused\.", page.text("#alert"))
    with shop.node.daemon(address):
        page.find("#pause").click()
        until_state(page, "Live")
        assert page.charts()["Memory"]["line"].count("M") >= 2


def test_after_an_hours_pause_the_new_readings_are_readable(page, daemon, shop):
    page.open(daemon.url, cgroup=shop.store.id).poll_every_second()
    page.until_chart("CPU", lambda chart: chart["line"])
    page.find("#pause").click()
    page.script(_SKIP_AN_HOUR)
    page.until(lambda: page.text("#age") == "60 min old", "the age")
    page.find("#pause").click()
    until_state(page, "Live")
    assert page.text(".axis").startswith("−30 s")
    assert page.charts()["Memory"]["line"].count("M") == 1


def test_no_order_of_pauses_shows_a_wrong_state_or_loses_the_rates(page, daemon):
    page.open(daemon.url, filter="api", show="containers")
    page.find("#pause").click()  # perhaps before the second reading
    page.until_row("api", lambda row: row["cpu"] != UNMEASURED)
    page.script(_RECORD_STATES)
    for milliseconds in (0, 5, 20, 100, 400, 520, 600):
        page.driver.execute_async_script("""
            const button = document.getElementById("pause");
            button.click();
            setTimeout(() => arguments[1](button.click()), arguments[0]);""", milliseconds)
    page.find("#pause").click()
    until_state(page, "Live")
    for state in page.script("return [...window.states]"):
        connection, button, cpu = state.split(",")
        assert cpu != UNMEASURED
        assert (connection, button) not in (("Paused", "Pause"), ("Live", "Resume"))


def test_a_finger_reads_a_chart_and_a_scroll_freezes_nothing(page, daemon, shop):
    with page.as_phone():
        page.open(daemon.url, cgroup=shop.store.id).poll_every_second()
        page.until_chart("Memory", lambda chart: chart["line"].count("L") >= 4)
        page.script("document.querySelector('.plot').scrollIntoView({block: 'center'})")
        plot = page.box(".plot")
        left, right, y = plot["left"] + 5, plot["right"] - 1, plot["top"] + 30
        page.touch((right, y))
        tapped = page.until(lambda: page.text("#moment"), "a tap's values")
        page.keep_picture("phone-tap")
        page.touch(*((x, y) for x in range(int(right), int(left), -40)))
        page.until(lambda: "" < page.text("#moment") < tapped, "a drag's values")
        before = page.find("#detail").get_property("scrollTop")
        page.touch(*((left + 100, y - step) for step in range(0, 200, 20)))
        page.until(lambda: page.find("#detail").get_property("scrollTop") > before, "the scroll")
        assert page.text("#moment") == ""


@pytest.mark.parametrize("key, flags, reason", [
    ("metric:instructions_per_cycle", ["--perf.events=cs"], "--perf.groups=ipc"),
    ("metric:instructions_per_cycle", ["--no-collector.perf"], "--collector.perf"),
    ("metric:instructions_per_cycle", ["--perf.events=cs,elsewhere/cycles/"], "elsewhere/cycles/"),
    ("read", ["--no-collector.diskio"], "--collector.diskio"),
    ("written", [], "block I/O")])
def test_a_dash_leads_to_its_reason_and_fix(page, node, key, flags, reason):
    node.docker("idle", "example/batch:1")
    with node.daemon(*flags) as daemon:
        page.open(daemon.url)
        page.until_row("idle", lambda row: row["cpu"] == "0")
        page.find(f"#row-0 [data-key='{key}'] a").click()
        shown = page.until(lambda: page.text("#dash-reason"), "the reason")
        assert reason in shown and "Fix: " in shown
        page.keep_picture(f"dash-{key[:6]}")


def test_the_badge_keeps_up(page, daemon):
    with Proxy(daemon.url) as proxy:
        page.open(proxy.url).poll_every_second()
        page.until(lambda: "checked at" in page.find("#status-summary").get_property("textContent"),
                   "the first check")
        before = number(page.text("#status-badge") or "0")
        proxy.more_findings.append({"level": "warning", "topic": "new", "text": "", "fix": ""})
        page.until(lambda: number(page.text("#status-badge")) == before + 1, "the badge")
