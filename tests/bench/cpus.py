"""Prints how long the BPF programs run, here and in guests with more and more CPUs."""

import argparse
import re
import subprocess
import sys

from table import Table

SPEC = "[bench-cpus]"
NS_PER_INSTRUCTION = 8  # tests/vm/run's -icount shift=3
LARGE_MACHINE_CPUS = 384


def figures_of(*command):
    """By row, in ns."""
    print("running", *command, file=sys.stderr)
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    assert output.returncode == 0, output.stdout
    return {row: float(value)
            for row, value in re.findall(r"^figure\|(.*)\|(.*)$", output.stdout, re.MULTILINE)}


def main():
    parser = argparse.ArgumentParser(prog="./dev bench --cpus", description=__doc__)
    parser.add_argument("counts", nargs="?", default=[2, 16, 64], metavar="N,N",
                        type=lambda text: sorted(map(int, text.split(","))),
                        help="the guests' CPUs")
    parser.add_argument("--kernel", default="6.12", help="the guests'")
    options = parser.parse_args()
    table = Table()
    for row, time in figures_of("build/vm_tests", SPEC).items():
        table.put("This machine, µs", row, time / 1e3)
    guests = {cpus: figures_of("tests/vm/run", f"--kernel={options.kernel}", f"--cpus={cpus}",
                               f"vm_tests {SPEC}") for cpus in options.counts}
    for cpus, figures in guests.items():
        for row, time in figures.items():
            table.put(f"{cpus} CPUs, instructions", row, time / NS_PER_INSTRUCTION, 0)
    # The means are of the work that does grow with the CPUs, along a straight line.
    fewest, most = options.counts[0], options.counts[-1]
    for row, time in guests[most].items():
        if row.endswith("mean") and most > fewest:
            slope = (time - guests[fewest][row]) / (most - fewest)
            table.put(f"{LARGE_MACHINE_CPUS} CPUs, computed", row,
                      (time + slope * (LARGE_MACHINE_CPUS - most)) / NS_PER_INSTRUCTION, 0)
    print(table)


if __name__ == "__main__":
    main()
