"""The shipped unit, under Debian 13's systemd."""


def test_a_reload_changes_the_events_in_the_same_process(service):
    pid = service.unit_property("MainPID")
    service.reload(perf={"events": ["minor-faults"]})
    service.scrape_until(
        lambda scrape: scrape.total("container_perf_events_total", event="minor-faults") > 0,
        "the new event")
    assert service.unit_property("MainPID") == pid


def test_a_drop_in_and_settings_apply_at_a_restart(service):
    service.reconfigure(drop_in="[Service]\nNice=5\n", perf={"backend": "cgroup"})
    assert service.unit_property("Nice") == "5"
    assert service.scrape().one("cgmeter_perf_backend_info").labels["backend"] == "cgroup"
    assert "listening on" in service.journal()


def test_check_passes(service):
    result = service.check()
    assert result.returncode == 0, result.stdout + result.stderr
