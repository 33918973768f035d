#pragma once

#include <string>
#include <vector>

#include "daemon/http/bodies.h"
#include "metrics/interval/rates.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// The daemon that a page is watching.
struct PageSource {
  std::string host;
  std::string run;  ///< changes when the daemon restarts
  std::vector<std::string> collectors;
};

/// The page's view of an Interval as JSON, which doesn't refer to the interval afterwards.
/// assets/wire.js has the format.
BodySource live_body(const Interval& interval, std::vector<Verdict> verdicts,
                     const PageSource& source);

}  // namespace cgmeter
