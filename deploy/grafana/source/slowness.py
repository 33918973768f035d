"""The dashboard that goes from a slow workload to the cause and the culprit."""

from layout import Json, choosing, dashboard, graph, job_variable, ranking, row, stacked, table
from queries import LEGEND, Scope, over, per_workload, positive, top

_UID = "cgmeter-slowness"
_WAIT = "container_cpu_wait_seconds_total"
_CAUSED = "container_cpu_wait_caused_seconds_total"
_BLOCKED = "container_blocked_seconds_total"
_PEAK_CORES = "container_cpu_peak_cores"
_PEAK_DEMAND = "container_cpu_peak_demand_cores"
_PEAK_MEMORY = "container_memory_peak_working_set_bytes"
_NEEDS_WAITS = "Needs cgmeter's contention collector"
_NEEDS_BLOCKING = "None, or cgmeter's blocking collector is off"
_NEEDS_PEAKS = "Needs cgmeter's peaks collector"
_SUMMED = "Seconds a second, added over its threads."


def _rates(family: str, matcher: str = "", job: str = "$job", detail: tuple[str, ...] = ()) -> str:
    return per_workload(lambda scope: scope.rate(family, matcher), job, detail)


def _with_choice(expression: str) -> str:
    """Adds the value of the Workload variable that chooses each line."""
    return (f'label_replace(label_replace({expression},\n"choice", "$1", "workload", "(.+)"), '
            '"choice", "$1", "container", "(.+)")')


def _highest(scope: Scope, family: str) -> str:
    """So that a long time range steps over no peak."""
    return f"max_over_time({scope.select(family)}[$__rate_interval])"


def _peaks(family: str) -> str:
    return top(per_workload(lambda scope: scope.aggregate("max", _highest(scope, family))))


def _peaks_against(family: str, limit: str) -> str:
    """`limit` has MATCHERS in each selector. It may be the kubelet's, with another `instance`."""
    def share(scope: Scope) -> str:
        def against(labels: str, matchers: str) -> str:
            highest = f"max by ({labels}) ({limit.replace('MATCHERS', matchers)})"
            return f"{_highest(scope, family)}\n/ on ({labels}) group_left () {positive(highest)}"

        return scope.aggregate("max", "\nor ".join((against("instance, id", 'job="$job"'),
                                                    against("id", 'job="$stats_job", name!=""'))))

    return top(per_workload(share))


def _victims() -> list[Json]:
    waits = _with_choice(top(_rates(_WAIT)))
    blocked = _with_choice(top(_rates(_BLOCKED)))
    hint = "Click a workload to see it alone in all panels."
    return [
        row("Which workload is slow"),
        choosing(_UID, ranking("Longest waits for a CPU", "s", f"{_SUMMED} {hint}", waits,
                               empty=_NEEDS_WAITS)),
        choosing(_UID, graph("Wait for a CPU", "s",
                             f"Time in which it was ready and not running. {_SUMMED} {hint}", waits,
                             empty=_NEEDS_WAITS)),
        choosing(_UID, ranking("Longest blocked", "s", f"{_SUMMED} {hint}", blocked,
                               empty=_NEEDS_BLOCKING)),
        choosing(_UID, graph("Blocked", "s",
                             "Time lost to disks, reclaim, the kernel or a freezer. Some wait for "
                             f"I/O is normal. {_SUMMED} {hint}", blocked, empty=_NEEDS_BLOCKING)),
    ]


def _causes() -> list[Json]:
    def wait_for(title: str, causes: str, description: str, empty: str = _NEEDS_WAITS) -> Json:
        return graph(title, "s", f"{description} {_SUMMED}",
                     top(_rates(_WAIT, f'cause=~"{causes}"')), width=8, empty=empty)

    def stalls(title: str, resource: str, description: str) -> Json:
        family = f"container_pressure_{resource}_waiting_seconds_total"
        return graph(title, "percentunit", description, top(_rates(family, job="$stats_job")),
                     width=8, empty="Needs cgroup v2, and a job that exports pressure")

    return [
        row("Why"),
        stacked(graph("Wait by cause", "s",
                      "Of the chosen workloads together. own_limit and parent_limit are CPU "
                      "quotas, self is its own threads, neighbor is other workloads, system is "
                      "kernel threads, and idle is the time to wake a CPU.",
                      over("sum by (cause) (", _rates(_WAIT, detail=("cause",))), "{{cause}}",
                      empty=_NEEDS_WAITS)),
        stacked(graph("Blocked by cause", "s",
                      "Of the chosen workloads together. reclaim and memory_high are a lack of "
                      "memory, dirty_pages is writing faster than the disk, kernel is any other "
                      "uninterruptible sleep, and stopped is a freezer or a signal.",
                      over("sum by (cause) (", _rates(_BLOCKED, detail=("cause",))), "{{cause}}",
                      empty=_NEEDS_BLOCKING)),
        wait_for("Held by a quota", "own_limit|parent_limit",
                 "Raise its CPU limit, or that of its pod or slice.",
                 "No quota has held a workload back"),
        wait_for("Behind neighbours", "neighbor", "The culprits are in the next row."),
        wait_for("Behind its own threads", "self", "It runs more threads than it has CPUs."),
        graph("CPU taken away", "s",
              f"By the hypervisor or by interrupts, while it had a CPU. {_SUMMED}",
              top(_rates("container_cpu_lost_seconds_total", detail=("cause",))),
              LEGEND + " {{cause}}", width=8, empty="None, or the kernel doesn't account for it"),
        stalls("Stalled on memory", "memory",
               "The share of time in which some task waited for reclaim, swap or a refault."),
        stalls("Stalled on I/O", "io", "The share of time in which some task waited for I/O."),
    ]


