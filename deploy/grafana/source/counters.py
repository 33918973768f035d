"""The dashboard of perf counters."""

from layout import Json, dashboard, figure, graph, job_variable, ranking, row
from queries import (LEGEND, Scope, bottom, first_of, over, per_workload, positive, ratio,
                     share_of_node, top)

_RUNNING = "container_perf_events_running_seconds_total"
_ENABLED = "container_perf_events_enabled_seconds_total"
_ON_NODES = 'job="$job", node=~"$node"'
_NODE_LEGEND = "{{node}} {{instance}}"
_NEEDS_PMU = "Needs hardware counters"
_NEEDS_CACHE = "Needs hardware counters and --perf.groups=cache"
_NEEDS_BRANCH = "Needs hardware counters and --perf.groups=branch"
_NEEDS_TOPDOWN = "Needs --perf.groups=topdown, on a CPU that has this share"
_CLOCK_IS_LOW = "cpu-clock is low for work that wakes often."


def _events(name: str) -> str:
    return per_workload(lambda scope: scope.event(name))


def _cpus(scope: Scope) -> str:
    return f"{scope.event('cpu-clock')} / 1e9"


def _ipc(scope: Scope, window: str = "$__rate_interval") -> str:
    return ratio(scope.counted("instructions", window), scope.event("cycles", window))


def _cache_misses(scope: Scope) -> str:
    """The events of the cache group's variants: most CPUs, Zen 3 and 4, and the generic one."""
    return first_of(
        scope.counted("llc_misses"),
        f"{scope.counted('l1d_llc_misses')}\n+ {scope.event('l2_prefetch_llc_misses')}",
        scope.counted("cache-misses"))


def _branch_misses(scope: Scope) -> str:
    return first_of(scope.counted("retired_branch_misses"), scope.counted("branch-misses"))


def _measured(scope: Scope) -> str:
    return ratio(scope.rate(_RUNNING), scope.rate(_ENABLED))


def _overview() -> list[Json]:
    by_event = per_workload(_measured, detail=("event",))
    with_cycles = per_workload(
        lambda scope: f"{scope.counted('instructions')}\nand {scope.counted('cycles')}")
    with_instructions = per_workload(
        lambda scope: f"{scope.counted('cycles')}\nand {scope.counted('instructions')}")
    return [
        figure("CPUs in use", "none",
               f"The cpu-clock of the chosen workloads together. {_CLOCK_IS_LOW}",
               over("sum(", per_workload(_cpus))),
        figure("Overall IPC", "none",
               "All instructions of the chosen workloads over all their cycles.",
               f"{over('sum(', with_cycles)}\n/\n{over('sum(', with_instructions)}", _NEEDS_PMU),
        figure("Least measured", "percentunit",
               "The lowest share of time for which any hardware event of any chosen workload had "
               "a counter. Below 100%, its counts are estimates.",
               over("min(", by_event), _NEEDS_PMU),
        figure("Cgroups skipped", "none",
               "Cgroups that a limit or the descriptor budget leaves out, on the chosen nodes.",
               f"sum(cgmeter_cgroups_skipped{{{_ON_NODES}}})"),
    ]


def _execution() -> list[Json]:
    return [
        row("Execution"),
        graph("Instructions per cycle", "none",
              "IPC of the workloads that use the most cycles. It falls when they wait for memory "
              "or share a core. Compare only within one CPU model.",
              f"(\n{per_workload(_ipc)}\n)\nand\n{top(_events('cycles'))}", width=8,
              empty=_NEEDS_PMU),
        graph("Clock", "hertz",
              "Cycles for each second on a CPU, for the workloads that use the most. It falls "
              "with frequency scaling, and when cycles go unmeasured. The time is cpu-clock, which "
              "leaves out wakeups.",
              "(\n" + per_workload(lambda scope: ratio(
                  f"1e9 * {scope.counted('cycles')}", scope.event("cpu-clock")))
              + f"\n)\nand\n{top(_events('cycles'))}", width=8, empty=_NEEDS_PMU),
        graph("CPU time", "none",
              f"cpu-clock in seconds a second: 1 is one whole CPU. {_CLOCK_IS_LOW}",
              top(per_workload(_cpus)), width=8),
    ]


def _misses() -> list[Json]:
    return [
        row("Caches and branches"),
        graph("Cache misses per 1,000 instructions", "none",
              "Misses in the last-level cache, or the kernel's cache-misses on a CPU that the "
              "cache group doesn't know.",
              top(per_workload(lambda scope: ratio(
                  f"1000 * {_cache_misses(scope)}", scope.event("instructions")))),
              empty=_NEEDS_CACHE),
        graph("Cache misses", "cps", "The same misses, each second. Most go to memory.",
              top(per_workload(_cache_misses)), empty=_NEEDS_CACHE),
        graph("Branch misses per 1,000 instructions", "none",
              "Mispredicted branches, each of which empties the pipeline.",
              top(per_workload(lambda scope: ratio(
                  f"1000 * {_branch_misses(scope)}", scope.event("instructions")))),
              empty=_NEEDS_BRANCH),
        graph("Branch miss ratio", "percentunit", "The share of branches that were mispredicted.",
              top(per_workload(lambda scope: ratio(_branch_misses(scope), first_of(
                  scope.event("retired_branches"), scope.event("branches"))))),
              empty=_NEEDS_BRANCH),
    ]


