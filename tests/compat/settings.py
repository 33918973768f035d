"""Commands, flags and config keys. A fact is something to pass, and holds if cgmeter takes it.

So a flag may leave --help and stay as an alias. stored.py sees whether settings take effect.
"""

import json
import re
import shlex
import socket

from harness import Service, binary, fetch, run_cgmeter, wait_until

from .release import INPUTS, lines_of

_HOST = "--path.rootfs=host"
_ADDRESS = "--web.listen-address=127.0.0.1:@PORT@"
# What keeps each command on the fixture host and on loopback, and the statuses with which it may
# end. A mistake in the settings gives 2; 1 says that a plain directory has no perf events.
_COMMANDS = {
    "cgmeter": ([_HOST, _ADDRESS], None),
    "cgmeter check": ([_HOST, _ADDRESS], {0, 1}),
    "cgmeter events": ([_HOST], {0, 1}),
    "cgmeter health": ([_HOST, _ADDRESS], {0}),
    "cgmeter list": ([_HOST], {0, 1}),
    "cgmeter reload": (["--pid=@PID@"], {0}),
    "cgmeter rules": ([], {0}),
    "cgmeter stat": ([_HOST, "--timeout=1"], {0, 1}),
    "cgmeter top": ([_HOST, "--iterations=1", "--delay=100ms"], {0, 1}),
    "cgmeter why": ([_HOST, "--duration=100ms"], {0, 1}),
}
_WITH_CADVISOR_FLAGS = ["cgmeter", "cgmeter check", "cgmeter health"]
_ENDS_AT_ONCE = {"-h", "--help", "--version"}

# The values to try: by a flag's last name, or else by its placeholder in --help.
_VALUES = {
    "--config.file": ["empty.json"],
    "--web.config.file": ["web/headers.yml"],
    "--path.rootfs": ["host"],
    "--path.procfs": ["host/proc"],
    "--path.sysfs": ["host/sys"],
    "--path.cgroupfs": ["host/sys/fs/cgroup"],
    "--perf.groups-dir": ["groups"],
    "--perf.cadvisor-file": ["perf.json"],
    "--perf.groups": [["scheduler"]],
    "--perf.aggregate": ["total", "socket", "die", "node", "core", "cpu"],
    "--perf.backend": ["auto", "cgroup", "bpf"],
    "--perf.cpus": ["all", "housekeeping", "0"],
    "--contention.neighbors": [0, 16],
    "--runtime.docker-socket": ["/run/docker.sock"],
    "--log.level": ["debug", "info", "warn", "error"],
    "--log.format": ["text", "json"],
    "--container": ["web"],
    "--pod": ["prod/shop"],
    "--output": ["report.txt"],
    "--duration": ["100ms"],
    "--log-fd": [1],
    "--td-level": [2],
    "--repeat": [2],
    "ADDRESS": ["127.0.0.1:@PORT@"],
    "COMMAND": ["true"],
    "CPUS": ["0"],
    "DIR": ["/srv"],
    "DURATION": ["1m30s"],
    "EVENTS": [["page-faults", "context-switches"]],
    "FILES": [["/etc/machine-id"]],
    "GROUPS": ["scheduler"],
    "JSON": [[{"match": {"name": "db"}, "events": "minor-faults"}]],
    "KEYS": [["team", "tier"]],
    "LABELS": [["image", "container_label_com_*"]],
    "METRICS": ["scheduler"],
    "N": [1000],
    "PATH": ["/stored"],
    "PATHS": ["/"],
    "PREFIXES": [["/docker", "/jobs"]],
    "PID": ["@PID@"],
    "RANGE": ["1h"],
    "RE2": ["/spare.*"],
    "SEP": [":"],
    "TIME": [10, "10ms"],
}
_NEEDS = {"--interval-count": "-I 10", "--append": "-o report.txt", "--wait": "--container=web",
          "-r": "-- true", "--repeat": "-- true", "--table": "-r 2 -- true"}
_UNLISTED = {"cgmeter events faults", "cgmeter list sw", "cgmeter stat -- true", "cgmeter why web"}
_HELP_LINE = re.compile(r"^  (-\S+)(?: ([A-Z0-9]+))?(?:  .*?(--no-\S+)?)?$", re.MULTILINE)
_STATED_DEFAULT = re.compile(r"^  (--\S+) .* \((\S+)\)(?:; off: \S+)?$", re.MULTILINE)


def _help(command):
    result = run_cgmeter(*command.split()[1:], "--help")
    assert result.returncode == 0, result.stderr
    return result.stdout


def listed_flags(command):
    """Yields each flag's names, the values to try, none for a switch, and its --no- form."""
    for names, placeholder, negation in _HELP_LINE.findall(_help(command)):
        names = names.split(",")
        values = _VALUES.get(names[-1], _VALUES.get(placeholder))
        assert values or not placeholder, f"give {__file__} a value to try for {names[-1]}"
        yield names, values, negation


def defaults(_):
    """Those of the daemon's flags, as its --help states them."""
    return {f"{flag} {value}" for flag, value in _STATED_DEFAULT.findall(_help("cgmeter"))}


def _is_list_of_words(value):
    return isinstance(value, list) and all(isinstance(member, str) for member in value)


