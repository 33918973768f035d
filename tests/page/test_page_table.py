"""The table: its figures, order, filter, grouping and keys."""

import pytest
from selenium.webdriver.common.keys import Keys

from harness.limits import count_io_on
from page_browser import UNMEASURED, number
from page_node import WORKLOAD, new_disk

BY_NAME = ("cache-0", "store", "checkout-0", "api", "sandbox", "idle")


def test_figures_are_those_of_the_workloads(page, daemon):
    page.open(daemon.url)
    api = page.until_row("api", lambda row: 0.08 < number(row["cpu"]) < 0.12
                         and number(row["throttled"]) > 50)
    assert api["cpuLimit"] == "0.1"
    assert api["memoryLimit"] == "none"

    store = page.until_row("store", lambda row: number(row["memory"]) >= 100 << 20)
    assert store["memoryLimit"] == "128MiB"
    assert number(store["memoryShare"]) == pytest.approx(
        100 * number(store["memory"]) / (128 << 20), abs=1.5)

    # The sandbox has the pod's network, and sends three times what it gets.
    page.until_row("checkout-0", lambda row: 0 < 2.5 * number(row["received"]) < number(row["sent"])
                   < 3.5 * number(row["received"]))
    assert "L" in page.find("#row-0 .sparkline.cpu .line").get_attribute("d")


def test_disk_traffic_has_its_direction(page, node, tmp_path):
    with new_disk(tmp_path) as device, node.daemon() as daemon:
        if not device:
            pytest.skip("needs loop devices")
        backup = node.docker("backup", "example/backup:3")
        count_io_on(backup, device)
        backup.spawn(*WORKLOAD, "transfer", device)
        try:
            page.open(daemon.url)
            page.until_row("backup", lambda row: 0 < 1.8 * number(row["read"])
                           < number(row["written"]) < 2.2 * number(row["read"]))
        finally:
            backup.remove()  # frees the device


def test_a_measured_zero_differs_from_what_is_not_measured(page, daemon):
    page.open(daemon.url)
    idle = page.until_row("idle", lambda row: row["cpu"] == "0")
    assert idle["cpuLimit"] == "none"
    for key in ("throttled", "memoryShare", "received", "metric:instructions_per_cycle"):
        assert idle[key] == UNMEASURED


def test_without_the_statistics_collectors_only_the_cpu_clock_is_left(page, shop):
    off = [f"--no-collector.{name}" for name in ("cpu", "memory", "limits", "network", "pressure")]
    with shop.node.daemon(*off) as daemon:
        page.open(daemon.url)
        api = page.until_row("api", lambda row: 0.08 < number(row["cpu"]) < 0.12)
    for key in ("cpuLimit", "throttled", "cpuWait", "memory", "memoryLimit", "sent"):
        assert api[key] == UNMEASURED


def test_containers_stand_below_their_pods(page, daemon):
    page.open(daemon.url, sort="name")
    assert [(row["level"], row["name"], row["place"]) for row in page.rows()] == [
        (1, "cache-0", "data"), (2, "store", "example/kv:7"),
        (1, "checkout-0", "shop"), (2, "api", "example/api:2"), (2, "sandbox", ""),
        (1, "idle", "example/batch:1")]
    page.find("#row-0 .fold").click()
    page.until_names("cache-0", *BY_NAME[2:])

    page.find("label:has([value=containers])").click()
    page.until_names("api", "idle", "store")
    assert page.rows()[0]["place"] == "shop/checkout-0"
    page.find("label:has([value=cgroups])").click()
    page.until(lambda: {"kubepods", "burstable", "cache-0", "api"} < set(page.names()), "all")


def test_services_and_machines_stand_beside_containers(page, node):
    for cgroup in (node.docker("web", "example/web:1"),
                   node.tree.child("system.slice/nginx.service/workers"),
                   node.tree.child(r"machine.slice/machine-qemu\x2d1\x2ddb.scope")):
        cgroup.spawn("sleep", "600")
    with node.daemon() as daemon:
        page.open(daemon.url, sort="name")
        page.until_names("db", "nginx.service", "web")
        assert page.text("#count") == "3 workloads"
        page.find("label:has([value=containers])").click()
        page.until_names("web")


def test_a_pod_whose_cgroup_is_left_out_has_the_sums_of_its_containers(page, shop):
    with shop.node.daemon(include=shop.node.tree.id + "/.*/[0-9a-f]{64}") as daemon:
        page.open(daemon.url, sort="name")
        page.until_row("checkout-0", lambda row: number(row["cpu"]) > 0)
        rows = {row["name"]: row for row in page.rows()}
    assert tuple(rows) == BY_NAME
    assert number(rows["checkout-0"]["memory"]) == pytest.approx(
        number(rows["api"]["memory"]) + number(rows["sandbox"]["memory"]), rel=0.02)
    assert rows["checkout-0"]["memoryLimit"] == UNMEASURED


