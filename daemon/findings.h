#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/finding.h"

namespace cgmeter {

class Inventory;
class PerfCollector;
struct CollectorContext;

/// See Monitor::diagnose(). `of_subsystems` is called to append the subsystems' findings, after the
/// findings on cgroups and runtimes.
std::vector<Finding> check_host(const Inventory& inventory,
                                const std::function<void(std::vector<Finding>&)>& of_subsystems);

/// Adds a warning if any errors have been counted.
void check_errors(const std::map<std::string, uint64_t>& by_reason, std::vector<Finding>& findings);

inline constexpr const char* kMultiplexingTopic = "multiplexing";
inline constexpr const char* kDockerTopic = "docker";
/// A finding with this topic names the labels that are not exported, so HTTP must not serve it.
inline constexpr const char* kLabelsTopic = "labels";
inline constexpr const char* kEventsTopic = "events";
inline constexpr const char* kBackendTopic = "backend";
inline constexpr const char* kDescriptorsTopic = "descriptors";

/// `perf` is null if that collector is off.
void check_perf(const CollectorContext& context, const PerfCollector* perf,
                std::vector<Finding>& findings);

/// `share` is the smallest running / enabled ratio of any hardware event.
Finding multiplexing_finding(double share);

}  // namespace cgmeter
