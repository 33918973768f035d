#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "metrics/interval/rates.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// The daemon that a page is watching.
struct PageSource {
  std::string host;
  std::string run;  ///< changes when the daemon restarts
  std::vector<std::string> collectors;
};

/// Writes the page's view of an Interval as JSON, a piece at a time. assets/wire.js has the format.
class LiveWriter {
 public:
  LiveWriter(const Interval& interval, std::vector<Verdict> verdicts, const PageSource& source);

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  void write_row(const RateRow& row);

  std::vector<RateRow> rows_;
  std::unordered_map<const Identity*, Verdict> verdicts_;
  std::string head_;  // the JSON before the cgroups; emptied once it is returned
  std::string piece_;
  size_t next_row_ = 0;
  bool finished_ = false;
};

}  // namespace cgmeter
