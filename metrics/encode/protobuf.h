#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "metrics/encode/exposition.h"
#include "metrics/encode/label_cache.h"

namespace cgmeter {

/// Writes a Reading in Prometheus's protobuf format: io.prometheus.client.MetricFamily messages,
/// each preceded by its length. The output comes a chunk at a time, so not even one whole family is
/// ever in memory.
class ProtobufWriter {
 public:
  ProtobufWriter(Exposition exposition, LabelCache& cache);

  /// About 64 KiB, valid until the next call. Empty at the end.
  std::string_view next();

 private:
  void write_header(const FamilySamples& family);
  /// Sets value_, and returns the size of the whole Metric message.
  size_t encode_value(const Family& family, const Sample& sample);

  Exposition exposition_;
  EncodedLabels labels_;
  size_t family_ = 0;
  size_t sample_ = 0;
  std::string value_;  // the fields of a Metric after its labels
  std::string buffer_;
};

}  // namespace cgmeter
