#pragma once

#include <string>
#include <vector>

#include "config/event_list.h"
#include "config/named_groups.h"
#include "config/settings.h"

namespace cgmeter {

/// Every event and group that the user asked for, including those listed in files.
struct PerfRequest {
  enum class Origin { defaults, events_flag, cadvisor_file };
  struct List {
    Origin origin;
    std::string place;  ///< where the list came from, for error messages
    std::vector<EventSet> sets;
  };

  std::vector<List> lists;
  std::vector<NamedGroup> groups;

  /// An entry of perf.extra.
  struct Extra {
    ContainerMatch match;
    List list;
    std::vector<NamedGroup> groups;
  };
  std::vector<Extra> extras;
};

/// Uses the default events unless the user lists events. Named groups add to those events, and
/// don't replace them. Throws BadInput.
PerfRequest load_perf_request(const PerfSettings& settings);

}  // namespace cgmeter
