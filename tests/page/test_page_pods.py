"""Many pods: their ranks, names and filter, and what is left of one that was killed."""

import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness import CgroupTree, require_root, run_cgmeter
from page_browser import UNMEASURED, number
from page_node import WORKLOAD, Node, limit

REPLICA = "storefront-checkout-backend-service-7d9f6b5c48"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """25 pods without limits of their own. The last by name has the containers in trouble."""
    require_root()
    with CgroupTree() as tree:
        node = Node(tree, tmp_path_factory.mktemp("crowded"))
        for index in range(23):
            pod = node.pod("shop", f"{REPLICA}-x{index:02}kq")
            pod.container("POD", "example/pause:3")
            limit(pod.container("app", "example/app:1"), cpus=2, mebibytes=1024)
        node.pod("data", "orders-0").container("db", "example/sql:17")
        worst = node.pod("shop", "zebra-0")
        worst.container("calm", "example/app:1")
        limit(worst.container("full", "example/kv:7"), mebibytes=64).spawn(*WORKLOAD, "serve", 52)
        limit(worst.container("spin", "example/api:2"), cpus=0.02).spawn(*WORKLOAD, "spin")
        with node.daemon() as daemon:
            yield daemon


@pytest.mark.parametrize("key, container", [("throttled", "spin"), ("memoryShare", "full")])
def test_a_pod_ranks_by_its_worst_container_and_shows_it_when_folded(page, crowded, key, container):
    page.open(crowded.url, sort=f"-{key}")
    page.until_row(container, lambda row: number(row[key]) > 80)
    page.until(lambda: page.names()[:2] == ["zebra-0", container], "the worst first")
    assert page.rows()[0][key] == UNMEASURED
    page.find("#row-0 .fold").click()
    page.until_row("zebra-0", lambda row: number(row[key]) > 80)
    assert container in page.find(f"#row-0 [data-key={key}]").get_attribute("title")
    page.keep_picture(f"folded-{key}")


def test_the_filter_matches_what_is_shown_and_unfolds_it(page, crowded):
    page.open(crowded.url, sort="name")
    assert page.text("#count") == "27 containers"
    page.find("#row-0 .fold").click()
    page.until(lambda: "db" not in page.names(), "the fold")
    page.press("/", "db")
    page.until_names("orders-0", "db")
    assert page.text("#count") == "1 of 27 containers"
    page.press(Keys.ESCAPE)
    page.until(lambda: len(page.names()) > 2 and "db" not in page.names(), "the fold again")
    page.press("/", "sandbox x07")
    page.until_names(f"{REPLICA}-x07kq", "sandbox")


@pytest.mark.parametrize("show", ["pods", "containers", "cgroups"])
@pytest.mark.parametrize("word", ["sql:17", "data/orders-0/db"])
def test_the_filter_finds_an_image_and_a_whole_name_in_every_view(page, crowded, show, word):
    page.open(crowded.url, show=show, filter=word)
    page.until_names(*(["orders-0"] if show == "pods" else []), "db")


def test_a_pod_opens_to_its_containers_verdicts(page, crowded):
    page.open(crowded.url, sort="-heldBack")
    page.until(lambda: page.names()[:2] == ["zebra-0", "spin"], "the worst first")
    page.find("#row-0 .title").click()
    page.until(lambda: "spin\nIts own CPU quota held it back" in page.text("#verdict"), "a verdict")
    assert page.charts()["Throttling"]["absence"] == "Its containers have the CPU limits"
    page.keep_picture("pod-verdict")


def test_on_a_phone_a_container_has_its_pod_and_the_sorted_column_shows(page, crowded):
    with page.as_phone():
        for key in ("cpu", "memoryShare"):
            page.open(crowded.url, show="containers", sort=f"-{key}")
            page.until_row("full", lambda row: number(row["cpu"]) >= 0)
            column = page.box(f"#row-0 [data-key={key}]")
            assert page.box("#row-0 th")["right"] <= column["left"] and column["right"] <= 390.5
            assert page.text("#row-0 .place").replace("\n", "") == "shop/zebra-0"
            assert page.box("#row-0")["height"] == 28
        page.keep_picture("phone-containers")


