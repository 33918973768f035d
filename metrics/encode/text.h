#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// Writes a Reading in Prometheus's text format, a piece at a time, so that the whole text is
/// never in memory.
class TextWriter {
 public:
  explicit TextWriter(std::shared_ptr<const Reading> reading) : reading_(std::move(reading)) {}

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  void write_header(const Family& family);
  void write_sample(const Family& family, const Sample& sample);
  /// Where `bytes` more can be written.
  char* room_for(size_t bytes);

  std::shared_ptr<const Reading> reading_;
  size_t family_ = 0;
  size_t sample_ = 0;
  bool text_written_ = false;
  std::vector<char> buffer_;
  size_t used_ = 0;
};

}  // namespace cgmeter
