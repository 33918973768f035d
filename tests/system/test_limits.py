"""The limits: at each all is well, and past it comes a refusal or a counted skip."""

import json
import os
import re
import shutil

import pytest

from harness import Daemon, run_cgmeter
from harness.plain_host import PlainHost, cgroup_ids, docker_state_text

CONTAINER_ID = "c" * 64


@pytest.fixture
def host(tmp_path):
    return PlainHost(tmp_path / "host")


def refusal(*arguments):
    result = run_cgmeter(*arguments)
    assert result.returncode == 2 and len(result.stderr) < 1000, result.stderr
    return result.stderr


def skipped(scrape):
    return scrape.value("cgmeter_cgroups_skipped", reason="limit")


def named_events(count):
    return ",".join(f"software/config=2,name=e{n}/" for n in range(count))


@pytest.mark.parametrize("flag", ["--config.file", "--perf.cadvisor-file", "--web.config.file"])
def test_the_size_of_a_file(flag):
    assert "limit of 1 MiB" in refusal(f"{flag}=/dev/zero", "--web.listen-address=127.0.0.1:0")


def test_a_file_at_the_limit_is_read(tmp_path, host):
    file = tmp_path / "cgmeter.json"
    file.write_text('{"web": {"telemetry-path": "/large"}}'.rjust(1 << 20))
    with Daemon(*host.flags, f"--config.file={file}") as daemon:
        assert daemon.get("/large").status == 200


@pytest.mark.parametrize("flag, opening, cause", [
    ("--config.file", '{"a":', "limit of 16 levels"),
    ("--perf.cadvisor-file", "[", "limit of 16 levels"),
    ("--web.config.file", "[", "nested too deeply"),
])
def test_the_nesting_of_a_file(tmp_path, flag, opening, cause):
    (tmp_path / "deep").write_text(opening * 100_000)
    assert cause in refusal(f"{flag}={tmp_path}/deep", "--web.listen-address=127.0.0.1:0")


@pytest.mark.parametrize("most, too_much, cause", [
    ("(" * 32 + "cpu-clock" + ")" * 32, "(" * 33 + "cpu-clock" + ")" * 33, "limit of 32"),
    ("cpu-clock " + "+1" * 1019, "cpu-clock " + "+1" * 1020, "limit of 2048 bytes"),
], ids=["depth", "length"])
def test_the_size_of_a_formula(tmp_path, most, too_much, cause):
    def rules(formula):
        (tmp_path / "mine.json").write_text(json.dumps({"variants": [
            {"events": "cpu-clock", "metrics": [{"name": "busy", "formula": formula}]}]}))
        return "rules", f"--perf.groups-dir={tmp_path}", "--perf.groups=mine"

    assert "busy" in run_cgmeter(*rules(most)).stdout
    assert cause in refusal(*rules(too_much))


@pytest.mark.parametrize("backend", ["cgroup", "auto"])
def test_the_number_of_events(cgroups, backend):
    flags = [cgroups.include_flag, f"--perf.backend={backend}", "--web.listen-address=127.0.0.1:0"]
    with Daemon(*flags, f"--perf.events={named_events(64)}") as daemon:
        cgroups.run("true")
        counts = daemon.scrape().select("container_perf_events_total", id=cgroups.id)
        assert len(counts) == 64 and all(sample.value > 0 for sample in counts)
    assert "limit of 64" in refusal(*flags, f"--perf.events={named_events(65)}")


def test_the_length_of_an_event():
    assert "limit of 256 bytes" in refusal("--perf.events=" + "x" * 100_000)


def test_the_size_of_a_pattern():
    assert "--cgroup.include" in refusal("--cgroup.include=" + "(.{1000})" * 2000)


@pytest.mark.parametrize("longest, too_long", [
    ("/d" * 32, "/d" * 33), (("/" + "x" * 255) * 8, ("/" + "x" * 255) * 8 + "/y"),
    (("/" + '"' * 255) * 4, ("/" + '"' * 255) * 4 + '/""')],
    ids=["depth", "bytes", "escapes"])
def test_the_path_of_a_cgroup(host, longest, too_long):
    with Daemon(*host.flags) as daemon:
        host.add(too_long + "/below")
        scrape = daemon.scrape()
        assert longest in cgroup_ids(scrape) and too_long not in cgroup_ids(scrape)
        assert skipped(scrape) == 1
        assert daemon.log.count("leaving out cgroups deeper than 32 levels") == 1
        shutil.rmtree(host.cgroupfs / too_long[1:])
        assert skipped(daemon.scrape()) == 0


@pytest.mark.parametrize("labels, count, longest", [
    ({f"key{n}": "value" for n in range(5000)}, 100, 5),
    ({"long": "é" * 5000, "k" * 257: "left out"}, 1, 512),
    ({f"key{n:02}": "x" * 1000 for n in range(50)}, 16, 1000),
], ids=["number", "length", "sum"])
def test_the_labels_of_a_container(host, labels, count, longest):
    host.docker_state(CONTAINER_ID).write_text(docker_state_text("web", labels))
    host.add(f"/docker/{CONTAINER_ID}")
    with Daemon(*host.flags, "--runtime.all-labels") as daemon:
        exported = daemon.scrape().one("container_last_seen", name="web").labels
    values = [value for key, value in exported.items() if key.startswith("container_label_")]
    assert (len(values), max(map(len, values))) == (count, longest)