def test_a_long_name_keeps_its_end(page, crowded):
    page.open(crowded.url, sort="name", filter="x11kq")
    start, end = (page.find(f"#row-0 .title > :{which}-child") for which in ("first", "last"))
    assert start.get_property("scrollWidth") > start.get_property("clientWidth")
    assert end.text == "-x11kq"
    assert page.box("#row-0 .title > :last-child")["right"] <= page.box("#row-0 th")["right"]


def test_on_a_phone_names_stay_and_status_uses_the_width(page, crowded):
    with page.as_phone():
        page.open(crowded.url, sort="name")
        page.script("document.getElementById('scroller').scrollLeft = 500")
        name = page.box("#row-2 th")
        assert name["left"] == 0 and 120 < name["right"] < 195
        page.keep_picture("phone-table")
        page.find("#to-status").click()
        page.until(lambda: page.text("#findings"), "the findings")
        assert page.box("#findings td:last-child")["width"] > 340
        assert page.script("return document.documentElement.scrollWidth") == 390
        page.keep_picture("phone-status")


def test_a_killed_container_has_its_final_counts_and_so_has_its_pod(page, node):
    pod = node.pod("shop", "cart-0")
    pod.container("proxy", "example/proxy:1").spawn("sleep", "infinity")
    victim = limit(pod.container("greedy", "example/kv:7"), mebibytes=16)
    with node.daemon() as daemon:
        page.open(daemon.url, cgroup=victim.id)
        page.until(lambda: "OOM kills\n0" in page.text("#facts"), "no kills")
        page.press("p")
        for _ in range(2):
            assert victim.spawn(*WORKLOAD, "serve", 64).wait(60) == -9
        victim.remove()
        daemon.scrape_until(
            lambda scrape: scrape.total("container_oom_events_total", id=victim.id) == 2, "kills")
        page.press("p")
        page.until(lambda: page.text("#detail-absence") == "This cgroup has gone.", "its end")
        assert "OOM kills\n2" in page.text("#facts")
        page.keep_picture("killed")
        page.find("#facts a").click()
        page.until(lambda: page.text("#detail-title") == "cart-0", "the pod")
        assert re.search("OOM kills\n(at least )?2", page.text("#facts"))
        assert "greedy (ended)" in page.text("#facts")
        page.press(Keys.ESCAPE)
        page.until(lambda: "greedy (ended)" in page.names(), "its row")
        assert page.text("#count") == "1 container"
    with node.daemon() as daemon:
        page.open(daemon.url, cgroup=pod.cgroup.id)
        kills = "2" if pod.cgroup.file("memory.events") else UNMEASURED
        page.until(lambda: f"OOM kills\n{kills}" in page.text("#facts"), "the kills, or a dash")


def test_the_selection_survives_its_rows_removal(page, node):
    _, second, _ = (node.docker(name, "example/job:1") for name in "abc")
    with node.daemon("--cgroup.linger=0") as daemon:
        page.open(daemon.url, sort="name").poll_every_second()
        page.find("#table").send_keys(Keys.DOWN, Keys.DOWN)
        second.remove()
        page.until_names("a", "c")
        assert [row["selected"] for row in page.rows()] == [False, True]


@pytest.mark.parametrize("label", ["container", "pod"])
def test_only_a_sandbox_is_one_whichever_labels_are_dropped(shop, label):
    with shop.node.daemon(f"--metrics.drop-labels={label}") as daemon:
        cgroups = json.loads(daemon.get("/page/live.json").body)["cgroups"]
        table = run_cgmeter("top", "-b", "-n", 1, "-d", 0.1, "--url", daemon.url).stdout
    assert [row["id"] for row in cgroups if row.get("sandbox")] == [shop.sandbox.id]
    assert "3 workloads" in table
