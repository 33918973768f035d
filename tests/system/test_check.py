"""`cgmeter check` on this host, and on copies of hosts."""

import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from harness import Daemon, hierarchies, require_root, run_cgmeter
from harness.fixture_host import WEB, FixtureHost

NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def check(*flags, status=0, prefix=(), listen=("--web.listen-address=127.0.0.1:0",)):
    """Returns the output, with each finding and its fix on one line."""
    result = run_cgmeter("check", *listen, *flags, prefix=prefix)
    assert result.returncode == status, result.stdout + result.stderr
    assert ("FAIL" in result.stdout) == (status != 0)
    return re.sub(" +", " ", result.stdout).replace("\n fix:", " fix:")


@pytest.fixture
def unprivileged():
    require_root()
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this host lets everyone count")
    return NO_CAPABILITIES


def test_as_root_the_defaults_work(cgroups):
    cgroups.child("job")
    output = check(cgroups.include_flag, "--perf.groups=scheduler", "--perf.backend=cgroup")
    for topic in ("web", "cgroups", "permissions", "pmu", "backend", "descriptors", "bpf",
                  "multiplexing", "runtimes"):
        assert re.search(rf"^\w+ {topic} ", output, re.MULTILINE), topic
    for line in ("found, 2 selected", "ok events cpu-clock", "ok events group scheduler"):
        assert line in output


def test_a_hardware_event_fails_only_if_it_was_named(cgroups):
    if "ok events cycles" in check(cgroups.include_flag):
        check(cgroups.include_flag, "--perf.events=cycles")
    else:
        assert re.search(r"FAIL events not counting cycles: .* fix: ",
                         check(cgroups.include_flag, "--perf.events=cs,cycles", status=1))
        assert "FAIL events not counting group ipc" in check(
            cgroups.include_flag, "--perf.groups=ipc", status=1)


def test_without_capabilities(unprivileged):
    assert re.search(r"WARN events not counting cpu-clock.* fix: .*CAP_PERFMON",
                     check(prefix=unprivileged))
    assert "FAIL permissions has none of" in check("--perf.events=cs", status=1,
                                                   prefix=unprivileged)
    assert "WARN permissions" not in check("--no-collector.perf", prefix=unprivileged)


def test_bpf_that_does_not_load_fails_and_the_rest_is_still_checked(unprivileged):
    output = check("--perf.backend=bpf", status=1, prefix=unprivileged)
    assert re.search(r"FAIL bpf .* fix: .*CAP_BPF", output)
    assert "ok cgroups" in output


@pytest.mark.parametrize("flags, prefix, fix", [
    (["--perf.max-descriptors=1"], [], "Raise --perf.max-descriptors"),
    ([], ["prlimit", "--nofile=70"], "Raise the limit on open files")])
def test_too_few_descriptors(cgroups, flags, prefix, fix):
    for name in "abcdefgh":
        cgroups.child(name)
    output = check(cgroups.include_flag, "--perf.backend=cgroup", *flags, status=1, prefix=prefix)
    assert re.search(rf"FAIL descriptors .* fix: {fix}", output)


def test_every_mistake_in_the_settings_is_reported_at_once(tmp_path):
    (tmp_path / "web.yml").write_text("tls_server_config: {cert_file: gone, key_file: gone}")
    output = check(f"--web.config.file={tmp_path}/web.yml", "--perf.events=cycels", status=2)
    assert re.search(r"FAIL web .*gone", output)
    assert re.search(r"FAIL events .*cycels", output)
    assert "ok cgroups" in output and "ok events" not in output


def test_cadvisors_flags_and_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = check("-docker_only", "-housekeeping_interval=5s",
                       listen=["-listen_ip=127.0.0.1", f"-port={port}"])
    assert f"WARN web 127.0.0.1:{port} is in use" in output
    assert re.search(r"note settings .*housekeeping_interval", output)


@pytest.mark.parametrize("layout", ["v1", "v2", "hybrid"])
def test_layouts_and_runtimes(tmp_path, layout):
    FixtureHost(tmp_path, layout)
    output = check(f"--path.rootfs={tmp_path}")
    assert f"ok cgroups {layout} layout" in output
    assert "ok runtimes Docker" in output


