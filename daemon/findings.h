#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace cgmeter {

class Inventory;
class PerfCollector;
struct CollectorContext;

/// The result of one check of this host. Its text may contain names that users chose.
struct Finding {
  enum Level {
    ok,
    note,
    warning,  ///< a default won't work, but the user didn't ask for it by name
    failure,  ///< something that was asked for won't work
  };

  Level level = ok;
  std::string topic;  ///< one word, such as "cgroups" or "events"
  std::string text;
  std::string remedy;  ///< empty if there is nothing to do
};

/// See Monitor::diagnose(). `perf` is null if that collector is off.
std::vector<Finding> check_host(const Inventory& inventory, const PerfCollector* perf,
                                const std::vector<Finding>& of_bpf);

/// Set if the filters let no cgroup through but, perhaps, the root, which is there by default.
std::optional<Error> why_nothing_is_selected(const Inventory& inventory);

Finding to_finding(Finding::Level level, std::string topic, const Error& error);

inline constexpr const char* kMultiplexingTopic = "multiplexing";
inline constexpr const char* kDockerTopic = "docker";
/// A finding with this topic names the labels that are not exported, so HTTP must not serve it.
inline constexpr const char* kLabelsTopic = "labels";
inline constexpr const char* kEventsTopic = "events";
inline constexpr const char* kBackendTopic = "backend";
inline constexpr const char* kDescriptorsTopic = "descriptors";

/// One for each entry of perf.extra that chooses no cgroup.
std::vector<Error> extras_without_match(const CollectorContext& context);

/// The perf checks of check_host().
void check_perf(const CollectorContext& context, const PerfCollector* perf,
                std::vector<Finding>& findings);

/// `share` is the smallest running / enabled ratio of any hardware event.
Finding multiplexing_finding(double share);

}  // namespace cgmeter
