"""`cgmeter reload`, whose status is the outcome."""

import pytest

from harness import run_cgmeter
from harness.fixture_host import WEB, FixtureHost
from harness.plain_host import cgroup_ids


@pytest.mark.parametrize("invalid", ["{", '{"cgroup.include": "("}', '{"log.levle": "info"}'])
def test_it_fails_for_invalid_settings_and_returns_once_valid_ones_apply(tmp_path, invalid):
    host = FixtureHost(tmp_path, "v2")
    host.write({"c.json": "{}"})
    with host.daemon(f"--config.file={tmp_path}/c.json") as daemon:
        host.write({"c.json": invalid})
        refused = run_cgmeter("reload", f"--pid={daemon.pid}")
        assert refused.returncode == 2 and "keeps the old" in refused.stderr
        assert WEB in cgroup_ids(daemon.scrape())

        host.write({"c.json": '{"cgroup.include": "/"}'})
        assert run_cgmeter("reload", f"--pid={daemon.pid}").returncode == 0
        assert cgroup_ids(daemon.scrape()) == {"/"}
