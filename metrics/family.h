#pragma once

#include <string_view>

namespace cgmeter {

/// A metric family. Declare each once, as a constant: its address is its identity.
struct Family {
  enum Type {
    counter,
    gauge,
    histogram,  ///< of durations: Reading::add_histogram()
  };
  /// How a sample's 64 bits are written. Integers are written exactly, also above 2^53.
  enum Unit {
    count,        ///< as they are
    nanoseconds,  ///< as seconds
    real,         ///< a double: Reading::add_real()
  };
  /// How a counter continues when its cgroup is removed and a new cgroup gets the same labels, as
  /// when a service restarts. See Continuity.
  enum CarryOver {
    from_zero,     ///< the kernel counts from 0 for each cgroup, and may reset the count
    from_network,  ///< the count is a network namespace's, which the next cgroup may share
    monotonic,     ///< never falls, and the collector passes the final total to carry_over()
    increments,    ///< the collector gives the increase since its last sample, and Continuity sums
    not_carried,   ///< exported as the collector gives it, and without a start time
  };

  std::string_view name;
  Type type;
  Unit unit;
  std::string_view help;
  CarryOver carry_over = from_zero;
  bool spans_restarts = false;  ///< the series have the labels of Identity::across_restarts
  bool since_daemon = false;    ///< cgmeter does the counting, so nothing predates the daemon
  bool sparse = false;          ///< a series may be absent until the counter is above 0
  /// If set, this family is an internal detail of the family `detail_of`, and /metrics never has
  /// it. Other consumers get this family unless the filters exclude `detail_of`.
  const Family* detail_of = nullptr;
};

/// A counter that one of the daemon's BPF programs maintains. A series may be absent while its
/// value is 0.
constexpr Family counted_by_daemon(std::string_view name, Family::Unit unit,
                                   std::string_view help) {
  return {.name = name,
          .type = Family::counter,
          .unit = unit,
          .help = help,
          .since_daemon = true,
          .sparse = true};
}

/// As counted_by_daemon(), but a detail of the family `of`: see Family::detail_of.
constexpr Family detail_counter(const Family& of, std::string_view name, Family::Unit unit) {
  Family family = counted_by_daemon(name, unit, "");
  family.detail_of = &of;
  return family;
}

/// A workload's total, split among a few culprits and "other": see CulpritSeries.
constexpr Family split_by_culprit(std::string_view name, Family::Unit unit, std::string_view help) {
  return {.name = name,
          .type = Family::counter,
          .unit = unit,
          .help = help,
          .carry_over = Family::increments,
          .since_daemon = true};
}

/// A detail of the family `split`, with a series for every culprit in the BPF program's table and
/// no series for "other". Each series counts from the time when its culprit entered the table.
constexpr Family all_culprits_of(const Family& split, std::string_view name) {
  Family family = detail_counter(split, name, split.unit);
  family.carry_over = Family::not_carried;
  return family;
}

}  // namespace cgmeter
