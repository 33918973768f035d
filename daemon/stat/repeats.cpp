#include "daemon/stat/repeats.h"

#include <algorithm>
#include <cmath>

namespace cgmeter {

void Repeats::Moments::add(long double value) {
  sum += value;
  squares += value * value;
}

double Repeats::Moments::spread(uint64_t runs) const {
  if (runs < 2 || sum <= 0) return 0;
  const auto n = static_cast<long double>(runs);
  const long double variance = std::max(0.0L, (squares - sum * sum / n) / (n - 1));
  return static_cast<double>(100 * std::sqrt(variance / n) / (sum / n));
}

void Repeats::add(const Meter& meter, const StatReport& report) {
  ++runs_;
  seconds_.add(static_cast<long double>(report.seconds));
  for (const StatBlock& block : report.blocks) {
    Usage& sum = sums_[block.id] += meter.cgroups().at(block.id).total;
    sum.memory = std::max(sum.memory, block.memory);
    for (const StatRow& row : block.rows) {
      if (row.kind == StatRow::counted)
        rows_[{block.id, row.place, row.event}].add(static_cast<long double>(row.count.value));
    }
  }
}

Usage Repeats::mean(const std::string& id) const {
  const auto found = sums_.find(id);
  Usage usage = found != sums_.end() ? found->second : Usage();
  const auto divide = [&](uint64_t& sum) { sum = (sum + runs_ / 2) / runs_; };
  for (std::optional<Count>& count : usage.counts) {
    if (!count) continue;
    for (uint64_t* part : {&count->value, &count->enabled, &count->running}) divide(*part);
  }
  for (const auto& [field, family] : kTimeSources) {
    if (std::optional<uint64_t>& time = usage.times.*field) divide(*time);
  }
  usage.timed_seconds /= static_cast<double>(runs_);
  return usage;
}

void Repeats::add_spreads(StatReport& means) const {
  means.runs = runs_;
  means.seconds_spread = seconds_.spread(runs_);
  for (StatBlock& block : means.blocks) {
    for (StatRow& row : block.rows) {
      const auto found = rows_.find({block.id, row.place, row.event});
      if (found != rows_.end() && row.event != "peak_memory")
        row.spread = found->second.spread(runs_);
    }
  }
}

}  // namespace cgmeter
