#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// One sample, with its family and its labels at hand.
struct ApiFigure {
  const Family* family;
  const LabelSet* labels;
  uint64_t bits;  ///< as Sample::bits
};

/// A cgroup or the machine in one Reading.
struct ApiSubject {
  const Reading* reading;
  SubjectIndex index;
  std::vector<std::string_view> children;  ///< their keys in ApiReading::cgroups

  const Identity& identity() const { return *reading->subjects()[index].identity; }
  std::optional<uint64_t> value(const Family& family) const { return reading->bits(family, index); }
  /// The labels of the first sample in that family, or null.
  const LabelSet* labels(const Family& family) const;
  std::vector<ApiFigure> figures() const;
};

/// A kept Reading, with an index of its living cgroups.
struct ApiReading {
  /// `previous` may be null.
  ApiReading(ReadingPtr previous, ReadingPtr own);

  /// Null if the reading has no such cgroup.
  const ApiSubject* find(std::string_view name) const;
  ApiSubject machine() const { return {reading.get(), reading->machine()}; }

  ReadingPtr reading;
  Interval since_previous;
  std::map<std::string, ApiSubject, std::less<>> cgroups;  ///< by the `id` label
};

/// The oldest first.
using ApiReadings = std::vector<std::shared_ptr<const ApiReading>>;

/// RFC 3339 in UTC. The time always has a fraction, without which Centreon can't read it.
std::string api_time(std::chrono::system_clock::time_point time);

}  // namespace cgmeter