def _topdown() -> list[Json]:
    def share(title: str, metric: str, description: str) -> Json:
        """The daemon's gauge, as the formulas differ from CPU to CPU."""
        shares = per_workload(lambda scope: scope.gauge(
            "container_perf_group_metric", f'group="topdown", metric="topdown_{metric}"'))
        return graph(title, "percentunit",
                     f"{description} For the workloads with the most CPU time.",
                     f"(\n{shares}\n)\nand\n{top(_events('cpu-clock'))}", width=8,
                     empty=_NEEDS_TOPDOWN)

    return [
        row("Top-down: shares of the pipeline's slots"),
        share("Retiring", "retiring", "Slots that did useful work."),
        share("Frontend bound", "frontend_bound", "Slots lost waiting for instructions."),
        share("Bad speculation", "bad_speculation", "Slots lost to work that was discarded."),
        share("Backend bound", "backend_bound",
              "Slots lost waiting for data or execution resources."),
        share("Memory bound", "memory_bound",
              "The part of backend bound that waited for caches, TLBs and memory."),
        share("Sibling thread", "smt_contention",
              "Slots given to the core's other hardware thread. Only AMD counts them."),
    ]


def _scheduler() -> list[Json]:
    return [
        row("Switches and faults"),
        graph("Context switches", "cps", "Times a second that a task left a CPU, by choice or not.",
              top(_events("context-switches"))),
        graph("CPU migrations", "cps", "Times a second that a task moved, leaving its caches cold.",
              top(_events("cpu-migrations"))),
        graph("Page faults", "cps", "All page faults a second. Most are first touches of memory.",
              top(_events("page-faults"))),
        graph("Major page faults", "cps", "Page faults a second that waited for I/O.",
              top(_events("major-faults")), empty="Needs --perf.groups=scheduler"),
    ]


def _ipc_against_habit(scope: Scope) -> str:
    busy = f"{scope.event('cpu-clock')} > 1e7"  # 1% of a CPU
    return f"({_ipc(scope)})\n/ ({_ipc(scope, '1h')})\nand {busy}"


def _neighbours() -> list[Json]:
    return [
        row("Likely noisy neighbours"),
        ranking("Share of the node's cache misses", "percentunit",
                "A workload's part of the cache misses of all workloads on its node. One whose "
                "part here is well above its part of the CPU time is the likeliest to evict the "
                "others' data.", top(share_of_node(_cache_misses)), width=8, empty=_NEEDS_CACHE),
        ranking("Share of the node's CPU time", "percentunit",
                "A workload's part of the cpu-clock of all workloads on its node. "
                + _CLOCK_IS_LOW,
                top(share_of_node(lambda scope: scope.event("cpu-clock"))), width=8),
        ranking("Share of the node's context switches", "percentunit",
                "A workload's part of the switches of all workloads on its node. Frequent "
                "wake-ups interrupt the others.",
                top(share_of_node(lambda scope: scope.event("context-switches"))), width=8),
        graph("Likely victims: IPC against the past hour", "percentunit",
              "A workload's IPC over its own average of the hour before, for those that use more "
              "than 1% of a CPU. A dip while a neighbour's misses rise suggests interference; a "
              "change in the workload's own work looks the same.",
              bottom(per_workload(_ipc_against_habit)), width=24, empty=_NEEDS_PMU),
    ]


def _coverage() -> list[Json]:
    def by_event(family: str) -> str:
        rates = per_workload(lambda scope: scope.rate(family), detail=("event",))
        return over("sum by (event) (", rates)

    return [
        row("How much was measured"),
        graph("Time measured, by event", "percentunit",
              "The share of the chosen workloads' CPU time for which an event had a counter. "
              "Events that take turns are scaled up; at 0% nothing is counted. Software events "
              "are always exact.",
              f"{by_event(_RUNNING)}\n/\n{positive(by_event(_ENABLED))}", "{{event}}",
              empty=_NEEDS_PMU),
        graph("Time measured, lowest workloads", "percentunit",
              "The same share for each workload and event. An idle workload has no value.",
              bottom(per_workload(_measured, detail=("event",))), LEGEND + " {{event}}",
              empty=_NEEDS_PMU),
        graph("Skipped cgroups", "none",
              "Left out wholly for --cgroup.max-tracked (limit), or of perf for "
              "--perf.max-descriptors (descriptors).",
              f"cgmeter_cgroups_skipped{{{_ON_NODES}}}", _NODE_LEGEND + " {{reason}}", width=8),
        graph("Perf descriptors", "short", "Perf events that cgmeter holds open.",
              top(f"cgmeter_perf_descriptors{{{_ON_NODES}}}"), _NODE_LEGEND, width=8),
        graph("cgmeter's own CPU", "percentunit", "The share of one CPU that cgmeter uses.",
              top(f"rate(process_cpu_seconds_total{{{_ON_NODES}}}[$__rate_interval])"),
              _NODE_LEGEND, width=8),
    ]


def build() -> Json:
    job = job_variable("job", "Job", "The job that scrapes cgmeter.", "cgmeter_build_info")
    return dashboard(
        "cgmeter-counters", "cgmeter / Counters",
        "Perf counters of each workload, and how much of each was really measured.",
        [job], "container_perf_events_total",
        _overview() + _execution() + _misses() + _topdown() + _scheduler() + _neighbours()
        + _coverage())