def test_a_missing_controller_and_a_container_without_a_name(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    host.write_cgroup("", {"cgroup.controllers": "cpu io pids\n"})
    host.write_cgroup("/docker/" + "e" * 64, {"cgroup.procs": ""})
    output = check(f"--path.rootfs={tmp_path}")
    assert "WARN cgroups no memory controller" in output
    assert re.search(r"WARN runtimes no name for 1 of .* fix: .*--runtime.docker-root", output)


@pytest.mark.parametrize("flag, finding", [
    ("--collector.percpu", "cgroups cgroup v2 has no figures for the percpu"),
    ("--collector.cpuset", "cgroups cgroup v2 has no figures for the cpuset"),
    ("--collector.numa", "cgroups no memory controller, so the numa"),
    ("--collector.hugetlb", "cgroups no hugetlb controller"),
    ("--runtime.docker-root=/nowhere", "runtimes --runtime.docker-root: can't find /nowhere"),
    ("--runtime.containerd-state=/nowhere", "runtimes --runtime.containerd-state: can't find")])
def test_what_was_asked_for_and_the_host_lacks_is_a_failure(tmp_path, flag, finding):
    FixtureHost(tmp_path, "v2").write_cgroup("", {"cgroup.controllers": "cpu cpuset io pids\n"})
    assert f"FAIL {finding}" in check(f"--path.rootfs={tmp_path}", flag, status=1)


def test_no_cgroups(tmp_path):
    assert re.search(r"FAIL cgroups no cgroup hierarchy .* fix: .*--path.cgroupfs",
                     check(f"--path.cgroupfs={tmp_path}", status=1))


def check_host(host, *flags):
    return check(*host.daemon(*flags).command[1:], listen=())


def test_a_v1_host_that_counts_no_block_io_gets_a_warning(tmp_path):
    host = FixtureHost(tmp_path, "v1")
    assert "block I/O" not in check_host(host)
    host.write_cgroup("/blkio", {"blkio.throttle.io_serviced_recursive": "8:0 Total 0\nTotal 0\n"})
    assert re.search("WARN cgroups .*no block I/O.* fix: .*BFQ", check_host(host))
    assert "block I/O" not in check_host(host, "--no-collector.diskio")


@pytest.mark.parametrize("flags, warning", [
    (["--runtime.labels=team", "--runtime.all-labels"], "--runtime.labels has no effect"),
    (["-whitelisted_container_labels=team", "-store_container_labels"],
     "--runtime.labels has no effect"),
    (["--cgroup.include=docker"], "the filters let none"),
    (["--cgroup.include=/|docker"], "through but /"),
    (["--cgroup.exclude=/.+"], "through but /"),
    (["--runtime.labels=team", "--cgroup.include=/"], None)])
def test_settings_that_do_nothing_get_a_warning_in_the_log_too(tmp_path, flags, warning):
    host = FixtureHost(tmp_path, "v2")
    with host.daemon(*flags) as daemon:
        logged = re.findall("warning (.*)", daemon.log)
    checked = re.findall("WARN (?:settings|cgroups the filters).*", check_host(host, *flags))
    assert [warning in line for line in logged + checked] == ([True, True] if warning else [])


def test_the_log_warns_in_the_words_of_check(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    host.write_cgroup("", {"cgroup.controllers": "cpu io pids\n"})
    host.write_cgroup(WEB, {"cpu.stat": "usage_usec garbled\n"})
    flags = ["--runtime.labels=team", "--runtime.all-labels"]
    with host.daemon(*flags) as daemon:
        daemon.scrape()
        *at_the_start, fault = re.findall(" warning (.*)", daemon.log)
    assert fault.endswith("(reason=cgroup_parse)")
    *checked, errors = re.findall(r"WARN \w+ (.*)", check_host(host, *flags))
    assert "cgroup_parse" in errors and len(checked) >= 2
    assert at_the_start == [text.replace(" fix: ", ". ") for text in checked]


def test_a_reload_names_the_keys_that_it_ignores(tmp_path):
    host = FixtureHost(tmp_path, "v2")
    host.write({"c.json": '{"cgroup.linger": "2m"}'})
    with host.daemon(f"--config.file={tmp_path}/c.json") as daemon:
        host.write({"c.json": """{"cgroup.linger": "120s", "cgroup.include": "/none",
                                  "collector.tcp": true, "runtime": {"env": "APP_"}}"""})
        os.kill(daemon.pid, signal.SIGHUP)
        daemon.wait_for(lambda: "reloaded" in daemon.log, "the reload")
        assert "not reloading collector.tcp, runtime.env: " in daemon.log
        assert "the filters let none" in daemon.log


def test_an_entry_of_perf_extra_that_matches_nothing_gets_a_warning(cgroups):
    job = cgroups.child("job")
    entries = [{"match": {"id": pattern}, "events": "minor-faults"}
               for pattern in (job.id, "/typo")]
    flags = [cgroups.include_flag, f"--perf.extra={json.dumps(entries)}"]
    with Daemon(*flags) as daemon:
        for output in (daemon.log, check(*flags)):
            assert re.findall(r"entry (\d) of perf.extra matches no", output) == ["2"]


def test_in_a_private_cgroup_namespace_its_own_cgroup_is_not_the_root(cgroups, tmp_path):
    if not any(hierarchy.version == 2 for hierarchy in hierarchies()):
        pytest.skip("needs the v2 hierarchy")
    home = cgroups.child("home")
    enter = f'echo 0 >{home.directory("cgroup")}/cgroup.procs; exec "$@"'
    prefix = ["sh", "-ec", enter, "-", "unshare", "--cgroup", "--mount", "sh", "-ec",
              'mount -t cgroup2 none "$0"; exec "$@"', str(tmp_path)]
    flags = [f"--path.cgroupfs={tmp_path}", "--no-collector.perf"]
    with Daemon(*flags, prefix=prefix) as daemon:
        assert not daemon.scrape().select("container_cpu_usage_seconds_total", id="/")
        for output in (daemon.log, check(*flags, prefix=prefix)):
            assert re.search("its top is cgmeter's own cgroup.*[Mm]ount the host's /sys", output)
