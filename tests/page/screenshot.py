"""Takes the manual's pictures, as root: PYTHONPATH=tests python3 tests/page/screenshot.py docs"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from harness import CgroupTree
from page_browser import Page, chromium
from page_node import WORKLOAD, Node, count_io, limit, new_disk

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
        count_io(tree, device)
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


if __name__ == "__main__":
    main(sys.argv[1])
