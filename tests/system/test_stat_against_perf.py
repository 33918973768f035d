"""`cgmeter stat` and Debian's `perf stat`, on the same cgroups at the same time."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import output_of, require_program
from harness.backends import BACKENDS, require_backend
from stat_runner import Stat, burn, values

HAS_PMU = any(re.match(r"cpu|armv", path.name)
              for path in Path("/sys/bus/event_source/devices").iterdir())
AGGREGATIONS = [[], ["-A"], ["--per-core"], ["--per-die"], ["--per-socket"], ["--per-node"]]
# Without a PMU, cycles give a <not supported> row.
EVENTS = "cpu-clock,page-faults" + ("" if HAS_PMU else ",cycles")


def count_with_both(cgroups, tmp_path, flags, work, own_flags=()):
    """perf runs cgmeter, and the work starts and ends while both count. Returns both outputs."""
    busy, idle = cgroups.child("busy"), cgroups.child("idle")
    flags = ["-a", "--for-each-cgroup", f"{idle.id[1:]},{busy.id[1:]}", *flags]
    perf = ["env", "LC_ALL=C", require_program("perf"), "stat", *flags, "-o", tmp_path / "perf"]
    stat = Stat(cgroups)
    with stat.counting(*flags, *own_flags, prefix=[*perf, "--"]):
        busy.run(*work)
    lines = (tmp_path / "perf").read_text().splitlines()
    return stat.output, "\n".join(line for line in lines if line and not line.startswith("#"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_counts_are_within_two_percent(cgroups, tmp_path, backend):
    require_backend(backend)
    work = burn(0.6, pages=5000)
    work[-1] += "for _ in range(1500): time.sleep(1e-4)"
    flags = ["-x,", "-e", "cpu-clock,context-switches,page-faults"]
    ours, perfs = map(values, count_with_both(cgroups, tmp_path, flags, work,
                                              [f"--perf.backend={backend}"]))
    assert ours == pytest.approx(perfs, rel=0.02)
    assert ours[f"{cgroups.id[1:]}/busy", "page-faults"] >= 5000
    assert ours[f"{cgroups.id[1:]}/idle", "cpu-clock"] is None


def shape(value):
    """A number's decimals, or the text."""
    number = re.fullmatch(r"\d+(\.\d+)?", value.strip())
    return len(number[1] or "") if number else value


@pytest.mark.parametrize("aggregation", AGGREGATIONS, ids=" ".join)
def test_csv_has_the_same_rows_and_columns(cgroups, tmp_path, aggregation):
    def layout(text):
        # perf 6.1 blanks a socket's row if one of its CPUs was idle, and then miscounts the CPUs.
        return [(len(row), row[:-8][:1], row[-7:-4], shape(row[-3]),
                 shape(row[-8]) if "idle" in row[-5] or len(row) < 10 else None)
                for row in csv.reader(text.splitlines())]

    ours, perfs = count_with_both(cgroups, tmp_path, ["-x,", "-e", EVENTS, *aggregation], ["true"])
    assert layout(ours) == layout(perfs)


@pytest.mark.parametrize("aggregation", AGGREGATIONS, ids=" ".join)
def test_json_has_the_same_keys(cgroups, tmp_path, aggregation):
    def layout(text):
        names = ("cpu", "core", "die", "socket", "node", "unit", "event", "cgroup")
        return [[(key, value if key in names else type(value)) for key, value in row.items()]
                for row in map(json.loads, text.splitlines())]

    ours, perfs = count_with_both(cgroups, tmp_path, ["-j", "-e", EVENTS, *aggregation], ["true"])
    assert layout(ours) == layout(perfs)


def test_intervals_add_up_to_the_same_on_each_cpu(cgroups, tmp_path):
    def faults(text):
        sums = Counter()
        for time, cpu, value, _, _, cgroup, _, _, _, _ in csv.reader(text.splitlines()):
            assert re.fullmatch(r" *\d+\.\d{9}", time)
            sums[cpu, cgroup] += 0 if value == "<not counted>" else int(value)
        return sums

    flags = ["-x,", "-e", "page-faults", "-A", "-I", "100"]
    ours, perfs = map(faults, count_with_both(cgroups, tmp_path, flags, burn(0.2, pages=3000)))
    assert ours == pytest.approx(perfs, rel=0.02)
    assert ours.total() >= 3000


def both_on_their_own(cgroups, tmp_path, flags, work):
    """Each runs the work itself, in `busy`. Returns both outputs."""
    busy, _ = cgroups.child("busy"), cgroups.child("idle")
    enter = "".join(f"echo 0 >{directory}/cgroup.procs; " for directory in busy.directories())
    line = ["-a", "--for-each-cgroup", f"^{cgroups.id[1:]}/[bi]", *flags,
            "sh", "-c", enter + 'exec "$@"', "-", *work]
    output_of("env", "LC_ALL=C", require_program("perf"), "stat", "-o", tmp_path / "perf", *line)
    perfs = (tmp_path / "perf").read_text().splitlines()
    return (Stat(cgroups).run(*line)[0].splitlines(),
            [line for line in perfs if line and not line.startswith("#")])


@pytest.mark.parametrize("flags", [
    "-r 2 -e page-faults", "-e duration_time,page-faults,user_time,system_time", "-D 1 -e cs",
    "-C 0 -A -e cpu-clock", "-ddd -e cs", "-d -e cs"])
def test_perfs_flags_give_the_same_fields(cgroups, tmp_path, flags):
    def layout(lines):
        """Up to the metric, which perf also derives for its tool events."""
        return sorted(
            ([re.sub(r"^<not counted>$|^[\d.]+(?=%?$)", "#", field) for field in row[:-2]],
             len(row))
            for row in csv.reader(lines))

    ours, perfs = both_on_their_own(cgroups, tmp_path, ["-x,", *flags.split()], burn(0.05))
    assert layout(ours) == layout(perfs)
    assert [row[2] for row in csv.reader(ours)] == [row[2] for row in csv.reader(perfs)]


def test_repeats_have_the_same_keys_and_means(cgroups, tmp_path):
    flags = ["-j", "-r", "3", "-e", "page-faults"]
    ours, perfs = ({row["cgroup"]: row for row in map(json.loads, lines)}[f"{cgroups.id[1:]}/busy"]
                   for lines in both_on_their_own(cgroups, tmp_path, flags, burn(0, pages=5000)))
    assert list(ours) == list(perfs)
    assert float(ours["counter-value"]) == pytest.approx(float(perfs["counter-value"]), rel=0.02)
