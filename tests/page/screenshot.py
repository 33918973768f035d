"""Takes the manual's pictures, as root: PYTHONPATH=tests python3 tests/page/screenshot.py docs"""

import contextlib
import html
import re
import sys
import tempfile
import time
import urllib.parse
from pathlib import Path

from harness import CgroupTree, binary
from harness.limits import count_io_on
from harness.tmux import Tmux
from page_browser import Page, chromium
from page_node import WORKLOAD, Node, limit, new_disk

SECONDS_OF_HISTORY = 32

# By namespace, pod and packets per turn: each container's name, CPU limit, memory limit in MiB,
# and workload.
PODS = {
    ("shop", "checkout-7d9f6b-x2kqp", 60): [("api", 0.15, 512, "serve", 210, 20),
                                            ("proxy", 0.5, 128, "serve", 30, 2)],
    ("shop", "search-5c8d47-m9wzt", 25): [("query", 1, 1024, "serve", 380, 9)],
    ("data", "cache-0", 110): [("store", None, 256, "serve", 222, 4)],
    ("data", "orders-db-0", 8): [("database", 2, 2048, "serve", 440, 5),
                                 ("journal", 0.25, 64, "transfer", "disk-device")],
}


@contextlib.contextmanager
def busy_daemon():
    with (tempfile.TemporaryDirectory() as state, new_disk(Path(state)) as device,
          CgroupTree() as tree):
        Path(state, "disk-device").symlink_to(device)
        count_io_on(tree, device)
        node = Node(tree, Path(state))
        for (namespace, name, packets), containers in PODS.items():
            pod = node.pod(namespace, name)
            pod.sandbox(packets)
            for container, cpus, mebibytes, *workload in containers:
                cgroup = pod.container(container, f"example/{container}:1.4")
                cpu = 0 if container == "store" else 1
                limit(cgroup, cpus, mebibytes).spawn("taskset", "--cpu-list", cpu, *WORKLOAD,
                                                     *workload, cwd=state)
                if container == "store":
                    victim = cgroup
        hog = node.pod("batch", "encode-4kq7z").container("ffmpeg", "example/ffmpeg:7")
        for cgroup in (victim, hog):
            cgroup.spawn("taskset", "1", *WORKLOAD, "spin")
        node.docker("backup", "example/backup:3").spawn(*WORKLOAD, "transfer", device)
        named = ("unshare", "--uts", "sh", "-c", 'hostname node-1 && exec "$@"', "-")
        with node.daemon(prefix=named) as daemon:
            yield daemon, victim


def as_html(screen):
    """From tmux's capture, with the attributes that `cgmeter top` uses."""
    styles = {"1": "font-weight:bold", "2": "opacity:.65", "7": "background:#ddd;color:#111",
              "31": "color:#ff6b6b", "33": "color:#f5c542"}
    active, spans = set(), []
    for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m|^)([^\x1b]*)", screen):
        for code in codes.split(";"):
            active = {"0": set(), "39": active - {"31", "33"}}.get(code, active | {code})
        style = ";".join(styles[code] for code in active & styles.keys())
        spans.append(f'<span style="{style}">{html.escape(text)}</span>')
    return ('<body style="margin:12px;background:#111;color:#ddd">'
            f'<pre style="margin:0;font:14px/19px DejaVu Sans Mono">{"".join(spans)}</pre>')


def take_top(daemon, driver, directory):
    """The table, and below it the row that is held back by a neighbour."""
    with Tmux(80, 12) as table, Tmux(80, 19) as detail:
        for terminal in (table, detail):
            terminal.run(binary(), "top", "--url", daemon.url)
            terminal.until("own quota")
        detail.press("/", "store", "Enter", "Enter")
        detail.until("PID")
        screens = [terminal.screen("-e", "-N") for terminal in (table, detail)]
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 700, "height": 634, "deviceScaleFactor": 1.25, "mobile": False})
    driver.get("data:text/html," + urllib.parse.quote(as_html("\x1b[0m\n\n".join(screens))))
    driver.save_screenshot(f"{directory}/top.png")


def main(directory):
    with busy_daemon() as (daemon, victim), chromium() as driver:
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 1440, "height": 690, "deviceScaleFactor": 1.25, "mobile": False})
        page = Page(driver).open(daemon.url)
        page.poll_every_second()
        page.find("h1").click()  # takes the focus off the control
        time.sleep(SECONDS_OF_HISTORY)
        driver.save_screenshot(f"{directory}/page.png")
        page.script("location.hash = new URLSearchParams({cgroup: arguments[0]})", victim.id)
        time.sleep(2)
        driver.save_screenshot(f"{directory}/why.png")
        take_top(daemon, driver, directory)


if __name__ == "__main__":
    main(sys.argv[1])
