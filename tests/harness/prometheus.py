"""A real Prometheus or VictoriaMetrics server on loopback."""

import json
import re
import shutil
import tempfile
import urllib.parse
from pathlib import Path

from .exposition import Sample
from .http import fetch, free_port
from .requirements import require_program
from .service import Service


def relabel_configs(relabelings):
    """The Prometheus Operator's relabelings, as Prometheus spells them."""
    return [{re.sub("L", "_l", key): value for key, value in rule.items()} for rule in relabelings]


class Prometheus(Service):
    """Scrapes `targets` ("host:port") every second as the job "cgmeter".

    `config` holds top-level keys of prometheus.yml, which replace the defaults. `blocks` is a
    directory with stored data to begin with.
    """

    def __init__(self, *targets, config=None, program="prometheus", flags=(), blocks=None):
        self._directory = tempfile.TemporaryDirectory(prefix="cgmeter-test-prometheus-")
        if blocks:
            shutil.copytree(blocks, f"{self._directory.name}/data")
        config_file = Path(self._directory.name, "prometheus.yml")
        config_file.write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "cgmeter", "static_configs": [{"targets": targets}]}],
            **(config or {}),
        }))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        super().__init__([require_program(program), f"--config.file={config_file}",
                          f"--storage.tsdb.path={self._directory.name}/data",
                          f"--web.listen-address={address}", *flags])

    def __exit__(self, *details):
        super().__exit__(*details)
        self._directory.cleanup()

    def _wait_ready(self):
        self.wait_for(lambda: fetch(f"{self.url}/-/ready").status == 200, "readiness")

    def api(self, path, **parameters):
        """The "data" of a successful call to /api/v1/`path`."""
        response = fetch(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert response.status == 200, f"{parameters}: {response.text}"
        return json.loads(response.body)["data"]

    def query(self, expression):
        """An instant query's result, as a list of Sample."""
        data = self.api("query", query=expression)
        if data["resultType"] == "scalar":
            return [Sample("", {}, float(data["result"][1]))]
        return [Sample(row["metric"].pop("__name__", ""), row["metric"], float(row["value"][1]))
                for row in data["result"]]

    def query_until(self, expression, timeout=60):
        """Returns the first result that isn't empty."""
        return self.wait_for(lambda: self.query(expression), expression, timeout)


class VictoriaMetrics(Service):
    """Stores its data in `directory`."""

    def __init__(self, directory, *flags):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        super().__init__([require_program("victoria-metrics"), f"-httpListenAddr={address}",
                          f"-storageDataPath={directory}/data", *flags])

    def _wait_ready(self):
        self.wait_for(lambda: fetch(f"{self.url}/health").status == 200, "readiness")
