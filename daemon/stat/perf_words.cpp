#include "daemon/stat/perf_words.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/named_groups.h"

namespace cgmeter {
namespace {

using WordPair = std::pair<const char*, const char*>;

constexpr auto kRefusedPerfFlags = std::to_array<WordPair>({
    {"-p,--pid,-t,--tid",
     "cgmeter counts whole cgroups: use --container NAME, or -G with the path in /proc/PID/cgroup"},
    {"--per-thread", "cgmeter counts whole cgroups: use perf stat for threads, or -A for CPUs"},
    {"-i,--no-inherit", "a command's cgroup has its children too: use perf stat to leave them out"},
    {"--all-user", "add :u to each event, as in -e cycles:u"},
    {"--all-kernel", "add :k to each event, as in -e cycles:k"},
    {"--no-scale", "-x and -j have each event's running time and share, which undo the scaling"},
    {"--no-merge,--cputype", "name the PMU, as in -e cpu_core/cycles/"},
    {"--percore-show-thread", "use --per-core or -A"},
    {"--metric-no-group,--metric-no-merge",
     "a group's file says which events are counted together: use --perf.groups-dir"},
    {"--control", "use -D and --timeout, or -I"},
    {"--interval-clear", "use -I alone, or the daemon's page"},
    {"--no-csv-summary", "the totals' rows start with `summary`, which cut removes"},
    {"--quiet", "use -o /dev/null --log.level=error"},
    {"-T,--transaction,--smi-cost,--iostat", "name the events with -e; `cgmeter list` has them"},
    {"--filter,-b,--bpf-prog,--bpf-attr-map", "use perf stat for that"},
});

/// perf's names of metrics and metric groups, in lower case, each with our named group that has the
/// same metrics.
constexpr auto kPerfMetricGroups = std::to_array<WordPair>({
    {"cpi", "ipc"},
    {"insn_per_cycle", "ipc"},
    {"topdownl1", "topdown"},
    {"topdownl2", "topdown"},
    {"pipelinel1", "topdown"},
    {"pipelinel2", "topdown"},
    {"gflops", "flops"},
    {"branches", "branch"},
    {"brmispredicts", "branch"},
    {"branch_prediction", "branch"},
    {"branch_misprediction_ratio", "branch"},
    {"cachemisses", "cache"},
    {"l2_cache", "cache"},
    {"l3_cache", "cache"},
    {"memorytlb", "tlb"},
    {"memorybw", "memory-bandwidth"},
    {"dram_bw_use", "memory-bandwidth"},
});

}  // namespace

void refuse_perf_flags(CommandLine& command_line) {
  for (const auto& [flags, remedy] : kRefusedPerfFlags) command_line.refuse(flags, remedy);
}

std::string detailed_events(int level, bool to_defaults) {
  std::vector<std::string> events;
  if (level >= 1 && to_defaults) events.emplace_back("branches,branch-misses");
  if (level >= 1)
    events.emplace_back("L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses");
  if (level >= 2) {
    events.emplace_back("L1-icache-loads,L1-icache-load-misses");
    events.emplace_back("dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses");
  }
  if (level >= 3) events.emplace_back("L1-dcache-prefetches,L1-dcache-prefetch-misses");
  return join(events, ",");
}

std::string group_with_metric(std::string_view word, const std::string& groups_directory) {
  std::string name = to_lower(word);
  if (name.starts_with("tma_")) name.erase(0, 4);
  std::vector<std::string> known;
  for (const NamedGroup& group : load_named_groups(groups_directory)) {
    known.push_back(group.name);
    if (to_lower(group.name) == name) return group.name;
    for (const NamedGroup::Variant& variant : group.variants) {
      for (const GroupMetric& metric : variant.metrics) {
        if (to_lower(metric.name) == name || metric.name == "topdown_" + name) return group.name;
      }
    }
  }
  for (const auto& [perfs, group] : kPerfMetricGroups) {
    if (perfs == name) return group;
  }
  throw BadInput("no group has the metric '" + std::string(word) + "'",
                 "the groups are " + join(known, ", "));
}

}  // namespace cgmeter
