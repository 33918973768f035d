"""The manual against the program. `./dev docs --check` covers its links and generated pages."""

import re

import pytest

from harness import run_cgmeter
from harness.manual import TOP

GUIDE = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
PAGES = [*GUIDE, *sorted(TOP.glob("docs/*/*.md")), TOP / "SECURITY.md", TOP / "CHANGELOG.md"]
TROUBLESHOOTING = (TOP / "docs/troubleshooting.md").read_text()
SETTING = r"--(?:no-)?((?:web|path|cgroup|runtime|contention|peaks|perf|log|metrics|collector)\."


def files_in(*directories):
    return [path for directory in directories for path in (TOP / directory).rglob("*")
            if path.is_file() and not {"fixtures", "corpus", "node_modules"} & set(path.parts)]


def test_the_guide_can_be_read_in_an_hour():
    assert sum(len(page.read_text().split()) for page in GUIDE) <= 11_000


def test_the_readme_leads_to_every_page_of_the_guide_and_the_reference():
    linked = set(re.findall(r"\]\((docs/[\w/-]+\.md)", (TOP / "README.md").read_text()))
    pages = [*GUIDE[1:], *TOP.glob("docs/reference/*.md")]
    assert {str(page.relative_to(TOP)) for page in pages} - linked == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(TOP)))
def test_every_setting_that_a_page_names_exists(page):
    setting = re.compile(SETTING + r"[a-z][a-z.-]*[a-z])\b")
    known = set(setting.findall(run_cgmeter("--help").stdout))
    assert len(known) > 50 and set(setting.findall(page.read_text())) - known == set()


def test_troubleshooting_has_every_reason():
    enum = re.search(r"enum class Fault \{(.*?)\}", (TOP / "base/faults.h").read_text(), re.DOTALL)
    table = TROUBLESHOOTING.split("| `reason` |")[1]
    first_cells = " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(re.findall(r"\w+", enum[1]))


def test_troubleshooting_quotes_the_programs_own_messages():
    files = files_in("base", "collectors", "config", "daemon")
    source = "".join(path.read_text() for path in files)
    messages = re.sub(r'"\s*\n\s*"', "", source)  # as the compiler joins literals
    prose = re.sub(r"```.*?```|`.*?`", "", TROUBLESHOOTING, flags=re.DOTALL)
    quoted = {" ".join(text.split()) for text in re.findall(r'"([^"]+)"', prose)}
    assert len(quoted) > 15 and {text for text in quoted if text not in messages} == set()


def test_every_page_that_the_source_names_exists():
    sources = files_in("base", "cmake", "collectors", "config", "daemon", "deploy", "metrics",
                       "scripts", "tests")
    named = {page for path in sources
             for page in re.findall(rb"\bdocs/[\w/-]+\.md", path.read_bytes())}
    assert len(named) > 10 and [page for page in named if not (TOP / page.decode()).exists()] == []
