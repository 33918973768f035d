#include "tests/support/metrics.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/text_labels.h"

namespace cgmeter::test {

Metrics::Metrics(const std::string& text) {
  if (!text.ends_with('\n')) throw std::runtime_error("the scrape does not end its last line");
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with('#')) continue;
    const std::string_view key = line.substr(0, line.rfind(' '));
    auto [name, labels] = split_once(key, '{');
    if (!labels.empty()) labels.remove_suffix(1);

    const double value = std::stod(std::string(line.substr(key.size())));
    if (!std::isfinite(value) || !by_line_.emplace(key, value).second) {
      throw std::runtime_error("not finite, or there twice: " + std::string(line));
    }
    series_.push_back({std::string(name), parse_text_labels(labels), value});
  }
}

std::vector<Series> Metrics::select(const std::string& name, const Labels& labels) const {
  std::vector<Series> found;
  for (const Series& series : series_) {
    if (series.name == name &&
        std::includes(series.labels.begin(), series.labels.end(), labels.begin(), labels.end())) {
      found.push_back(series);
    }
  }
  return found;
}

double Metrics::value(const std::string& name, const Labels& labels) const {
  const std::vector<Series> found = select(name, labels);
  if (found.size() == 1) return found.front().value;
  std::string wanted;
  for (const auto& [key, text] : labels) wanted += key + "=" + text + " ";
  throw std::runtime_error(std::to_string(found.size()) + " series match " + name + "{" + wanted +
                           "}");
}

void Metrics::check_none_fell_since(const Metrics& earlier) const {
  std::vector<std::string> fallen;
  for (const auto& [key, value] : by_line_) {
    const std::string_view name = split_once(key, '{').first;
    const auto before = earlier.by_line_.find(key);
    if (name.starts_with("container_perf_") && name.ends_with("_total") &&
        before != earlier.by_line_.end() && value < before->second) {
      fallen.push_back(key);
    }
  }
  CAPTURE(fallen);
  CHECK(fallen.empty());
}

}  // namespace cgmeter::test
