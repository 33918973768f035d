"""Headless Chromium, and the page as its user sees it."""

import contextlib
import os
import re
import urllib.parse

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import require_program, wait_until

UNMEASURED = "–"
_SCALES = {"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}

_ROWS = """
return [...document.querySelectorAll("#table tr[aria-level]")].map((row) => ({
  ...Object.fromEntries([...row.cells].slice(1).map((td) => [td.dataset.key, td.textContent])),
  name: row.querySelector(".title").textContent,
  place: row.querySelector(".place").textContent,
  level: Number(row.ariaLevel),
  selected: row.ariaSelected === "true",
}));"""

_CHARTS = """
return Object.fromEntries([...document.querySelectorAll(".chart")].map((chart) => [
  chart.querySelector("figcaption").textContent,
  {
    values: [...chart.querySelectorAll(".entry:not([hidden]) b")].map((b) => b.textContent),
    coverage: chart.querySelector(".coverage b")?.textContent,
    absence: chart.querySelector(".absence").textContent,
    line: chart.querySelector("path.series-0:is(.line, .layer)").getAttribute("d"),
  },
]));"""


def number(text):
    """A figure with its unit, such as "1.50KiB/s"; NaN for what is not measured."""
    match = re.match(r"<?([\d.]+) ?([KMG]i|[kMG](?!Hz)|)", text)
    return float(match[1]) * _SCALES[match[2]] if match else float("nan")


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = require_program("chromium")
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update", "no-proxy-server",
                 "disable-dev-shm-usage", "disable-smooth-scrolling", "window-size=1440,900",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(service=Service(require_program("chromedriver")), options=options)
    try:
        yield driver
    finally:
        driver.quit()


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, **address):
        """Returns once the first reading is shown."""
        self.close()
        self.driver.get(f"{url}#{urllib.parse.urlencode(address)}")
        self.until(lambda: self.text("#connection") == "Live", "the first reading")
        return self

    def close(self):
        self.driver.get("about:blank")

    def poll_every_second(self):
        Select(self.find("#interval")).select_by_value("1000")

    def use_scheme(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    @contextlib.contextmanager
    def as_phone(self):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 390, "height": 780, "deviceScaleFactor": 1, "mobile": True})
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def touch(self, *points):
        """A finger comes down at the first point, moves through the others and lifts."""
        for index, (x, y) in enumerate(points):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {
                "type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]})
        self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                    {"type": "touchEnd", "touchPoints": []})

    def box(self, selector):
        """Its place in the window."""
        return self.script("return arguments[0].getBoundingClientRect()", self.find(selector))

    def keep_picture(self, name):
        """For a person to look at, if CGMETER_PICTURES names a directory."""
        if directory := os.environ.get("CGMETER_PICTURES"):
            self.driver.save_screenshot(f"{directory}/{name}.png")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """What is visible of it."""
        return self.find(selector).text

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def click_text(self, text):
        self.driver.find_element(By.XPATH, f"//*[normalize-space(text())='{text}']").click()

    def rows(self):
        """Those that are drawn: each column's text by its key, and name, place, level, selected."""
        return self.script(_ROWS)

    def names(self):
        return [row["name"] for row in self.rows()]

    def charts(self):
        """By title."""
        return self.script(_CHARTS)

    def until(self, probe, what):
        try:
            return wait_until(probe, what, interval=0.05, retry_on=StaleElementReferenceException)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the page has:\n{self.text('body')}") from None

    def until_names(self, *names):
        self.until(lambda: self.names() == list(names), f"the rows {names}")

    def until_row(self, name, condition):
        def probe():
            return next((r for r in self.rows() if r["name"] == name and condition(r)), None)

        return self.until(probe, f"the values of {name}")

    def until_chart(self, title, condition):
        """Returns all charts, as they were at that moment."""
        def probe():
            charts = self.charts()
            return title in charts and condition(charts[title]) and charts

        return self.until(probe, f"the chart {title}")

    def errors(self):
        """Since the last call: exceptions, failed requests and breaches of the security policy."""
        return [entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]
