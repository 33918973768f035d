// The lines of `cgmeter top`, from the JSON of a LiveView.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/interval/rates.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {

/// A workload, or a folded pod. The texts are safe for a terminal.
struct TopRow {
  std::string id;
  std::string name;
  std::string searched;  ///< what a filter may match, in lower case
  /// The workload's own entry in the JSON, or those of the pod's containers.
  std::vector<const VerdictJson*> workloads;
  bool is_pod = false;
  bool gone = false;

  Measure cpus;
  Measure cpu_limit;  ///< this and the memory limit are 0 without a limit
  Measure memory;
  Measure memory_limit;
  Measure disk;  ///< this and the next: bytes a second in both directions
  Measure network;
  Measure ipc;
  Measure rank;  ///< Verdict::rank(), or unset without a verdict
  std::string held_back_by;
  Measure held_back_share;
};

enum class TopSort { name, cpu, memory, disk, network, ipc, held_back };

/// In that order.
inline constexpr auto kTopSortNames = std::to_array<std::string_view>(
    {"name", "cpu", "memory", "disk", "network", "ipc", "held-back"});

struct TopChoice {
  TopSort sort = TopSort::cpu;
  bool is_reversed = false;
  bool folds_pods = false;
  std::string filter;  ///< words that must all occur
};

/// The rows point into `live`. Throws VerdictJson::exception if that is malformed.
std::vector<TopRow> top_rows(const VerdictJson& live, const TopChoice& choice);

}  // namespace cgmeter