def _culprits() -> list[Json]:
    def by_neighbor(family: str) -> str:
        return top(_rates(family, detail=("neighbor",)))

    return [
        row("Who did it"),
        graph("Culprits", "s",
              f'Who had the CPU while a workload waited. "other" is all but the worst. {_SUMMED}',
              by_neighbor("container_cpu_wait_by_neighbor_seconds_total"),
              LEGEND + " behind {{neighbor}}", empty=_NEEDS_WAITS),
        graph("Wait caused to others", "s",
              "Seconds a second that other workloads' threads waited while this one ran.",
              top(_rates(_CAUSED)), empty=_NEEDS_WAITS),
        graph("Culprits on disks", "s",
              "The part of a workload's wait for I/O that a neighbour's requests caused. "
              f"{_SUMMED}",
              by_neighbor("container_io_wait_by_neighbor_seconds_total"),
              LEGEND + " behind {{neighbor}}", empty=_NEEDS_BLOCKING),
        graph("Evictors", "Bps",
              "A workload's page cache that a neighbour's reclaim took. That does harm only if the "
              "workload needs the pages again.",
              by_neighbor("container_memory_evicted_by_neighbor_bytes_total"),
              LEGEND + " by {{neighbor}}", empty=_NEEDS_BLOCKING),
    ]


def _limits_and_peaks() -> Json:
    def highest(family: str) -> str:
        return per_workload(lambda scope: scope.aggregate(
            "max", f"max_over_time({scope.select(family)}[$__range])"), window="$__range")

    def limit(*families: str) -> str:
        """The quotient of the families' latest values."""
        def formula(scope: Scope) -> str:
            latest = (f"last_over_time({scope.select(family)}[$__range])" for family in families)
            return scope.aggregate("max", positive(" / ".join(latest)))

        return per_workload(formula, "$stats_job", window="$__range")

    return table(
        "Limits beside peaks", "Over the chosen time range. A CPU limit below the demand throttles "
        "the bursts. The demand is the peak with the throttled time added.",
        [("CPU limit", "none", limit("container_spec_cpu_quota", "container_spec_cpu_period")),
         ("Peak CPUs", "none", highest(_PEAK_CORES)),
         ("Peak demand", "none", highest(_PEAK_DEMAND)),
         ("Memory limit", "bytes", limit("container_spec_memory_limit_bytes")),
         ("Peak working set", "bytes", highest(_PEAK_MEMORY))], empty=_NEEDS_PEAKS)


def _sizing() -> list[Json]:
    quota = "container_spec_cpu_quota{MATCHERS} / container_spec_cpu_period{MATCHERS}"
    return [
        row("Peaks and limits"),
        _limits_and_peaks(),
        graph("Peak CPUs", "none", "The most CPUs that it used in any 100 ms.", _peaks(_PEAK_CORES),
              empty=_NEEDS_PEAKS),
        graph("Peak demand against the limit", "percentunit",
              "Above 100% its bursts are throttled, whatever its average. Well below that, "
              "the limit has room.", _peaks_against(_PEAK_DEMAND, quota),
              empty=f"{_NEEDS_PEAKS}, and a CPU limit"),
        graph("Peak working set", "bytes", "The largest working set, also between scrapes.",
              _peaks(_PEAK_MEMORY), empty=_NEEDS_PEAKS),
        graph("Peak working set against the limit", "percentunit",
              "Near 100% a burst brings reclaim or a kill. Size the limit by this, over days.",
              _peaks_against(_PEAK_MEMORY, "container_spec_memory_limit_bytes{MATCHERS}"),
              empty=f"{_NEEDS_PEAKS}, and a memory limit"),
    ]


def build() -> Json:
    jobs = [
        job_variable("job", "Job", "The job that waits and peaks come from: cgmeter's.", _CAUSED),
        job_variable("stats_job", "Limits from", "The job that limits and pressure come from: "
                     "cgmeter's, or the kubelet's where cgmeter leaves them to it.",
                     "container_spec_memory_limit_bytes"),
    ]
    return dashboard(
        _UID, "cgmeter / Why is it slow",
        "From a slow workload to the cause and the culprit, and its peaks against its limits.",
        jobs, _CAUSED, _victims() + _causes() + _culprits() + _sizing())
