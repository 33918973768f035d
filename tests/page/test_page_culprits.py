"""How the page names those who hold a workload back."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from page_node import WORKLOAD, limit


def spin_on_first_cpu(*cgroups):
    for cgroup in cgroups:
        cgroup.spawn("taskset", "1", *WORKLOAD, "spin")


def held_back_by(page, name, condition):
    """The cell's text, and its percentage."""
    cell = page.until_row(name, lambda row: condition(row["heldBack"]))["heldBack"]
    text, share = re.fullmatch(r"(.*\D)(\d+) ?%", cell).groups()
    return text, int(share)


def test_a_figure_beside_a_name_is_that_names(page, node):
    spin_on_first_cpu(*(node.docker(name, "example/job:1")
                        for name in ("victim", "hog0", "hog1", "hog2")))
    with node.daemon() as daemon:
        page.open(daemon.url)
        text, share = held_back_by(page, "victim", lambda cell: "%" in cell)
        assert text == "neighbours" and share > 70
        page.keep_picture("equal-hogs")


def test_a_culprit_in_another_pod_is_named_with_its_pod(page, node):
    spin_on_first_cpu(node.pod("shop", "cart-0").container("victim", "example/app:1"),
                      node.pod("shop", "orders-0").container("app", "example/app:1"))
    with node.daemon() as daemon:
        page.open(daemon.url)
        text, share = held_back_by(page, "victim", lambda cell: "app" in cell)
        assert text == "orders-0/app" and 20 < share < 56
        page.keep_picture("other-pod")


@pytest.mark.parametrize("presses_enter", [True, False])
def test_a_culprits_link_works_while_the_verdict_changes(page, node, presses_enter):
    victim = node.docker("victim", "example/job:1")
    spin_on_first_cpu(victim, *(node.docker(name, "example/job:1") for name in ("hog0", "hog1")))
    with node.daemon() as daemon:
        page.open(daemon.url, cgroup=victim.id).poll_every_second()
        page.until(lambda: "hog1" in page.text("#verdict"), "the culprits")
        link = page.find("#verdict a")
        page.script("arguments[0].focus()", link)
        for _ in range(2):
            shown = page.text("#verdict")
            page.until(lambda: page.text("#verdict") != shown, "a new verdict")
        page.press(Keys.ENTER) if presses_enter else link.click()
        page.until(lambda: page.text("#detail-title") == "hog0", "the culprit")


def test_a_culprit_that_is_not_reported_has_no_link(page, node):
    victim = node.docker("victim", "example/job:1")
    spin_on_first_cpu(victim, node.tree.child("encode.service"))
    with node.daemon("--cgroup.containers-only") as daemon:
        page.open(daemon.url, cgroup=victim.id)
        page.until(lambda: "encode.service (not reported)" in page.text("#verdict"), "the culprit")
        assert page.script("return document.querySelector('#verdict a')") is None
        page.keep_picture("unreported-culprit")


def test_a_pods_quota_is_named_by_the_pod(page, node):
    pod = node.pod("shop", "cart-0")
    app = pod.container("app", "example/app:1")
    limit(pod.cgroup, cpus=0.1)
    app.spawn(*WORKLOAD, "spin")
    with node.daemon() as daemon:
        page.open(daemon.url, cgroup=app.id)
        page.until(lambda: "The CPU quota of shop/cart-0 held" in page.text("#verdict"), "the pod")
        assert re.search(r"\(limits.cpu\) to [\d.]+ CPUs", page.text("#verdict"))
        assert page.charts()["Throttling"]["absence"] == "Its pod has the CPU limit"
