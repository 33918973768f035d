"""`cgmeter why` on a real redis, with each cause in turn."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import binary, output_of, run_cgmeter, wait_until
from harness.disks import new_loop_device
from harness.limits import limit_cpu, limit_memory
from real_cgroups import MIB, require_unified
from redis_scene import SPIN, Redis, run_on

WITHOUT_BPF = ["setpriv", "--bounding-set=-bpf,-sys_admin"]


@pytest.fixture(autouse=True)
def two_cpus_and_bpf():
    if not {0, 1} <= os.sched_getaffinity(0) or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs CPUs 0 and 1, and BTF")


@pytest.fixture
def disk(tmp_path):
    """A filesystem on a device of its own: its directory and the device's number."""
    require_unified()
    with open(tmp_path / "disk", "wb") as image:
        image.truncate(1024 * MIB)
    with new_loop_device(tmp_path / "disk") as device:
        if not device:
            pytest.skip("needs loop devices")
        directory = tmp_path / "data"
        directory.mkdir()
        output_of("mkfs.ext4", "-q", "-O", "^has_journal", device)
        output_of("mount", device, directory)
        try:
            yield directory, Path("/sys/block", Path(device).name, "dev").read_text().strip()
        finally:
            output_of("umount", directory)


def causes(entry):
    return [verdict["cause"] for verdict in entry["verdicts"]]


def first(entry, cause):
    assert causes(entry)[:1] == [cause], entry
    return entry["verdicts"][0]


