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
  /// How a cgroup's counter goes on in the next cgroup with the same labels. See Continuity.
  enum Succession {
    from_zero,     ///< the kernel counts anew for each cgroup
    from_network,  ///< it is a network namespace's, which the next cgroup may or may not share
    by_collector,  ///< its collector carries the total over
  };

  std::string_view name;
  Type type;
  Unit unit;
  std::string_view help;
  Succession succession = from_zero;
  bool spans_restarts = false;  ///< its labels are those of Identity::across_restarts
  bool since_daemon = false;    ///< cgmeter counts it, so it has nothing from before its start
};

}  // namespace cgmeter
