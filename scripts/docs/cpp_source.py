"""Facts that the C++ source declares as constants. Each function fails if it finds none."""

import math
import re
import sys
from dataclasses import dataclass

from paths import TOP, read

_STRING = r'(?:"[^"\n]*"\s*)+'  # one literal, or several that the compiler joins
_FAMILY = re.compile(
    r'\{\s*(?:\.name = )?"((?:container|machine|cadvisor|cgmeter|process)_\w+)",'
    r"\s*(?:\.type = )?Family::(\w+),\s*(?:\.unit = )?Family::\w+,"
    rf"\s*(?:\.help =\s*)?({_STRING})([^}}]*)\}}")
_BPF_COUNTER = re.compile(
    rf'(?:counted_by_daemon|split_by_culprit)\(\s*"(\w+)",\s*Family::\w+,\s*({_STRING})')


@dataclass(frozen=True)
class Family:
    type: str
    help: str


@dataclass(frozen=True)
class Collector:
    is_on_by_default: bool
    cadvisor_name: str


@dataclass(frozen=True)
class CadvisorFlag:
    name: str
    meaning: str  # as GoFlag::Meaning
    detail: str


def _find_all(pattern: str, path: str) -> list[re.Match[str]]:
    return list(re.finditer(pattern, read(path))) or sys.exit(f"{path} no longer has {pattern}")


def _joined(literals: str) -> str:
    return "".join(re.findall(r'"([^"]*)"', literals))


def families() -> dict[str, Family]:
    """Those that /metrics can have."""
    source = "".join(read(path) for layer in ("metrics", "collectors", "daemon")
                     for path in sorted((TOP / layer).rglob("*")) if path.suffix in (".h", ".cpp"))
    return {**{name: Family(kind, _joined(literals))
               for name, kind, literals, rest in _FAMILY.findall(source)
               if "detail_of" not in rest},
            **{name: Family("counter", _joined(literals))
               for name, literals in _BPF_COUNTER.findall(source)}}


def collectors() -> dict[str, Collector]:
    found = [*_find_all(r'\{"(\w+)", (true|false), "(\w*)"', "config/options.h"),
             *_find_all(r'CGMETER_COLLECTOR\((\w+), (true|false), "(\w*)"', "config/collectors.h")]
    return {match[1]: Collector(match[2] == "true", match[3]) for match in found}


def cadvisor_flags() -> list[CadvisorFlag]:
    entry = (r'\n    \{"([\w-]+)"(?:, GoFlag::\w+)?(?:, GoFlag::(\w+))?'
             rf"(?:,\s*({_STRING}|\w+))?\}},")
    return [CadvisorFlag(match[1], match[2] or "no_effect", _joined(match[3] or ""))
            for match in _find_all(entry, "config/cadvisor_flags.cpp")]


def identifying_labels() -> list[str]:
    found = _find_all(r'\n    "(\S+)",', "collectors/runtime/identifying_labels.h")
    return [match[1] for match in found]


def memory_shares() -> dict[str, int]:
    """The parts of the memory limit, by the name of the constant or of the field."""
    found = _find_all(r"(?:&MemoryShares::|\bk(?!All))(\w+?)(?:,|Parts =) (\d+)",
                      "daemon/memory_budget.cpp")
    return {match[1]: int(match[2]) for match in found}


def constant(path: str, name: str) -> int:
    """An integer that is written as 100'000, 14 * 1024 or size_t{16} << 20."""
    [match] = _find_all(rf"\b{name} = ([^;,]+?)(?: }})?[;,]", path)
    product, _, shift = re.sub(r"\w+\{|\}|'", "", match[1]).partition("<<")
    return math.prod(map(int, product.split("*"))) << int(shift or 0)


def duration(path: str, name: str) -> str:
    """A std::chrono constant, with its unit."""
    [match] = _find_all(rf"std::chrono::(\w+) {name}\{{(\d+)\}}", path)
    units = {"milliseconds": "ms", "seconds": "s", "minutes": "min", "hours": "h"}
    return f"{match[2]} {units[match[1]]}"
