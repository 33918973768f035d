"""The release files, where the host has nothing for them but its kernel."""

import os
import re
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from harness import Daemon, Scrape, free_port, output_of, require_program
from harness.backends import BACKENDS, require_backend
from harness.manual import TOP
from harness.packages import NEW_SETTING, pack_next_version
from release_files import NATIVE, VERSION, deb, rpm

PERF = "container_perf_events_total"
CONFIG = "/etc/cgmeter/config.json"


@pytest.fixture
def assert_counts(cgroups, monkeypatch):
    """Runs that program of a root as a daemon, whose libraries must all be in `libraries`."""
    def check(root, program, libraries, backend="cgroup"):
        monkeypatch.setenv("CGMETER", program)
        job = cgroups.child("job")
        with Daemon(cgroups.include_flag, require_backend(backend), prefix=root.prefix) as daemon:
            scrape = daemon.scrape_until(
                lambda scrape: job.run("true")
                or scrape.total(PERF, id=job.id, event="page-faults") > 0, "counts")
            mapped = re.findall(r"/\S*\.so\S*", Path(f"/proc/{daemon.pid}/maps").read_text())
        assert scrape.one("cgmeter_perf_backend_info").labels == {"backend": backend}
        assert scrape.value("container_cpu_usage_seconds_total", id=job.id) > 0
        assert {Path(path).parent for path in mapped} == {root.path(libraries)}

    return check


@pytest.fixture
def folder_in(unpacked):
    """Copies the archive's folder to a path in a root, for the length of the test."""
    copies = []

    def copy(root, inside):
        copies.append(shutil.copytree(unpacked(NATIVE), root.path(inside), symlinks=True))

    yield copy
    for path in copies:
        shutil.rmtree(path)


@pytest.fixture(scope="module")
def upgrades(scratch):
    pack_next_version(deb(), scratch / "next")
    return {path.suffix: path for path in (scratch / "next").iterdir()}


@pytest.mark.parametrize("system, backend", [
    *(("busybox", backend) for backend in BACKENDS), ("debian_11", "bpf"), ("debian_13", "bpf")])
def test_the_archive_counts(root_of, folder_in, assert_counts, system, backend):
    folder_in(root_of(system), "/unpacked")
    assert_counts(root_of(system), "/unpacked/cgmeter", "/unpacked/lib", backend)


def test_the_archive_counts_instructions_on_arm64_with_only_busybox(unpacked, tmp_path):
    root = tmp_path / "root"
    for directory in ("bin", "proc", "sys", "dev"):
        (root / directory).mkdir(parents=True)
    shutil.copy(next(Path(os.environ["CGMETER_SYSROOT"]).rglob("bin/busybox")), root / "bin")
    shutil.copyfile(TOP / "tests/vm/init", root / "init")
    (root / "init").chmod(0o755)
    shutil.copytree(unpacked("arm64"), root / "unpacked", symlinks=True)
    (root / "command").write_text("""set -e
        mkdir /sys/fs/cgroup/job
        /unpacked/cgmeter --perf.events=instructions --no-collector.contention \
          --no-collector.peaks --no-collector.blocking --web.listen-address=127.0.0.1:9100 &
        until wget -qO /dev/null http://127.0.0.1:9100/readyz; do kill -0 $!; sleep 1; done
        sh -c 'echo $$ >/sys/fs/cgroup/job/cgroup.procs; seq 1000 >/dev/null'
        wget -qO /scrape http://127.0.0.1:9100/metrics
        kill $!; wait $!
        echo BEGIN; grep container_perf_events_total /scrape; echo END""")
    output_of("sh", "-c", 'cd "$0"; find . | cpio -o -H newc --quiet >../initramfs', root)
    console = output_of(
        require_program("qemu-system-aarch64"), *"""-accel tcg -M virt -cpu cortex-a57 -m 1024
        -icount shift=3,sleep=off -nic none -display none -monitor none -serial stdio -no-reboot
        """.split(), "-kernel", os.environ["CGMETER_GUEST_KERNEL"], "-initrd",
        tmp_path / "initramfs", "-append", "console=ttyAMA0 quiet panic=-1", timeout=1200)
    assert "GUEST_STATUS=0" in console, console
    scrape = Scrape(re.search(r"^BEGIN\n(.*)^END", console, re.MULTILINE | re.DOTALL)[1].encode())
    assert scrape.value(PERF, id="/job", event="instructions") > 100_000


