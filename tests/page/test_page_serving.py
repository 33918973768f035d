"""How the page is served, and how it bears with its surroundings."""

import base64
import http.client
import json
import time
import os
import re

import pytest

from harness import free_port
from page_browser import UNMEASURED, number
from page_proxy import PREFIX, Proxy

PATHS = ("/", "/page/main.js", "/page/live.json", "/page/status.json")
# bcrypt of "secret"
PASSWORD_HASH = "$2b$04$xV.k.TfTZhBkMq1g4hcaQuFsPrNS3kjyBdLfTfjjio1SpkuSPOmKq"

_CONTRAST = """
const luminance = (colour) => {
  const [r, g, b] = colour.match(/\\d+/g).map((n) => ((n / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
return [...document.querySelectorAll("#table td span, #table th span, #table a")].map((text) =>
  [getComputedStyle(text).color, getComputedStyle(text.closest("td, th")).backgroundColor]
    .map(luminance));"""


def test_the_data_agrees_with_the_metrics(daemon, shop):
    def poll(query=""):
        before = daemon.scrape()
        live = json.loads(daemon.get("/page/live.json" + query).body)
        return before, live, daemon.scrape()

    before_first, first, after_first = poll()
    time.sleep(1)
    before_second, second, after_second = poll(f"?since={first['milliseconds']}")
    seconds = (second["milliseconds"] - first["milliseconds"]) / 1000
    api = next(cgroup for cgroup in second["cgroups"] if cgroup["id"] == shop.api.id)
    values = dict(zip(second["keys"], api["values"]))
    for rate, family, labels in [
            (values["cpu"], "container_cpu_usage_seconds_total", {}),
            (values["rate:cpu-clock"], "container_perf_events_total", {"event": "cpu-clock"})]:
        def total(scrape):
            return scrape.value(family, id=shop.api.id, **labels)
        least = total(before_second) - total(after_first)
        most = total(after_second) - total(before_first)
        assert 0 < least * 0.98 <= rate * seconds <= most * 1.02  # perf is read a moment later


def test_every_part_is_protected_like_the_metrics(page, node, tmp_path):
    (tmp_path / "web.yml").write_text(f"basic_auth_users:\n  admin: {PASSWORD_HASH}\n")
    credentials = {"Authorization": "Basic " + base64.b64encode(b"admin:secret").decode()}
    with node.daemon(f"--web.config.file={tmp_path}/web.yml") as daemon:
        for path in PATHS:
            assert daemon.get(path).status == 401
            response = daemon.get(path, credentials)
            assert response.status == 200
            assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        page.open(f"http://admin:secret@{daemon.address}/")
        assert page.text("#count") == "1 cgroup"


def test_the_metrics_win_the_root_path(node):
    with node.daemon("--web.telemetry-path=/") as daemon:
        assert daemon.scrape("/").value("cgmeter_build_info") == 1


def test_it_works_below_a_route_prefix(page, shop):
    with shop.node.daemon("--web.route-prefix=/tools/cg meter") as daemon:
        assert daemon.get("/").status == 404
        connection = http.client.HTTPConnection(daemon.address)
        connection.request("GET", "/tools/cg%20meter")
        assert connection.getresponse().headers["Location"] == "./cg%20meter/"
        connection.close()
        page.open(f"{daemon.url}/tools/cg%20meter")
        assert "api" in page.names()


def test_behind_a_proxy_it_loads_only_from_below_its_own_path(page, daemon):
    with Proxy(daemon.url) as proxy:
        page.open(proxy.url, view="status")
        page.until(lambda: page.text("#findings"), "the findings")
        loaded = page.script("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert len(loaded) > 10 and all(url.startswith(proxy.url) for url in loaded)
    assert all(path.startswith(PREFIX) for path in proxy.paths)


def test_names_stay_text(page, node):
    markup = '<img src=x onerror="document.title=1">&amp;'
    node.docker(markup, "</script><b>image</b>")
    node.pod("a&b=c#d", "__proto__").container("line\nbreak \u202eright", "%41")
    node.tree.child(os.fsdecode(b'<i>"quoted" \\ \xff'))
    with node.daemon() as daemon:
        page.open(daemon.url, show="cgroups", sort="name")
        rows = page.rows()
        places = {row["name"]: row["place"] for row in rows}
        assert places[markup] == "</script><b>image</b>"
        assert places["line\\u000abreak \\u202eright"] == "a&b=c#d/__proto__"
        odd_path = next(name for name in places if re.fullmatch(r'<i>"quoted" \\ \ufffd..', name))
        for name in (markup, odd_path):
            page.find(f"#row-{page.names().index(name)} a").click()
            page.until(lambda: page.text("#detail-title") == name, "the detail view")
            assert page.text("#detail-absence") == ""
            assert not page.script("return document.querySelector('main :is(img, i, script)')")
            page.driver.back()
            page.until(page.find("#table").is_displayed, "the table")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_in_either_scheme(page, daemon, scheme):
    page.use_scheme(scheme)
    page.open(daemon.url)
    pairs = page.script(_CONTRAST)
    assert len(pairs) > 100
    for text, ground in pairs:
        assert (text > ground) == (scheme == "dark")
        assert (max(text, ground) + 0.05) / (min(text, ground) + 0.05) >= 4.5  # WCAG level AA


def test_a_lost_daemon_is_announced_and_found_again(page, shop):
    address = f"--web.listen-address=127.0.0.1:{free_port()}"
    with shop.node.daemon(address) as daemon:
        page.open(daemon.url, cgroup=shop.api.id).poll_every_second()
        page.until_chart("cpu-clock", lambda chart: chart["values"] != [UNMEASURED])
    page.until(lambda: "can't be reached. These figures are from" in page.text("#alert"), "alarm")
    assert page.text("#connection") == "Unreachable"
    with shop.node.daemon(address):
        # The line breaks where nothing was measured.
        charts = page.until_chart("cpu-clock", lambda chart: chart["line"].count("M") >= 2)
        assert number(charts["cpu-clock"]["values"][0]) >= 0
        assert page.text("#alert") == ""


def test_a_hidden_page_asks_for_nothing(page, daemon):
    with Proxy(daemon.url) as hidden, Proxy(daemon.url) as shown:
        def readings(proxy):
            return sum("/live.json" in path for path in proxy.paths)

        page.open(hidden.url).poll_every_second()
        first_tab = page.driver.current_window_handle
        page.driver.switch_to.new_window("tab")
        page.open(shown.url).poll_every_second()
        before = readings(hidden)
        page.until(lambda: readings(shown) >= 4, "the other tab's readings")
        after = readings(hidden)
        page.driver.close()
        page.driver.switch_to.window(first_tab)
        assert after == before
        page.until(lambda: readings(hidden) > after, "a reading on return")
