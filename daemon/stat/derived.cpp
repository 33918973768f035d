#include "daemon/stat/derived.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "collectors/perf/names/generic_events.h"
#include "metrics/event_counts.h"

namespace cgmeter {
namespace {

struct EventRatio {
  std::string_view event;
  std::string_view base;
  std::string_view unit;
  bool percent;
};

constexpr auto kEventRatios = std::to_array<EventRatio>({
    {"instructions", "cycles", "insn per cycle", false},
    {"stalled-cycles-frontend", "cycles", "frontend cycles idle", true},
    {"stalled-cycles-backend", "cycles", "backend cycles idle", true},
    {"branch-misses", "branches", "of all branches", true},
    {"cache-misses", "cache-references", "of all cache refs", true},
    {"L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses", true},
    {"L1-icache-load-misses", "L1-icache-loads", "of all L1-icache accesses", true},
    {"LLC-load-misses", "LLC-loads", "of all LL-cache accesses", true},
    {"dTLB-load-misses", "dTLB-loads", "of all dTLB cache accesses", true},
    {"iTLB-load-misses", "iTLB-loads", "of all iTLB cache accesses", true},
});

/// Whether `event` is the generic event `name`, by any alias and with any modifiers.
bool is_generic(std::string_view event, std::string_view name) {
  const GenericEvent* generic = find_generic_event(split_once(event, ':').first);
  return generic != nullptr && generic == find_generic_event(name);
}

StatMetric rate_metric(double per_second, bool per_cpu_time) {
  constexpr auto kPrefixes =
      std::to_array<std::pair<double, std::string_view>>({{1e9, "G"}, {1e6, "M"}, {1e3, "K"}});
  for (const auto& [size, prefix] : kPrefixes) {
    if (per_second >= size) {
      return {per_second / size, std::string(prefix) + "/sec", false, per_cpu_time};
    }
  }
  return {per_second, "/sec", false, per_cpu_time};
}

}  // namespace

std::vector<StatMetric> derive_metrics(const std::string& event, const Count& count, bool uncore,
                                       const std::vector<std::string>& events,
                                       const CountOf& count_of, double seconds) {
  if (seconds <= 0) return {};
  const auto value = static_cast<double>(count.value);
  if (uncore) return {rate_metric(value / seconds, false)};
  if (is_clock_event(event)) return {{value / 1e9 / seconds, "CPUs utilized"}};

  const auto first_counted = [&](const auto& matches) -> std::optional<uint64_t> {
    for (const std::string& other : events) {
      if (const auto counted = matches(other) ? count_of(other) : std::nullopt) return counted;
    }
    return std::nullopt;
  };
  // A sibling has the same modifiers: instructions:u pairs only with cycles:u.
  const auto sibling = [&](std::string_view name) {
    return first_counted([&](const std::string& other) {
      return is_generic(other, name) &&
             split_once(other, ':').second == split_once(event, ':').second;
    });
  };

  std::vector<StatMetric> metrics;
  for (const EventRatio& ratio : kEventRatios) {
    const uint64_t base = is_generic(event, ratio.event) ? sibling(ratio.base).value_or(0) : 0;
    if (base == 0) continue;
    metrics.push_back({(ratio.percent ? 100 : 1) * value / static_cast<double>(base),
                       std::string(ratio.unit), ratio.percent});
  }
  // Without a clock event, use the enabled time: a cgroup's event is enabled only while it runs.
  const auto cpu_ns = static_cast<double>(first_counted(is_clock_event).value_or(count.enabled));
  if (metrics.empty() && cpu_ns > 0) {
    metrics.push_back(is_generic(event, "cycles") ? StatMetric{value / cpu_ns, "GHz"}
                                                  : rate_metric(value / cpu_ns * 1e9, true));
  }
  if (is_generic(event, "instructions") && value > 0) {
    const auto stalled =
        std::max(sibling("stalled-cycles-frontend"), sibling("stalled-cycles-backend"));
    if (stalled)
      metrics.push_back({static_cast<double>(*stalled) / value, "stalled cycles per insn"});
  }
  return metrics;
}

}  // namespace cgmeter
