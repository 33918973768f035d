"""The columns of `stat`'s CSV and the keys of its JSON."""

import csv
import json
import re
import subprocess

from harness import binary

from .site import CPU

_MODES = ["", "-I 60000 --summary", "-A", "--per-core", "--per-die", "--per-socket", "--per-node"]


def _shape(field):
    """CSV has no header, so a column is known by its text, with # for the digits that vary."""
    if field.startswith("/cgmeter-test-"):
        return "(the cgroup)"
    field = re.sub(r"\.(\d+)", lambda match: "." + "#" * len(match[1]), field)
    return re.sub(r"^[KMG]/sec$", "/sec", re.sub(r"\d+", "#", field)) or "(empty)"


def stat_fields(site):
    facts = set()
    with site.real_cgroups() as (home, flags):
        def lines(options):
            paths = [flag for flag in flags if flag.startswith("--path.")]
            process = home.spawn(
                *site.command("taskset", "--cpu-list", CPU, binary(), "stat", *paths),
                "-e", "cpu-clock,page-faults", *options.split(), "--", "true",
                stdout=subprocess.PIPE, text=True)
            output = process.communicate(timeout=60)[0]
            assert process.returncode == 0, options
            return output.splitlines()

        for mode in _MODES:
            options = f"-x, {mode}".strip()
            for number, row in enumerate(csv.reader(lines(options)), 1):
                facts.update(f"{options}: row {number}, column {column:2}: {_shape(field)}"
                             for column, field in enumerate(row, 1))
            options = f"-j {mode}".strip()
            for number, row in enumerate(map(json.loads, lines(options)), 1):
                facts.update(f"{options}: row {number}, {key}: {type(value).__name__}"
                             for key, value in row.items())
        # Which of the times can be measured depends on the machine, and their names do not.
        facts.update(f"-x, --times: {row[2]} in {row[1]}"
                     for row in csv.reader(lines("-x, --times")) if row[1])
        facts.update(f"-j --times: {row['event']} in {row['unit']}"
                     for row in map(json.loads, lines("-j --times")) if row["unit"])
    return facts