def test_nothing(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    # Few wakeups, as at each the rest of the machine really delays redis a little.
    redis.keep_asking("eval", "for i = 1, 1000000 do end", 0, pause=0.02)
    entry = redis.why()
    assert causes(entry) == [], entry
    assert 0 < entry["cpus"] < 0.8
    text = run_cgmeter("why", "-d", "1", cgroups.include_flag, "redis.service").stdout
    assert "redis.service (service) used" in text
    assert "Found nothing to fix.\n" in text and "asleep in epoll" in text


def test_its_own_quota(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    redis.load("-P", 16)
    limit_cpu(redis.cgroup, 0.2)
    verdict = first(redis.why(), "own_quota")
    assert 0.5 < verdict["share"] <= 1
    assert "Its quota is 0.20 CPUs" in " ".join(verdict["evidence"])


def test_a_parents_quota(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    redis.load("-P", 16)
    limit_cpu(redis.slice, 0.2)
    assert "quota of cache.slice held" in first(redis.why(), "parent_quota")["summary"]


def test_a_neighbour(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    redis.load("-P", 16)
    hog = cgroups.child("encode.service")
    run_on(0, hog, *SPIN)
    run_on(1, cgroups.child("far.service"), "sh", "-c", "while sleep 0.01; do :; done")
    verdict = first(redis.why(), "neighbors")
    assert [(c["workload"], c["id"]) for c in verdict["culprits"]] == [("encode.service", hog.id)]
    assert "behind encode.service" in verdict["summary"]
    assert "No neighbour took more than its weight allows" in verdict["fix"]
    assert "encode" not in json.dumps(redis.why("--contention.neighbors=0"))


def test_a_quota_and_a_neighbour_at_once(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    redis.load("-P", 16)
    limit_cpu(redis.cgroup, 0.15)
    run_on(0, cgroups.child("encode.service"), *SPIN)
    assert causes(redis.why()) == ["own_quota", "neighbors"]


def test_its_own_threads(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path, "--io-threads", 4)
    redis.load()
    first(redis.why(), "own_threads")


def test_the_limit_on_processes(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    redis.cgroup.write({"pids.max": 1})
    verdict = first(redis.why(meanwhile=lambda: redis.ask("bgsave")), "process_limit")
    assert "once" in verdict["summary"]
    assert "from 1 to 2 for a start" in verdict["fix"]


def test_an_oom_kill(cgroups, tmp_path):
    redis = Redis(cgroups, tmp_path)
    limit_memory(redis.cgroup, 32 * MIB)

    def fill():
        redis.keep_asking("debug", "populate", 1000, "key", MIB)
        assert redis.process.wait(60) == -signal.SIGKILL

    assert first(redis.why(meanwhile=fill), "oom_kills")["evidence"] == [
        "Its memory limit is 32 MiB."]


def test_a_kill_just_before_the_end_of_the_watch(cgroups):
    """`why` is stopped meanwhile, so the cgroup's own count of kills is gone before it looks."""
    job = cgroups.child("job.service")
    limit_memory(job, 32 * MIB)
    with subprocess.Popen([binary(), "why", "-j", "-d", "1h", "--log.level=info",
                           cgroups.include_flag, "job"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("watching" in line for line in process.stderr)
        process.send_signal(signal.SIGSTOP)
        try:
            assert job.spawn("tail", "/dev/zero").wait(60) == -signal.SIGKILL
            job.remove()
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        (entry,) = json.loads(process.communicate(timeout=60)[0])["workloads"]
    assert causes(entry)[:1] == ["oom_kills"]


def test_a_service_that_begins_and_is_killed_during_the_watch(cgroups):
    cgroups.child("app.service").spawn("sleep", "600")
    with subprocess.Popen([binary(), "why", "-j", "-d", "1h", "--log.level=info",
                           cgroups.include_flag],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("watching" in line for line in process.stderr)
        job = cgroups.child("job.service")
        limit_memory(job, 32 * MIB)
        assert job.spawn("tail", "/dev/zero").wait(60) == -signal.SIGKILL
        job.remove()
        process.send_signal(signal.SIGINT)
        (entry,) = json.loads(process.communicate(timeout=60)[0])["workloads"]
    assert entry["id"] == job.id and causes(entry)[0] == "oom_kills"


def test_without_bpf_a_wait_for_io_has_only_suspects(disk, cgroups):
    directory, number = disk
    redis = Redis(cgroups, directory, "--appendonly", "yes", "--appendfsync", "always")
    backup = cgroups.child("backup.service")
    for cgroup in (redis.cgroup, backup):  # v1 counts only on devices that have a limit
        cgroup.write({"blkio.throttle.write_bps_device": f"{number} {2**40}",
                      "io.max": f"{number} wbps=max"})
    redis.load()
    run_on(1, backup, "sh", "-c",
           f"while dd if=/dev/zero of={directory}/copy bs=64k count=256 oflag=direct; do :; done")
    (verdict,) = (each for each in redis.why(prefix=WITHOUT_BPF)["verdicts"]
                  if each["cause"] == "io")
    assert [suspect["workload"] for suspect in verdict["suspects"]] == ["backup.service"]
    assert verdict["culprits"] == []
    assert "Can't see whether that wait is longer than usual" in verdict["evidence"][-1]


def test_without_ptrace_it_says_what_it_cannot_see(cgroups, tmp_path):
    entry = Redis(cgroups, tmp_path).why(prefix=["setpriv", "--bounding-set=-sys_ptrace"])
    assert sum("CAP_SYS_PTRACE" in what for what in entry["cannot_see"]) == 2
    assert causes(entry) == [] and "unknown_sleep" in entry["thread_seconds"]


def test_thrashing(disk, cgroups):
    """It loads its dump again and again, and has no room to keep that in the page cache."""
    directory, number = disk
    redis = Redis(cgroups, directory, "--rdbcompression", "no")
    redis.ask("debug", "populate", 400, "key", 100_000)
    redis.ask("save")
    limit_memory(redis.cgroup, 70 * MIB)
    redis.cgroup.write({"blkio.throttle.read_bps_device": f"{number} {100 * MIB}",
                        "io.max": f"{number} rbps={100 * MIB}"})
    redis.keep_asking("debug", "reload", "nosave")
    assert "memory limit" in first(redis.why(), "thrashing")["fix"]


def test_it_keeps_off_the_cpu_of_the_workload_that_it_samples(cgroups, tmp_path):
    Redis(cgroups, tmp_path)
    with subprocess.Popen([binary(), "why", "--duration=1h", cgroups.include_flag, "redis"],
                          stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: os.sched_getaffinity(process.pid) == os.sched_getaffinity(0) - {0},
                       "why to leave CPU 0")
        finally:
            process.kill()


def test_memory_reclaim(disk, cgroups):
    """It writes its log faster than the little page cache that it has can be emptied."""
    directory, _ = disk
    redis = Redis(cgroups, directory, "--appendonly", "yes", "--appendfsync", "no",
                  "--auto-aof-rewrite-percentage", 0)
    limit_memory(redis.cgroup, 24 * MIB)
    redis.load("-d", 16_000)
    assert "memory limit" in first(redis.why(), "memory_reclaim")["fix"]


def test_without_a_name_it_lists_the_worst_first(cgroups):
    for name, cpus in (("mild", 0.6), ("\x1b[2Jsevere", 0.05)):
        limit_cpu(cgroup := cgroups.child(name), cpus)
        run_on(int(cpus > 0.5), cgroup, *SPIN)
    cgroups.child("calm.service").spawn("sleep", "600")
    why = ("why", "-d", "1s", cgroups.include_flag)
    report = json.loads(run_cgmeter(*why, "-j").stdout)
    assert [entry["id"].rpartition("/")[2] for entry in report["workloads"]] == [
        "\x1b[2Jsevere", "mild"]
    assert report["watched"] == 3
    text = run_cgmeter(*why, "--top=1").stdout
    assert "severe" in text and "mild" not in text and "\x1b" not in text
    assert "1 more" in text


def test_without_bpf_it_says_what_it_cannot_see_and_still_finds_a_quota(cgroups):
    limit_cpu(cgroup := cgroups.child("app.service"), 0.1)
    run_on(0, cgroup, *SPIN)
    report = json.loads(
        run_cgmeter("why", "-jd1s", cgroups.include_flag, "app", prefix=WITHOUT_BPF).stdout)
    assert causes(report["workloads"][0])[0] == "own_quota"
    assert "CAP_BPF" in report["cannot_see"][0]
    check = run_cgmeter("check", cgroups.include_flag, prefix=WITHOUT_BPF).stdout
    assert "no series of contention, peaks" in check and "CAP_BPF" in check


def test_a_watch_that_ctrl_c_ends_at_once_claims_nothing(cgroups):
    limit_cpu(cgroup := cgroups.child("app.service"), 0.05)
    run_on(0, cgroup, *SPIN)
    with subprocess.Popen([binary(), "why", "-d", "1h", "--log.level=info", cgroups.include_flag],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("watching" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        watched, verdict = process.communicate(timeout=60)[0].splitlines()
    assert watched.startswith("Watched 1 workload for") and "too short for a verdict" in verdict
    assert process.returncode == 0


@pytest.mark.parametrize("arguments, message", [
    (["rediss"], "redis"), (["-d", "0"], "100ms"), (["-d", "soon"], "soon"), ([" "], "empty"),
    (["--top=0"], "--top")])
def test_bad_input_is_named(cgroups, arguments, message):
    cgroups.child("redis.service").spawn("sleep", "600")
    result = run_cgmeter("why", cgroups.include_flag, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr.replace("rediss", "")
