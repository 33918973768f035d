// The lines of `cgmeter top`, from the JSON of a LiveView.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/interval/rates.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {

/// One workload, or one pod whose containers are folded into a single row. The displayed strings
/// have their control characters escaped.
struct TopRow {
  std::string id;
  std::string name;
  std::string searched;  ///< what a filter may match, in lower case
  /// The workload's own entry in the JSON, or those of the pod's containers.
  std::vector<const VerdictJson*> workloads;
  bool is_pod = false;
  bool gone = false;

  Measure cpus;
  Measure cpu_limit;  ///< in CPUs; cpu_limit and memory_limit are 0 if there is no limit
  Measure memory;
  Measure memory_limit;
  Measure disk;  ///< disk and network are in bytes per second, both directions summed
  Measure network;
  Measure ipc;
  Measure rank;  ///< Verdict::rank(), or unset without a verdict
  std::string held_back_by;
  Measure held_back_share;
};

enum class TopSort { name, cpu, memory, disk, network, ipc, held_back };

/// The names for --sort, in the order of TopSort.
inline constexpr auto kTopSortNames = std::to_array<std::string_view>(
    {"name", "cpu", "memory", "disk", "network", "ipc", "held-back"});

struct TopChoice {
  TopSort sort = TopSort::cpu;
  bool is_reversed = false;
  bool folds_pods = false;
  std::string filter;  ///< words that must all occur
};

/// The rows point into `live`, which must outlive them. Throws VerdictJson::exception if `live` is
/// malformed.
std::vector<TopRow> top_rows(const VerdictJson& live, const TopChoice& choice);

}  // namespace cgmeter
