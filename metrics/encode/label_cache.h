#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// The bytes of each subject's labels in one encoding, kept from one scrape to the next.
using LabelCache =
    std::unordered_map<std::shared_ptr<const Identity>, std::shared_ptr<const std::string>>;

/// A reading's labels in one encoding.
class EncodedLabels {
 public:
  using Encode = std::string (*)(const LabelSet&);

  /// Evicts from `cache` every subject that is not in this reading.
  EncodedLabels(const Reading& reading, LabelCache& cache, Encode encode);

  const std::string& of_subject(const Family& family, const Sample& sample) const {
    const SubjectLabels& subject = subjects_[sample.subject];
    return family.spans_restarts ? *subject.across_restarts : *subject.all;
  }
  const std::string& of_sample(const Sample& sample) const { return samples_[sample.labels]; }

 private:
  struct SubjectLabels {
    std::shared_ptr<const std::string> all;
    std::shared_ptr<const std::string> across_restarts;
  };

  std::vector<SubjectLabels> subjects_;
  std::vector<std::string> samples_;  // indexed like Reading::label_sets()
};

}  // namespace cgmeter