def as_flag(name, value):
    if isinstance(value, bool):
        return name if value else f"--no-{name[2:]}"
    text = value
    if isinstance(value, list):
        text = ",".join(value) if _is_list_of_words(value) else json.dumps(value)
    return f"{name}={text}" if name.startswith("--") else f"{name} {text}"


def offered_flags():
    offered = set(_UNLISTED)
    for command in ["cgmeter", *re.findall(r"^  (cgmeter \w+) ", _help("cgmeter"), re.MULTILINE)]:
        assert command in _COMMANDS, f"tell {__file__} how to run `{command}`"
        flags = set()
        if command in _WITH_CADVISOR_FLAGS:
            flags = lines_of(INPUTS / "cadvisor-flags.txt")
        for names, values, negation in listed_flags(command):
            for name in names:
                forms = [as_flag(name, value) for value in values or [True]]
                forms = [shlex.quote(form) if '"' in form else form for form in forms]
                flags.update(f"{form} {_NEEDS.get(name, '')}".strip() for form in forms)
            if negation:
                flags.update([negation, f"{names[-1]}=false"])
        offered.update(f"{command} {flag}" for flag in flags)
    return offered


def offered_keys():
    offered = set()
    for (*_, name), values, _ in listed_flags("cgmeter"):
        if name not in {*_ENDS_AT_ONCE, "--config.file"}:
            values = values or [True, False]
            strings = [",".join(value) for value in values if _is_list_of_words(value)]
            offered.update(f"{name[2:]} {json.dumps(value)}" for value in values + strings)
    return offered | {"version 1"}


def _taken(facts, setting_of, takes):
    """Tries many facts in one run, as a run for each would be slow, and halves a run that fails.

    No run has a setting twice, since only the last value would be looked at.
    """
    def sift(batch):
        if takes(batch):
            return batch
        half = len(batch) // 2
        return sift(batch[:half]) + sift(batch[half:]) if half else []

    batches = []
    for fact in sorted(facts):
        batch = next((batch for batch in batches if setting_of(fact) not in batch), None)
        if batch is None:
            batches.append(batch := {})
        batch[setting_of(fact)] = fact
    return {fact for batch in batches for fact in sift(list(batch.values()))}


def _serves(site, flags_for):
    """Whether the daemon gets ready. Its log may be silent, so it is given a port."""
    with socket.socket() as reserved:  # bound and not listening: the daemon alone can share it
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        with Service(site.command(binary(), *flags_for(port))) as daemon:
            wait_until(lambda: daemon.process.poll() is not None
                       or fetch(f"http://127.0.0.1:{port}/readyz").status == 200,
                       "readiness or a refusal", interval=0.01, retry_on=OSError)
            if daemon.process.poll() is not None:
                print(daemon.log, end="")
            return daemon.process.poll() is None and daemon.stop() == 0


def _with_port(words, port):
    return [word.replace("@PORT@", str(port)) for word in words]


def _takes_flags(site, command, lines, daemon):
    name = command.split()[1:]
    words = [word for line in lines for word in shlex.split(line)]
    if _ENDS_AT_ONCE.intersection(words):
        return site.run(*name, *words).returncode == 0
    base, statuses = _COMMANDS[command]
    if not name:
        return _serves(site, lambda port: _with_port(base + words, port))
    words = [word.replace("@PID@", str(daemon.pid)) for word in base + words]
    result = site.run(*name, *_with_port(words, daemon.port if name == ["health"] else 0))
    if result.returncode not in statuses:
        print(result.stderr, end="")
    return result.returncode in statuses


def flags(site, facts):
    (site.root / "empty.json").write_text("{}")
    by_command = {}
    for fact in facts:
        command, line = re.fullmatch(r"(cgmeter(?: \w+)?) (.*)", fact).groups()
        by_command.setdefault(command, set()).add(line)

    def setting_of(line):
        return re.sub(r"^--no-", "--", re.split("[= ]", line)[0])

    held = set()
    with site.daemon(_HOST) as daemon:  # for `health` and `reload` to ask
        for command in by_command.keys() & _COMMANDS.keys():
            def takes(lines):
                return _takes_flags(site, command, lines, daemon)

            # These would keep the flags after them from being read.
            alone = {line for line in by_command[command]
                     if line in _ENDS_AT_ONCE or "--" in line.split()}
            taken = _taken(by_command[command] - alone, setting_of, takes)
            taken.update(line for line in alone if takes([line]))
            held.update(f"{command} {line}" for line in taken)
    return held


def _nested(flat):
    document = {}
    for key, value in flat.items():
        *sections, last = key.split(".")
        section = document
        for name in sections:
            section = section.setdefault(name, {})
        section[last] = value
    return document


def config_keys(site, facts):
    """Each key is tried whole, and nested at its dots."""
    def serves(document):
        def flags_for(port):
            (site.root / "keys.json").write_text(json.dumps(document).replace("@PORT@", str(port)))
            return _with_port([_HOST, _ADDRESS, "--config.file=keys.json"], port)

        return _serves(site, flags_for)

    def takes(batch):
        flat = {key: json.loads(value) for key, value in (fact.split(" ", 1) for fact in batch)}
        return serves(flat) and serves(_nested(flat))

    return _taken(facts, lambda fact: fact.split()[0], takes)