def test_the_archive_serves_tls_and_health_finds_its_port(root_of, folder_in, cgroups, monkeypatch):
    root = root_of("busybox")
    folder_in(root, "/unpacked")
    folder = root.path("/unpacked")
    output_of("openssl", *"req -x509 -newkey ed25519 -nodes -subj /CN=cgmeter".split(), "-addext",
              "subjectAltName=IP:127.0.0.1", "-keyout", folder / "key", "-out", folder / "crt")
    (folder / "web.yml").write_text("tls_server_config: {cert_file: crt, key_file: key}")
    monkeypatch.setenv("CGMETER", "/unpacked/cgmeter")
    port = free_port()
    with Daemon(cgroups.include_flag, "--web.config.file=/unpacked/web.yml",
                listen=f"127.0.0.1:{port}", prefix=root.prefix,
                tls=ssl.create_default_context(cafile=folder / "crt")) as daemon:
        assert Path(f"/proc/{daemon.pid}/comm").read_text() == "cgmeter\n"
        for flags in ([], ["--timeout", "60s"]):
            assert output_of("nsenter", f"--target={daemon.pid}", "--mount", "--root", "--wd",
                             "/unpacked/cgmeter", "health", *flags) == (
                f"https://127.0.0.1:{port}/healthz: ok")


@pytest.mark.parametrize("command", [
    "'/a b:c/cgmeter'", "cd '/a b:c' && ./cgmeter", "/bin/linked", "PATH=/bin linked"])
def test_the_archive_runs_from_anywhere_even_without_proc(root_of, folder_in, command):
    root = root_of("busybox")
    folder_in(root, "/a b:c")
    root.path("/bin/linked").unlink(missing_ok=True)
    root.path("/bin/linked").symlink_to("../a b:c/cgmeter")
    assert output_of("chroot", root.top, "/bin/busybox", "sh", "-c", f"{command} --version") == (
        f"cgmeter {VERSION}")


def test_the_launcher_alone_says_what_it_lacks(unpacked, tmp_path):
    alone = shutil.copy(unpacked(NATIVE) / "cgmeter", tmp_path)
    result = subprocess.run([alone, "--version"], capture_output=True, text=True)
    assert result.returncode == 127
    assert f"{tmp_path}/lib" in result.stderr and "Keep this file in its folder" in result.stderr


def test_a_preloaded_library_of_an_older_host_gets_the_bundled_glibc(root_of, folder_in):
    root = root_of("debian_11")
    folder_in(root, "/unpacked")
    assert root.run("env", "LD_PRELOAD=libpthread.so.0 librt.so.1 libdl.so.2",
                    "/unpacked/cgmeter", "--version") == f"cgmeter {VERSION}"


@pytest.mark.parametrize("system", ["debian_11", "debian_13"])
def test_dpkg_installs_upgrades_and_removes(root_of, upgrades, assert_counts, system):
    root = root_of(system)
    shutil.copy(deb(), root.path("/tmp/this.deb"))
    shutil.copy(upgrades[".deb"], root.path("/tmp/next.deb"))
    root.run("dpkg", "--install", "/tmp/this.deb")
    assert root.run("dpkg", "--verify", "cgmeter") == ""
    assert root.path("/etc/systemd/system/multi-user.target.wants/cgmeter.service").is_symlink()
    assert_counts(root, "/usr/bin/cgmeter", "/usr/lib/cgmeter")

    root.run("dpkg", "--install", "/tmp/next.deb")
    assert root.run("dpkg-query", "--show", "cgmeter").split() == ["cgmeter", f"{VERSION}.1"]
    assert root.path(CONFIG).read_text().endswith(NEW_SETTING)
    assert root.run("cgmeter", "--version") == f"cgmeter {VERSION}"

    root.run("dpkg", "--remove", "cgmeter")
    assert root.path(CONFIG).exists() and not root.path("/usr/lib/cgmeter").exists()
    root.run("dpkg", "--purge", "cgmeter")
    assert root.find("*cgmeter*") == []


def test_rpm_installs_upgrades_and_removes_without_even_a_shell(root_of, upgrades, assert_counts):
    root = root_of("busybox")
    command = ["rpm", f"--root={root.top}", "--dbpath=/var/lib/rpm"]
    output_of(*command, "--install", rpm())
    assert output_of(*command, "--verify", "cgmeter") == ""
    assert_counts(root, "/usr/bin/cgmeter", "/usr/lib/cgmeter")

    root.path(CONFIG).write_text("edited")
    output_of(*command, "--upgrade", upgrades[".rpm"])
    assert output_of(*command, "--query", "--queryformat=%{VERSION}", "cgmeter") == f"{VERSION}.1"
    assert root.path(CONFIG).read_text() == "edited"
    assert root.path(f"{CONFIG}.rpmnew").read_text().endswith(NEW_SETTING)
    assert root.run("/usr/bin/cgmeter", "--version") == f"cgmeter {VERSION}"

    output_of(*command, "--erase", "cgmeter")
    assert root.find("*cgmeter*") == ["etc/cgmeter"]
    assert root.path(f"{CONFIG}.rpmsave").read_text() == "edited"
