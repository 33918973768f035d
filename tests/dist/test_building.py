"""./dev and CMake on systems that differ from CI's. Nothing of cgmeter is compiled."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import output_of, wait_until
from harness.manual import TOP

# A target that compiles nothing.
BUILD_LITTLE = ["bash", "-ec", "source scripts/lib.sh; build release cgmeter_base_includes"]


class Checkout:
    """A copy of the source, with a PATH that lacks apt and whatever a test removes from `bin`."""

    def __init__(self, directory):
        self.top = shutil.copytree(TOP, directory / "source", symlinks=True, ignore=(
            shutil.ignore_patterns(".git", "build", "build-*", "corpus", "__pycache__")))
        self.bin = directory / "bin"
        self.bin.mkdir()
        for program in Path("/usr/bin").iterdir():
            if program.name not in ("apt-get", "dpkg-query", "micromamba", "bpftool"):
                (self.bin / program.name).symlink_to(program)

    def start(self, *command, **environment):
        environment.update(PATH=str(self.bin), HOME=str(self.top.parent))
        return subprocess.Popen(command, cwd=self.top, env=environment,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run(self, *command, fails=False, **environment):
        process = self.start(*command, **environment)
        output, _ = process.communicate(timeout=600)
        assert (process.returncode != 0) == fails, output
        return output

    def replace(self, program, script):
        (self.bin / program).unlink(missing_ok=True)
        (self.bin / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / program).chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    yield Checkout(tmp_path)
    shutil.rmtree(tmp_path / "source")


def test_missing_programs_are_named_together(checkout):
    for program in ("cmake", "ninja"):
        (checkout.bin / program).unlink()
    assert "first: cmake ninja\n" in checkout.run("./dev", "build", fails=True)


def test_an_old_cmake_is_named(checkout):
    checkout.replace("cmake", "echo cmake version 3.22.1")  # Ubuntu 22.04's
    assert "CMake 3.25 or later, and this is 3.22.1" in checkout.run("./dev", "build", fails=True)


def test_missing_and_old_libraries_are_named_together_before_anything_compiles(checkout, tmp_path):
    modules = tmp_path / "pkgconfig"
    modules.mkdir()
    for name, version in (("libbpf", "0.5.0"), ("libcap", "2.66")):
        (modules / f"{name}.pc").write_text(f"Name: {name}\nDescription:\nVersion: {version}\n")
    output = checkout.run("./dev", "build", fails=True, PKG_CONFIG_LIBDIR=modules)
    named = dict(re.findall(r"^ +(.*) \(in Debian: (.*)\)$", output, re.MULTILINE))
    assert named.items() >= {"libbpf >= 1.1": "libbpf-dev", "libisal": "libisal-dev"}.items()
    assert "libcap" not in named and "Building" not in output
    listed = checkout.run("bash", "-c", 'source scripts/lib.sh; echo "${build_packages[*]}"')
    assert set(named.values()) <= set(listed.split())


def test_ubuntus_wrapper_of_bpftool_is_passed_over(checkout, tmp_path):
    real = Path(shutil.which("bpftool"))
    tools = tmp_path / "lib/linux-tools/6.8.0-31-generic"
    tools.mkdir(parents=True)
    (tools / "bpftool").symlink_to(real)
    checkout.replace("bpftool", "echo WARNING: bpftool not found for kernel >&2; exit 2")
    checkout.run("cmake", "--preset=release", f"-DCMAKE_PREFIX_PATH={tmp_path}",
                 "-DCMAKE_IGNORE_PATH=/usr/sbin;/sbin;/usr/bin/../sbin")
    assert f"BPFTOOL:FILEPATH={tools}/bpftool\n" in (
        checkout.top / "build/CMakeCache.txt").read_text()


def test_warnings_are_errors_only_on_request(checkout):
    def strict(compiler_option):
        lines = (checkout.top / "build/build.ninja").read_text().splitlines()
        return {"-Werror" in line for line in lines if compiler_option in line}

    checkout.run(*BUILD_LITTLE)
    assert strict("-Wshadow") == strict("-target bpfel") == {False}
    checkout.run(*BUILD_LITTLE, CGMETER_WERROR="ON")
    assert strict("-Wshadow") == strict("-target bpfel") == {True}
    assert "ON or OFF" in checkout.run(*BUILD_LITTLE, fails=True, CGMETER_WERROR="yes")


def test_builds_in_one_directory_take_turns(checkout):
    directory = checkout.top / "build"
    directory.mkdir()
    lock = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        second = checkout.start(*BUILD_LITTLE)
        wait_until(lambda: re.search(f"-> FLOCK .*:{directory.stat().st_ino} ",
                                     Path("/proc/locks").read_text()), "the second to wait", 300)
        assert list(directory.iterdir()) == []
    finally:
        os.close(lock)
    output, _ = second.communicate(timeout=600)
    assert second.returncode == 0, output


def test_ci_says_at_once_how_to_get_micromamba(checkout):
    (checkout.top / "dev").unlink()  # no step may start
    output = checkout.run(".ci/run", fails=True)
    assert "need micromamba" in output and "https://" in output and "./dev" not in output


def test_apt_installs_what_it_has_with_ubuntus_names_and_names_the_rest(root_of, tmp_path):
    """A real apt, with a repository of empty packages that are related as in Ubuntu 24.04."""
    root = root_of("debian_13", "apt")
    repository = root.path("/srv/repository")
    repository.mkdir()
    for name, relation in (("linux-tools-common", "Provides: bpftool"), ("libisal-dev", "X-A: b"),
                           ("linux-tools-generic", "Depends: linux-tools-common")):
        (tmp_path / name / "DEBIAN").mkdir(parents=True)
        (tmp_path / name / "DEBIAN").chmod(0o755)
        (tmp_path / name / "DEBIAN/control").write_text(
            f"Package: {name}\nVersion: 1\nArchitecture: all\nDescription: empty\n{relation}\n")
        output_of("dpkg-deb", "--build", tmp_path / name, repository)
    (repository / "Packages").write_text(
        output_of("env", "--chdir", repository, "dpkg-scanpackages", ".") + "\n")
    shutil.rmtree(root.path("/etc/apt/sources.list.d"))
    root.path("/etc/apt/sources.list").write_text("deb [trusted=yes] file:/srv/repository ./\n")
    shutil.copytree(TOP / "scripts", root.path("/srv/scripts"))

    def need(packages):
        return root.run("env", "HOME=/root", "bash", "-euc",
                        f"source /srv/scripts/lib.sh; need_packages {packages} 2>&1")

    assert "apt has no prometheus-cpp-dev;" in need("bpftool prometheus-cpp-dev libisal-dev")
    assert need("bpftool linux-perf linux-tools-generic libisal-dev") == ""
