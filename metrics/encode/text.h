#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// `name="value"` for each label, escaped and joined by commas.
std::string labels_as_text(const LabelSet& labels);

/// The text of each subject's labels, kept from one scrape to the next.
using LabelTextCache =
    std::unordered_map<std::shared_ptr<const Identity>, std::shared_ptr<const std::string>>;

/// Writes a Reading in Prometheus's text format, a chunk at a time, so that the whole text is
/// never in memory.
class TextWriter {
 public:
  /// Evicts from `cache` every subject that is not in this reading.
  TextWriter(std::shared_ptr<const Reading> reading, LabelTextCache& cache);

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  struct SubjectLabels {
    std::shared_ptr<const std::string> all;
    std::shared_ptr<const std::string> across_restarts;
  };

  void write_header(const Family& family);
  void write_sample(const Family& family, const Sample& sample);
  /// Grows the buffer to fit `bytes` more, and returns the write position.
  char* room_for(size_t bytes);

  std::shared_ptr<const Reading> reading_;
  std::vector<SubjectLabels> subject_labels_;
  std::vector<std::string> sample_labels_;  // indexed like Reading::label_sets()
  size_t family_ = 0;
  size_t sample_ = 0;

  std::vector<char> buffer_;
  size_t used_ = 0;
};

}  // namespace cgmeter
