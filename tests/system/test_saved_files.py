"""Files as people save them give the same result as clean ones, or a message with the cause."""

import codecs
import json
from dataclasses import dataclass

import pytest

from harness import Daemon, require_root, run_cgmeter

HASH = "$2y$04$" + "." * 53
GROUP = {"description": "Größe", "variants": [{
    "events": "page-faults,cpu-clock",
    "metrics": [{"name": "faults_per_cpu", "formula": "page-faults / cpu-clock"}]}]}


@dataclass
class Format:
    file: str
    clean: str
    flags: list  # {file} and {directory} stand for where it is
    comment: str
    doubled: str

    def save(self, directory, content):
        path = directory / self.file
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [flag.format(file=path, directory=directory) for flag in self.flags]


def pretty(document):
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


FORMATS = {
    "config": Format(
        "cgmeter.json", pretty({"perf": {"events": ["page-faults", "cpu-clock"]}}),
        ["--config.file={file}"], "// Größe\n/* two\nlines */\n",
        '{"perf": {"events": ["cpu-clock"]}, "perf.events": ["page-faults"]}'),
    "group": Format(
        "mine.json", pretty(GROUP), ["--perf.groups-dir={directory}", "--perf.groups=mine"],
        "// Größe\n", '{"variants": [{"events": "cpu-clock", "events": "page-faults"}]}'),
    "perf": Format(
        "perf.json", pretty({"core": {"events": ["page-faults", "cpu-clock"]}}),
        ["--perf.cadvisor-file={file}"], "// Größe\n",
        '{"core": {"events": ["cpu-clock"]}, "Core": {"events": ["page-faults"]}}'),
    "web": Format(
        "web.yml", f"basic_auth_users:\n  ann: {HASH}\nhttp_server_config:\n  headers:\n"
        "    X-Frame-Options: deny\n", ["--web.config.file={file}"], "# Größe\n---\n",
        f"basic_auth_users:\n  ann: {HASH}\n  ann: {HASH}\n"),
}
JSON_FORMATS = ["config", "group", "perf"]
HARMLESS = {
    "clean": lambda form: form.clean,
    "BOM": lambda form: codecs.BOM_UTF8 + form.clean.encode(),
    "CRLF": lambda form: form.clean.replace("\n", "\r\n"),
    "CR": lambda form: (form.comment + form.clean).replace("\n", "\r"),
    "comments": lambda form: form.comment + form.clean,
    "Notepad": lambda form: "\ufeff" + (form.comment + form.clean).replace("\n", "\r\n").rstrip(),
    "Latin-1 comment": lambda form: form.comment.encode("latin-1") + form.clean.encode(),
    "blanks": lambda form: "\n" + form.clean.replace("\n", "  \n") + "\n\n",
}


def refusal(name, directory, content):
    flags = FORMATS[name].save(directory, content)
    result = run_cgmeter(*flags, "--web.listen-address=127.0.0.1:0")
    assert result.returncode == 2 and FORMATS[name].file in result.stderr, result.stderr
    assert result.stderr.count("\n") == 1
    return result.stderr


def assert_understood(name, directory, content):
    flags = FORMATS[name].save(directory, content)
    if name == "group":
        assert "faults_per_cpu" in run_cgmeter("rules", *flags).stdout
        return
    require_root()
    with Daemon(*flags, "--cgroup.include=/") as daemon:
        if name == "web":
            response = daemon.get("/metrics")
            assert (response.status, response.headers["X-Frame-Options"]) == (401, "deny")
        else:
            counted = daemon.scrape().select("container_perf_events_total")
            assert {s.labels["event"].lower() for s in counted} == {"page-faults", "cpu-clock"}


@pytest.mark.parametrize("way", HARMLESS)
@pytest.mark.parametrize("name", FORMATS)
def test_harmless_differences_make_none(tmp_path, name, way):
    assert_understood(name, tmp_path, HARMLESS[way](FORMATS[name]))


@pytest.mark.parametrize("name", JSON_FORMATS)
def test_json_may_have_tabs_and_events_in_another_case(tmp_path, name):
    text = FORMATS[name].clean.replace("  ", "\t")
    assert_understood(name, tmp_path, text.replace("page-faults", "Page-FAULTS"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", FORMATS)
def test_wide_encodings_are_named(tmp_path, name, encoding):
    assert "save it as UTF-8" in refusal(name, tmp_path, FORMATS[name].clean.encode(encoding))


@pytest.mark.parametrize("name", FORMATS)
def test_a_duplicate_key_is_an_error(tmp_path, name):
    assert "is given twice" in refusal(name, tmp_path, FORMATS[name].doubled)


@pytest.mark.parametrize("content, cause", [
    ("", "the file is empty"),
    ('{"a": 1,\n}', "remove the last comma"),
    ("# mine\n{}", "comments start with //"),
    ("{'a': 1}", "double quotes"),
    ("{“a”: 1}", "curly quotes"),
    ('{\u00a0"a": 1}', "no-break space"),
    ('{"a": "Größe"}'.encode("cp1252"), "save the file as UTF-8"),
    (r'{"a": "user\.slice"}', "backslash"),
    ('{\n"a": [', "line 2"),
])
@pytest.mark.parametrize("name", JSON_FORMATS)
def test_slips_in_json_are_named(tmp_path, name, content, cause):
    assert cause in refusal(name, tmp_path, content)


@pytest.mark.parametrize("content, cause", [
    (f"basic_auth_users:\n\tann: {HASH}\n", "spaces, not tabs"),
    (f"basic_auth_users:\n  \tann: {HASH}\n", "line 2 has a tab"),
    (f"\tbasic_auth_users:\n  ann: {HASH}\n", "line 1 has a tab"),
    (f"\ufeff\tbasic_auth_users:\n  ann: {HASH}\n", "line 1 has a tab"),
    (f"basic_auth_users:\r\n  ann: {HASH}\r\n  \t\r\n", "line 3 has a tab"),
    (f"basic_auth_users:\nann: {HASH}\n", "the key 'ann' is unknown"),
    (f"basic_auth_users:\n  ann:{HASH}\n", "must be a mapping"),
    (f"---\n---\nbasic_auth_users:\n  ann: {HASH}\n", "more than one YAML document"),
    (f'{{"basic_auth_users": {{"ann": "{HASH}"}}}},', "a comma"),
    (",", "a comma"),
    ("\n", "the file is empty"),
    (f"basic_auth_users:\n  ann:\u00a0{HASH}\n", "no-break space"),
    (f"basic_auth_users:\n  ann:\u00a0{HASH}\n  bob: {HASH}\n", "no-break space"),
])
def test_slips_in_yaml_are_named(tmp_path, content, cause):
    assert cause in refusal("web", tmp_path, content)
