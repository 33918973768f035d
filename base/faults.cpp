#include "base/faults.h"

#include <algorithm>
#include <array>

#include "base/log.h"

namespace cgmeter {

std::string_view fault_name(Fault reason) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"bpf",           "bpf_map_full",  "cgroup_limit",  "cgroup_parse",    "cgroup_read",
       "collector",     "discovery",     "docker_socket", "filesystem_hung", "filesystem_read",
       "final_counts",  "http_accept",   "http_cut_off",  "inotify",         "interface_limit",
       "layer_walk",    "perf_budget",   "perf_open",     "perf_read",       "proc_parse",
       "proc_read",     "runtime_state", "storm",         "thread",          "tls_certificate",
       "tls_handshake", "topology"});
  static_assert(kNames.size() == static_cast<size_t>(Fault::topology) + 1);
  return kNames.at(static_cast<size_t>(reason));
}

Error Faults::report(Fault reason, Error error, uint64_t times) {
  if (!first_) first_ = error;
  count(reason, error, times);
  return error;
}

void Faults::count(Fault reason, const Error& error, uint64_t times) {
  counter_(reason, times);
  const bool first = logged_.emplace(reason, error.code).second;
  log::write(first ? log::Level::warn : log::Level::debug,
             fmt::format("{} (reason={})", error.text(), fault_name(reason)));
}

bool Faults::has_occurred(Fault reason) const {
  return std::ranges::any_of(logged_, [&](const auto& each) { return each.first == reason; });
}

}  // namespace cgmeter