def test_columns_sort_both_ways_with_the_unmeasured_last(page, daemon):
    page.open(daemon.url, show="containers")
    page.until(lambda: page.names()[0] == "api", "the busiest first")
    page.click_text("Working set")
    page.until(lambda: page.names()[::2] == ["store", "idle"], "the largest first")
    page.click_text("Working set")
    page.until(lambda: page.names()[::2] == ["idle", "store"], "the smallest first")
    assert page.find("th[data-key=memory]").get_attribute("aria-sort") == "ascending"
    for order in ("descending", "ascending"):
        page.click_text("Of limit")
        heading = page.find("th[data-key=memoryShare]")
        page.until(lambda: heading.get_attribute("aria-sort") == order, order)
        assert page.names() == ["store", "api", "idle"]


def test_the_filter_looks_in_names_pods_images_paths_and_ids(page, daemon, shop):
    page.open(daemon.url, sort="name")
    for words, names in [("SHOP", BY_NAME[2:5]), ("shop api", BY_NAME[2:4]), ("kv:7", BY_NAME[:2]),
                         (".*", ()), (shop.idle.id[-20:], ()), ("/docker/", ["idle"]),
                         (shop.idle.id[-64:-56], ["idle"])]:
        page.press(Keys.ESCAPE, "/", words)
        page.until_names(*names)
        assert page.find("#empty").is_displayed() == (not names)
    assert page.text("#count") == "1 of 3 containers"
    page.driver.refresh()
    page.until_names("idle")


def test_the_keyboard_reaches_everything(page, daemon):
    def selected():
        return [row["name"] for row in page.rows() if row["selected"]]

    page.open(daemon.url, sort="name")
    for key, name in [(Keys.DOWN, "cache-0"), (Keys.END, "idle"), ("k", "sandbox"),
                      (Keys.LEFT, "checkout-0")]:
        page.press(key)
        assert selected() == [name]
    page.press(Keys.LEFT)
    page.until_names(*BY_NAME[:3], "idle")
    page.press(Keys.RIGHT, Keys.DOWN, Keys.ENTER)
    page.until(lambda: page.text("#detail-title") == "api", "the detail view")
    page.press(Keys.ESCAPE)
    page.until(page.find("#table").is_displayed, "the table")
    assert selected() == ["api"]

    page.press(Keys.TAB, Keys.ENTER)  # the first heading
    page.until(lambda: page.names()[0] == "idle", "the reverse order")
    page.press("s")
    page.until(page.find("#status").is_displayed, "the status")
    page.press("/", "kv")
    page.until_names("cache-0", "store")
    page.press(Keys.ENTER, "p")
    assert selected() == ["cache-0"]
    assert page.text("#connection") == "Paused"


def test_containers_come_and_go(page, node):
    with node.daemon() as daemon:
        page.open(daemon.url, show="pods").poll_every_second()
        assert page.text("#empty") == "No containers are reported."
        job = node.docker("job", "example/job:1")
        job.spawn(*WORKLOAD, "serve", 1)
        page.until_names("job")
        page.click_text("job")
        page.until_chart("Memory", lambda chart: chart["line"])
        job.remove()
        page.until(lambda: page.text("#detail-absence") == "This cgroup has gone.", "its end")
        assert page.charts()["Memory"]["line"]
        page.driver.back()
        page.until_names("job (ended)")
        assert page.text("#count") == "0 containers"


def test_a_thousand_cgroups_draw_only_the_rows_in_sight(page, node):
    for index in range(999):
        node.tree.child(f"job-{index}")
    with node.daemon() as daemon:
        page.open(daemon.url, sort="-name")
        assert page.text("#count") == "1,000 cgroups"  # the view for a host without containers
        assert page.names()[:2] == ["job-998", "job-997"]
        assert len(page.rows()) < 70

        page.script("document.getElementById('scroller').scrollTop = 500 * 28")
        page.until(lambda: "job-498" in page.names(), "the middle")
        indices = [int(name.removeprefix("job-")) for name in page.names()]
        assert indices == list(range(indices[0], indices[-1] - 1, -1))

        page.press(Keys.END)
        last, frame = page.find("#row-999").rect, page.find("#scroller").rect
        assert frame["y"] < last["y"] <= frame["y"] + frame["height"] - last["height"] + 1
        page.press("/", "job-77")
        page.until(lambda: page.text("#count") == "11 of 1,000 cgroups", "the filter")
