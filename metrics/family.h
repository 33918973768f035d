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
    not_carried,   ///< each cgroup's series start from 0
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

}  // namespace cgmeter
