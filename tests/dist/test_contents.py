"""What the release files hold, for both architectures."""

import re
import subprocess
import tarfile

import pytest
import yaml

from harness import output_of, require_program
from harness.manual import TOP
from release_files import DIST, PROCESSORS, VERSION, archive, deb, folder_name, rpm

CHART = TOP / "deploy/helm/cgmeter"
PACKAGED_CHART = DIST / "cgmeter-{version}.tgz".format(
    **yaml.safe_load((CHART / "Chart.yaml").read_text()))
MACHINES = {"amd64": "X86-64", "arm64": "AArch64"}

each_architecture = pytest.mark.parametrize("architecture", PROCESSORS)


def elf(path):
    return output_of("readelf", "--wide", "--file-header", "--program-headers", "--dynamic", path)


def libraries_in(directory):
    return {path.name for path in directory.iterdir() if not path.is_symlink()}


def rows(table):
    return [line.split() for line in table.read_text().splitlines() if not line.startswith("#")]


def test_the_checksums_cover_every_file():
    expected = {PACKAGED_CHART.name}
    for name in PROCESSORS:
        expected |= {archive(name).name, deb(name).name, rpm(name).name, f"libraries-{name}.txt",
                     f"third-party-licenses-{name}.txt"}
    assert {path.name for path in DIST.iterdir()} == expected | {"SHA256SUMS"}
    checked = output_of("env", "--chdir", DIST, "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS")
    assert set(checked.splitlines()) == {f"{name}: OK" for name in expected}


@each_architecture
def test_the_archive_is_one_folder_that_only_root_can_change(architecture):
    with tarfile.open(archive(architecture)) as tar:
        members = tar.getmembers()
    assert {member.name.split("/")[0] for member in members} == {folder_name(architecture)}
    assert {(member.uid, member.gid, member.mode) for member in members if not member.issym()} == {
        (0, 0, 0o755), (0, 0, 0o644)}


@each_architecture
def test_the_archive_has_every_library_that_its_files_need(unpacked, architecture):
    folder = unpacked(architecture)
    launcher = elf(folder / "cgmeter")
    assert "INTERP" not in launcher and "NEEDED" not in launcher and " PIE" in launcher
    for path in (folder / "cgmeter", folder / "libexec/cgmeter", *(folder / "lib").iterdir()):
        headers = elf(path)
        assert re.search(f"Machine:.* {MACHINES[architecture]}", headers), path
        assert set(re.findall(r"NEEDED.*\[(.*)]", headers)) <= libraries_in(folder / "lib"), path


def test_both_architectures_carry_the_same_packages():
    amd64, arm64 = ({row[1] for row in rows(DIST / f"libraries-{name}.txt")} for name in PROCESSORS)
    assert amd64 == arm64 and any(package.startswith("libcgroup") for package in amd64)


@each_architecture
def test_every_library_has_its_version_and_its_licence(unpacked, architecture):
    folder = unpacked(architecture)
    table = rows(folder / "libraries.txt")
    licences = (folder / "third-party-licenses.txt").read_text()
    assert {row[0] for row in table} == libraries_in(folder / "lib") | {"(compiled-in)"}
    assert {"libc6", "libgnutls30", "nlohmann-json3-dev"} <= {
        row[1].removesuffix("t64") for row in table}
    sections = dict(re.findall(r"^======== (\S+)\n\n(.*?)(?=^======== \S+\n\n|\Z)", licences,
                               re.MULTILINE | re.DOTALL))
    for _, package, version, source in table:
        assert version[0].isdigit() and re.fullmatch(r"[a-z].*=\d.*", source)
        assert "copyright" in sections[package].lower()
    for name in ("LGPL-2.1", "LGPL-3", "GPL-3"):  # LGPL 3 is a supplement to GPL 3
        assert "TERMS AND CONDITIONS" in sections[f"/usr/share/common-licenses/{name}"].upper()
    for name in ("libraries", "third-party-licenses"):
        assert (DIST / f"{name}-{architecture}.txt").read_text() == (
            folder / f"{name}.txt").read_text()


@each_architecture
def test_the_packages_carry_the_same_libraries_and_depend_on_nothing(
        unpacked, architecture, tmp_path):
    assert output_of("dpkg-deb", "--field", deb(architecture), "Version", "Architecture", "Depends",
                     ).splitlines() == [f"Version: {VERSION}", f"Architecture: {architecture}"]
    query = ["rpm", f"--dbpath={tmp_path}/db", "--query", "--package", rpm(architecture)]
    assert output_of(*query, "--queryformat=%{VERSION} %{ARCH}") == (
        f"{VERSION} {PROCESSORS[architecture]}")
    assert all(line.startswith("rpmlib(") for line in output_of(*query, "--requires").splitlines())
    assert ".so" not in output_of(*query, "--provides")

    output_of("dpkg-deb", "--extract", deb(architecture), tmp_path / "deb")
    (tmp_path / "rpm").mkdir()
    subprocess.run(["cpio", "--extract", "--make-directories", "--quiet"], cwd=tmp_path / "rpm",
                   input=subprocess.check_output(["rpm2cpio", rpm(architecture)]), check=True)
    for root in (tmp_path / "deb", tmp_path / "rpm"):
        output_of("diff", "--exclude=ld.so", "--exclude=cgmeter", root / "usr/lib/cgmeter",
                  unpacked(architecture) / "lib")
        program = elf(root / "usr/bin/cgmeter")
        assert re.search(f"Machine:.* {MACHINES[architecture]}", program)
        assert "interpreter: /usr/lib/cgmeter/ld.so]" in program
        assert "BIND_NOW" in program and " PIE" in program
        assert list(root.rglob("third-party-licenses.txt")) and list(root.rglob("cgmeter.1.gz"))


def test_the_packaged_chart_is_what_helm_would_pack(tmp_path):
    def files(path):
        with tarfile.open(path) as tar:
            return {member.name for member in tar if member.isfile()}

    helm = require_program("helm")
    output_of(helm, "package", CHART, "--destination", tmp_path)
    assert files(PACKAGED_CHART) == files(tmp_path / PACKAGED_CHART.name)
    rendered = output_of(helm, "template", "cgmeter", PACKAGED_CHART)
    assert rendered == output_of(helm, "template", "cgmeter", CHART)
    assert f"cgmeter:{VERSION}" in rendered
