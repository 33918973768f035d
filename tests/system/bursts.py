"""A workload that computes in bursts of uneven length, until its standard input ends.

It then prints its record as JSON. Each row has a time, the CPU seconds that it had used, the
seconds that interrupts and the hypervisor had taken from all CPUs, and a second time.
"""

import itertools
import json
import os
import select
import sys
import time

BURSTS = [(0.13, 0.41), (0.05, 0.29), (0.23, 0.53), (0.09, 0.17)]  # CPU seconds, then a rest
STEP_SECONDS = 0.001


def row():
    began = time.time()
    with open("/proc/stat") as stat:
        stolen = sum(map(int, stat.readline().split()[6:9])) / os.sysconf("SC_CLK_TCK")
    return began, time.process_time(), stolen, time.time()


def main():
    record = [row()]
    print(flush=True)
    for work, rest in itertools.cycle(BURSTS):
        for _ in range(round(work / STEP_SECONDS)):
            while time.process_time() < record[-1][1] + STEP_SECONDS:
                pass
            record.append(row())
        ended = select.select([sys.stdin], [], [], rest)[0]
        record.append(row())
        if ended:
            return json.dump(record, sys.stdout)


if __name__ == "__main__":
    main()
