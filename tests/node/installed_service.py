"""cgmeter as its package installs it."""

import json
from pathlib import Path

from harness import fetch, output_of, run_cgmeter, wait_until
from harness.scraping import Scrapable
from units import require_guest, restart, systemctl

UNIT = "cgmeter.service"
CONFIG = Path("/etc/cgmeter/config.json")
DROP_IN = Path(f"/run/systemd/system/{UNIT}.d/test.conf")
URL = "http://127.0.0.1:8080"
# An emulated CPU is slow to load each BPF program, above all on a busy host.
SECONDS_TO_VERIFY = 600


class InstalledService(Scrapable):
    def __init__(self):
        require_guest()
        self._shipped_config = CONFIG.read_text()

    def unit_property(self, name):
        return systemctl("show", "--value", f"--property={name}", UNIT)

    def journal(self):
        """What it has logged since its latest start."""
        output_of("journalctl", "--sync")
        return output_of("journalctl", "--output=cat",
                         f"_SYSTEMD_INVOCATION_ID={self.unit_property('InvocationID')}")

    def reconfigure(self, drop_in="", **settings):
        """Restarts it with those keys in its config file. `drop_in` is text to add to its unit."""
        self._write_config(settings)
        self._restart(drop_in)

    def restore(self):
        """Restarts it with the package's own config file and unit, if a test has changed them."""
        if CONFIG.read_text() != self._shipped_config:
            CONFIG.write_text(self._shipped_config)
            self._restart("")
        self._wait_until_ready()

    def _restart(self, drop_in):
        if drop_in != (DROP_IN.read_text() if DROP_IN.exists() else ""):
            DROP_IN.parent.mkdir(exist_ok=True)
            DROP_IN.write_text(drop_in)
            systemctl("daemon-reload")
        restart(UNIT)
        self._wait_until_ready()

    def _wait_until_ready(self):
        wait_until(lambda: self.get("/readyz").status == 200, "readiness", SECONDS_TO_VERIFY,
                   retry_on=OSError)

    def reload(self, **settings):
        self._write_config(settings)
        systemctl("reload", UNIT)

    def check(self, *flags):
        """`cgmeter check` on the unit's config file, as root and outside the unit's sandbox."""
        return run_cgmeter("check", f"--config.file={CONFIG}", *flags)

    def get(self, path):
        return fetch(URL + path)

    def wait_for(self, probe, what, timeout):
        return wait_until(probe, what, timeout, interval=0.5)

    def _write_config(self, settings):
        CONFIG.write_text(json.dumps({"version": 1, **settings}))
