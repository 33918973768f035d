"""What `cmake --install` and cpack's .deb hold."""

import os
import re
import shlex
import subprocess

import pytest

from harness import Daemon, output_of
from harness.manual import TOP

EXPECTED = {
    "etc/cgmeter/config.json", "usr/bin/cgmeter", "usr/lib/systemd/system/cgmeter.service",
    "usr/share/bash-completion/completions/cgmeter", "usr/share/zsh/vendor-completions/_cgmeter",
    "usr/share/cgmeter/grafana/containers.json", "usr/share/cgmeter/grafana/counters.json",
    "usr/share/cgmeter/grafana/slowness.json",
    "usr/share/cgmeter/prometheus/alerts.yml", "usr/share/cgmeter/prometheus/rules.yml",
    "usr/share/doc/cgmeter/copyright", "usr/share/doc/cgmeter/README.md",
    "usr/share/doc/cgmeter/docs/troubleshooting.md",
    "usr/share/doc/cgmeter/docs/reference/flags.md",
    "usr/share/man/man1/cgmeter.1.gz",
}
# Types a line into an interactive zsh, presses Tab, and prints what completion was offered.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -uD"
zpty -w shell 'compadd() {
  local -a found
  if (( ${@[(I)-[ODA]]} )); then builtin compadd "$@"; return; fi
  builtin compadd -O found "$@"; print -rl -- "" "<"${^found}">"; builtin compadd "$@" }'
zpty -w shell 'finish() { print -l "" FIN""ISHED }; comppostfuncs=(finish); unsetopt autolist'
zpty -wn shell "$2"$'\t'
zpty -r shell output '*FINISHED*'
zpty -d shell
print -r -- $output
"""


def files_in(top):
    return {str(path.relative_to(top)): path for path in top.rglob("*") if path.is_file()}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w.-]*\w", text))


@pytest.fixture(scope="module")
def prefix(work):
    return work / "prefix"


@pytest.fixture(scope="module")
def offered(prefix):
    """The flags that --help lists, for the daemon ("") and for each command."""
    def flags(text):
        return flags_in(" ".join(re.findall(r"(?:^  |off: )(-\S+)", text, re.MULTILINE)))

    program = prefix / "bin/cgmeter"
    main = output_of(program, "--help")
    commands = re.findall(r"^  cgmeter ([a-z]+)", main, re.MULTILINE)
    assert {"events", "rules"} <= set(commands) and "--perf.events" in flags(main)
    return {"": flags(main), **{c: flags(output_of(program, c, "--help")) for c in commands}}


def complete_in_bash(prefix, line):
    words = re.findall(r"=|[^ =]+", line) + ([""] if line.endswith(" ") else [])
    script = (f"source {prefix}/share/bash-completion/completions/cgmeter;"
              f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1};"
              f"_cgmeter {shlex.join([words[0], words[-1].strip('='), words[-2]])};"
              'printf "%s\\n" "${COMPREPLY[@]}"')
    return set(output_of("bash", "-c", script).split())


def complete_in_zsh(prefix, line):
    output = output_of("zsh", "-fc", ZSH_DRIVER, "-", prefix / "share/zsh/vendor-completions", line)
    return set(re.findall(r"^<([^\s\"]+)>\s*$", output, re.MULTILINE))


@pytest.fixture(params=[complete_in_bash, complete_in_zsh])
def complete(request, prefix, monkeypatch):
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    return lambda line: request.param(prefix, line)


def test_the_installed_daemon_serves_as_its_unit_starts_it(prefix, cgroups, monkeypatch):
    unit = (prefix / "lib/systemd/system/cgmeter.service").read_text()
    program, *flags = re.search(r"^ExecStart=(.*)", unit, re.MULTILINE)[1].split()
    assert [program, *flags] == [f"{prefix}/bin/cgmeter",
                                 f"--config.file={prefix}/etc/cgmeter/config.json"]
    monkeypatch.setenv("CGMETER", program)
    monkeypatch.chdir("/")
    job = cgroups.child("job")
    hide = 'mount -t tmpfs none "$0" && exec "$@"'
    without_source = ["unshare", "--mount", "sh", "-c", hide, str(TOP)]
    with Daemon(*flags, cgroups.include_flag, "--perf.groups=scheduler",
                prefix=without_source) as daemon:
        job.run("true")
        daemon.scrape_until(
            lambda scrape: job.run("true") or scrape.total(
                "container_perf_events_total", id=job.id, event="page-faults") > 0, "counts")


def test_a_second_installation_keeps_edited_settings(prefix):
    assert (prefix / "etc/cgmeter/config.json").read_text().endswith("// edited\n")


def test_the_package_and_cmake_install_give_the_same_files(work, tmp_path):
    output_of("dpkg-deb", "--extract", work / "cgmeter.deb", tmp_path)
    packed, staged = files_in(tmp_path), files_in(work / "staged")
    assert packed.keys() == staged.keys() >= EXPECTED
    del packed["usr/bin/cgmeter"]  # the package's is stripped
    assert [name for name in packed if packed[name].read_bytes() != staged[name].read_bytes()] == []


def test_the_package_belongs_to_root_and_only_root_can_change_it(work):
    for line in output_of("dpkg-deb", "--contents", work / "cgmeter.deb").splitlines():
        assert re.match(r"(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--) root/root ", line), line


def test_the_installed_manual_has_every_page_that_it_links_to(prefix):
    pages = list((prefix / "share/doc/cgmeter").rglob("*.md"))
    targets = {page.parent / link for page in pages
               for link in re.findall(r"\]\(([\w./-]+\.(?:md|png))[#)]", page.read_text())}
    assert len(targets) > 30 and [path for path in targets if not path.exists()] == []


def test_the_man_page_has_every_command_and_flag(prefix, offered):
    page = subprocess.run(["man", "--warnings", "-l", prefix / "share/man/man1/cgmeter.1.gz"],
                          env={**os.environ, "MANWIDTH": "1000", "LC_ALL": "C"}, text=True,
                          capture_output=True, check=True)
    assert page.stderr == ""
    _, daemon, *commands = re.split(r"^(?:OPTIONS$|   cgmeter )", page.stdout, flags=re.MULTILINE)
    sections = {"": daemon, **{section.split()[0]: section for section in commands}}
    assert sections.keys() == offered.keys()
    assert re.search(r"^   Perf counters\n +--perf.events", daemon, re.MULTILINE)
    for command, flags in offered.items():
        assert flags <= flags_in(sections[command]), command


def test_completion_offers_every_command_and_flag(complete, offered):
    assert complete("cgmeter ") == offered.keys() - {""}
    for command, flags in offered.items():
        assert complete(f"cgmeter {command} --") == flags, command


@pytest.mark.parametrize("line, expected", [
    ("cgmeter --log.format ", {"text", "json"}),
    ("cgmeter --log.level=", {"debug", "info", "warn", "error"}),
    ("cgmeter --perf.backend=", {"cgroup", "bpf", "auto"}),
    ("cgmeter --perf.aggregate=c", {"core", "cpu"}),
    ("cgmeter --config.file=se", {"settings.json", "sets"}),
    ("cgmeter rules --perf.groups-dir se", {"sets"}),
    ("cgmeter --cgroup.linger ", set()),
])
def test_completion_offers_values(complete, tmp_path, monkeypatch, line, expected):
    (tmp_path / "settings.json").touch()
    (tmp_path / "sets").mkdir()
    monkeypatch.chdir(tmp_path)
    assert complete(line) == expected