def test_the_labels_of_a_tenant(host):
    """It borrows one container's labels over and over: 15 of 2,000 bytes, with their escapes."""
    labels = {f"key{n:02}": '"' * 1000 for n in range(15)}
    host.docker_state(CONTAINER_ID).write_text(docker_state_text("web", labels))
    borrowed = [host.add(f"/ci.service/{n:03}/docker-{CONTAINER_ID}.scope") for n in range(300)]
    host.add(f"/system.slice/docker-{CONTAINER_ID}.scope")
    each = 15 * (2000 + len("container_label_key00")) + len("web") + len("nginx:1")
    with Daemon(*host.flags, "--no-collector.cpu", "--runtime.all-labels") as daemon:
        def named():
            return re.findall(rb'\ncontainer_start_time_seconds{.*,id="([^"]*)".*,name="web"',
                              daemon.get("/metrics").body)

        most = 1 + (8 << 20) // each
        daemon.wait_for(lambda: len(named()) == most and "too many labels" in daemon.log,
                        "the limit")
        assert f"/system.slice/docker-{CONTAINER_ID}.scope".encode() in named()
        for directory in borrowed[:30]:
            shutil.rmtree(directory)
        daemon.wait_for(lambda: len(named()) == 1 + 270, "the others' turn")


@pytest.mark.parametrize("shape", ["/{n}", "/{n}/a/b", "/{tens}/{n}"])
@pytest.mark.parametrize("flood_first", [False, True])
def test_a_flood_crowds_out_only_its_own(host, shape, flood_first):
    def flood():
        for n in range(400):
            host.add("/pods/burstable/m-tenant" + shape.format(n=n, tens=n // 10))

    older = {f"/pods/burstable/{name}/app" for name in "az"} | {"/a.slice/cron", "/z.slice/ssh"}
    newer = {f"/pods/burstable/new/app{n}" for n in range(10)} | {"/z.slice/new", "/new/a/b"}
    for cgroup in older:
        host.add(cgroup)
    if flood_first:
        flood()
    with Daemon(*host.flags, "--cgroup.max-tracked=100") as daemon:
        flood()
        assert older <= cgroup_ids(daemon.scrape())
        for cgroup in newer:
            host.add(cgroup)
        scrape = daemon.scrape()
        assert older | newer <= cgroup_ids(scrape)
        assert scrape.value("cgmeter_cgroups_tracked") == 100 and skipped(scrape) > 0
        assert daemon.log.count("--cgroup.max-tracked") == 1

        shutil.rmtree(host.cgroupfs / "pods/burstable/m-tenant")
        scrape = daemon.scrape()
        assert older | newer <= cgroup_ids(scrape) and skipped(scrape) == 0


def test_long_ids_weigh_more(host):
    """Or else a flood of them would make a scrape of gigabytes."""
    deep = "/tenant" + ("/" + "x" * 250) * 4  # 1, 2, 2, 3 and 4 for these levels, 4 for a child
    for n in range(100):
        host.add(f"{deep}/{n}")
    with Daemon(*host.flags, "--cgroup.max-tracked=101") as daemon:
        assert skipped(daemon.scrape()) == 100 - (101 - 13) // 4
        neighbours = {f"/web/{n}" for n in range(7)}
        for cgroup in neighbours:
            host.add(cgroup)
        scrape = daemon.scrape()
        assert neighbours <= cgroup_ids(scrape) and skipped(scrape) == 100 - (101 - 13 - 8) // 4


def test_cgroups_that_were_left_out_come_in_when_there_is_room(host):
    directories = [host.add(f"/jobs/{n:02}") for n in range(30)]
    with Daemon(*host.flags, "--cgroup.max-tracked=20") as daemon:
        assert skipped(daemon.scrape()) == 12
        for directory in directories[:15]:
            shutil.rmtree(directory)
        left = {"/", "/jobs", *(f"/jobs/{n}" for n in range(15, 30))}
        assert skipped(daemon.scrape_until(lambda s: cgroup_ids(s) == left, "the rest")) == 0


def test_a_flood_leaves_containers_their_perf_counters(cgroups):
    tenant = cgroups.child("tenant")
    flags = [cgroups.include_flag, "--perf.backend=cgroup", "--perf.events=page-faults",
             f"--perf.max-descriptors={10 * os.cpu_count()}"]
    with Daemon(*flags) as daemon:
        for n in range(30):
            tenant.child(str(n))
        daemon.scrape_until(lambda s: s.value("cgmeter_cgroups_skipped", reason="descriptors") > 0,
                            "the budget to be spent")
        container = cgroups.child(f"docker-{CONTAINER_ID}.scope")
        daemon.scrape_until(lambda s: s.select("container_perf_events_total", id=container.id),
                            "the container's counters")
