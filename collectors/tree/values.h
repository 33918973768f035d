#pragma once

#include <array>
#include <string_view>

#include "collectors/kernel/cgroup_parse.h"
#include "collectors/kernel/parse_read.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Parses the files that a CgroupFileCache reads. Malformed text fails the read, and is reported to
/// Faults.
class CgroupValues {
 public:
  explicit CgroupValues(const CollectorContext& context)
      : files_(context.files), faults_(context.faults) {}

  /// See parse_read().
  template <typename Parse>
  auto statistic(const Cgroup& cgroup, Controller controller, std::string_view file, Parse parse) {
    return parse_read(files_.statistic(cgroup, controller, file), parse,
                      [&] { return report_garbled(cgroup, file); });
  }
  template <typename Parse>
  auto setting(const Cgroup& cgroup, Controller controller, std::string_view file, Parse parse) {
    return parse_read(files_.setting(cgroup, controller, file), parse,
                      [&] { return report_garbled(cgroup, file); });
  }
  template <typename Parse>
  auto once(const Cgroup& cgroup, Controller controller, std::string_view file, Parse parse) {
    return parse_read(files_.once(cgroup, controller, file), parse,
                      [&] { return report_garbled(cgroup, file); });
  }

  Number number(const Cgroup& cgroup, Controller controller, std::string_view file) {
    return statistic(cgroup, controller, file, parse_single_number);
  }
  Number limit(const Cgroup& cgroup, Controller controller, std::string_view file) {
    return setting(cgroup, controller, file, parse_limit);
  }
  /// The value of each key in a file of "key value" lines.
  template <size_t N>
  std::array<Number, N> keyed(const Cgroup& cgroup, Controller controller, std::string_view file,
                              const std::array<std::string_view, N>& keys) {
    std::array<Number, N> values;
    statistic(cgroup, controller, file,
              [&](std::string_view text) { return parse_keyed(text, keys, values); });
    return values;
  }

  bool is_v2(Controller controller) const { return files_.mounts().is_v2(controller); }
  bool has(const Cgroup& cgroup, Controller controller) const {
    return files_.has(cgroup, controller);
  }

 private:
  Error report_garbled(const Cgroup& cgroup, std::string_view file) {
    return faults_.report(Fault::cgroup_parse, {0, std::string(file) + " of cgroup " + cgroup.id +
                                                       " is empty or garbled"});
  }

  CgroupFileCache& files_;
  Faults& faults_;
};

}  // namespace cgmeter
