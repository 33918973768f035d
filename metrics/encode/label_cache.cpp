#include "metrics/encode/label_cache.h"

#include <utility>

namespace cgmeter {

EncodedLabels::EncodedLabels(const Reading& reading, LabelCache& cache, Encode encode) {
  LabelCache earlier = std::exchange(cache, {});
  const auto bytes_of = [&](const std::shared_ptr<const Identity>& identity) {
    cache.insert(earlier.extract(identity));
    auto& bytes = cache[identity];
    if (!bytes) bytes = std::make_shared<const std::string>(encode(identity->labels));
    return bytes;
  };
  for (const Subject& subject : reading.subjects()) {
    const auto bytes = bytes_of(subject.identity);
    const auto& steady = subject.identity->across_restarts;
    subjects_.push_back({bytes, steady ? bytes_of(steady) : bytes});
  }
  for (const LabelSet& labels : reading.label_sets()) samples_.push_back(encode(labels));
}

}  // namespace cgmeter
