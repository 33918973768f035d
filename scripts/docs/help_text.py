"""The commands and flags, as the program's --help lists them."""

import functools
import re
import subprocess
from dataclasses import dataclass

# A flag's help follows its names after two or more spaces, or on the next line.
_FLAG = re.compile(r"^  (-\S+)(?: ([A-Z][A-Z0-9]*))?\s{2,}(.*?)(?: \((\S+)\))?(?:; off: \S+)?$",
                   re.MULTILINE)


@dataclass(frozen=True)
class Flag:
    names: list[str]
    placeholder: str  # empty for a switch
    help: str
    default: str


class HelpText:
    def __init__(self, program: str) -> None:
        self._program = program

    @functools.cache
    def _text(self, *command: str) -> str:
        return subprocess.check_output([self._program, *command, "--help"], encoding="utf-8")

    def commands(self) -> dict[str, str]:
        """Each command's summary, by its name."""
        return dict(re.findall(r"^  cgmeter (\w+) +(.*)", self._text(), re.MULTILINE))

    def groups(self, *command: str) -> dict[str, list[Flag]]:
        """The flags under each heading, of the daemon or of a command."""
        _, *parts = re.split(r"^(\S.*):$", self._text(*command), flags=re.MULTILINE)
        groups = {heading: [Flag(names.split(","), *rest) for names, *rest in _FLAG.findall(text)]
                  for heading, text in zip(parts[::2], parts[1::2])}
        return {heading: flags for heading, flags in groups.items() if flags}

    def _daemon_flags(self) -> list[Flag]:
        return [flag for flags in self.groups().values() for flag in flags]

    def own_flags(self, command: str) -> list[Flag]:
        """The flags that the command has and the daemon lacks."""
        shared = self._daemon_flags()
        return [flag for flags in self.groups(command).values() for flag in flags
                if flag not in shared]

    def default(self, name: str) -> int:
        """Of one of the daemon's numeric flags."""
        [flag] = [flag for flag in self._daemon_flags() if name in flag.names]
        return int(flag.default)
