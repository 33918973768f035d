#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/encode/exposition.h"
#include "metrics/encode/label_cache.h"

namespace cgmeter {

/// `name="value"` for each label, escaped and joined by commas.
std::string labels_as_text(const LabelSet& labels);

/// Prometheus's own text format, or OpenMetrics 1.0. They have the same series.
enum class TextDialect { prometheus, open_metrics };

/// Writes a Reading as text, a chunk at a time, so that the whole text is never in memory.
class TextWriter {
 public:
  TextWriter(Exposition exposition, LabelCache& cache,
             TextDialect dialect = TextDialect::prometheus);

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  void write_header(const Family& family);
  void write_histogram(const Family& family, const Sample& sample);
  void write_line(std::string_view name, std::string_view own, std::string_view extra,
                  Family::Unit unit, uint64_t bits);
  void write(std::string_view text);
  /// Grows the buffer to fit `bytes` more, and returns the write position.
  char* room_for(size_t bytes);

  Exposition exposition_;
  EncodedLabels labels_;
  TextDialect dialect_;
  bool finished_ = false;
  size_t family_ = 0;
  size_t sample_ = 0;

  std::vector<char> buffer_;
  size_t used_ = 0;
};

}  // namespace cgmeter
