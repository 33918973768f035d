#include "metrics/encode/protobuf.h"

#include <array>
#include <cmath>
#include <numeric>
#include <protozero/pbf_builder.hpp>

namespace cgmeter {
namespace {

// The field numbers of Prometheus's metrics.proto.
using Tag = protozero::pbf_tag_type;
enum class FamilyField : Tag { name = 1, help = 2, type = 3, metric = 4 };
enum class MetricField : Tag { label = 1, gauge = 2, counter = 3, histogram = 7 };
enum class LabelField : Tag { name = 1, value = 2 };
enum class NumberField : Tag { value = 1, created = 3 };  // of a Gauge or a Counter
enum class TimestampField : Tag { seconds = 1 };
enum class BucketField : Tag { cumulative_count = 1, upper_bound = 2 };
enum class SpanField : Tag { offset = 1, length = 2 };
enum class HistogramField : Tag {
  count = 1,
  sum = 2,
  bucket = 3,
  schema = 5,
  zero_threshold = 6,
  zero_count = 7,
  positive_span = 12,
  positive_delta = 13,
  created = 15,
};
constexpr std::array kMetricTypes{0, 1, 4};  // by Family::Type
/// The key of FamilyField::metric, which is length-delimited.
constexpr char kMetricKey = static_cast<int>(FamilyField::metric) << 3U | 2U;

constexpr size_t kProtobufChunkBytes = size_t{64} << 10;

std::string labels_as_protobuf(const LabelSet& labels) {
  std::string bytes;
  protozero::pbf_builder<MetricField> metric(bytes);
  for (const auto& [name, value] : labels.pairs()) {
    protozero::pbf_builder<LabelField> pair(metric, MetricField::label);
    pair.add_string(LabelField::name, name.data(), name.size());
    pair.add_string(LabelField::value, value.data(), value.size());
  }
  return bytes;
}

template <typename Field>
void add_created(protozero::pbf_builder<Field>& parent,
                 std::optional<std::chrono::sys_seconds> time) {
  if (!time) return;
  protozero::pbf_builder<TimestampField>(parent, Field::created)
      .add_int64(TimestampField::seconds, time->time_since_epoch().count());
}

void add_classic_buckets(protozero::pbf_builder<HistogramField>& out, const Histogram& histogram) {
  uint64_t count = 0;
  for (size_t i = 0; i + 1 < histogram.counts.size(); ++i) {  // +Inf is implied
    count += histogram.counts[i];
    const DurationBin& bin = duration_bins()[i];
    if (bin.classic_bound.empty()) continue;
    protozero::pbf_builder<BucketField> bucket(out, HistogramField::bucket);
    bucket.add_uint64(BucketField::cumulative_count, count);
    bucket.add_double(BucketField::upper_bound, static_cast<double>(bin.longest_ns) / 1e9);
  }
}

/// Writes the buckets of a native histogram, as a single span from the first non-empty bucket to
/// the last. Each count is encoded as a delta from the previous bucket's count.
void add_native_buckets(protozero::pbf_builder<HistogramField>& out, const Histogram& histogram) {
  out.add_sint32(HistogramField::schema, kNativeSchema);
  out.add_double(HistogramField::zero_threshold,
                 std::exp2(std::ldexp(kZeroBucket, -kNativeSchema)));
  out.add_uint64(HistogramField::zero_count, histogram.counts[0]);
  int first = 0;
  std::vector<int64_t> counts;
  for (size_t i = 1; i < histogram.counts.size(); ++i) {
    if (histogram.counts[i] == 0) continue;
    const int bucket = duration_bins()[i].native_bucket;
    if (counts.empty()) first = bucket;
    counts.resize(static_cast<size_t>(bucket - first) + 1);
    counts.back() += static_cast<int64_t>(histogram.counts[i]);
  }
  if (counts.empty()) return;
  {
    protozero::pbf_builder<SpanField> span(out, HistogramField::positive_span);
    span.add_sint32(SpanField::offset, first);
    span.add_uint32(SpanField::length, static_cast<uint32_t>(counts.size()));
  }
  std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
  out.add_packed_sint64(HistogramField::positive_delta, counts.begin(), counts.end());
}

}  // namespace

ProtobufWriter::ProtobufWriter(Exposition exposition, LabelCache& cache)
    : exposition_(std::move(exposition)),
      labels_(exposition_.reading(), cache, labels_as_protobuf) {}

std::string_view ProtobufWriter::next() {
  buffer_.clear();
  const auto& families = exposition_.reading().families();
  while (family_ < families.size() && buffer_.size() < kProtobufChunkBytes) {
    const Family* family = families[family_].family;
    const std::span<const Sample> samples = exposition_.samples_of(families[family_]);
    if (sample_ == 0) write_header(families[family_]);
    const Sample& sample = samples[sample_];
    buffer_ += kMetricKey;
    protozero::add_varint_to_buffer(&buffer_, encode_value(*family, sample));
    buffer_.append(labels_.of_sample(sample)).append(labels_.of_subject(*family, sample));
    buffer_ += value_;
    if (++sample_ == samples.size()) {
      ++family_;
      sample_ = 0;
    }
  }
  return buffer_;
}

void ProtobufWriter::write_header(const FamilySamples& family) {
  const Family& about = *family.family;
  std::string header;
  protozero::pbf_builder<FamilyField> fields(header);
  fields.add_string(FamilyField::name, about.name.data(), about.name.size());
  fields.add_string(FamilyField::help, about.help.data(), about.help.size());
  fields.add_enum(FamilyField::type, kMetricTypes.at(about.type));
  size_t size = header.size();
  for (const Sample& sample : exposition_.samples_of(family)) {
    const size_t metric = encode_value(about, sample);
    size += sizeof kMetricKey + static_cast<size_t>(protozero::length_of_varint(metric)) + metric;
  }
  protozero::add_varint_to_buffer(&buffer_, size);
  buffer_ += header;
}

size_t ProtobufWriter::encode_value(const Family& family, const Sample& sample) {
  value_.clear();
  protozero::pbf_builder<MetricField> metric(value_);
  const auto created = exposition_.reading().counted_since(family, sample.subject);
  if (family.type == Family::histogram) {
    const Histogram& histogram = exposition_.reading().histograms()[sample.bits];
    protozero::pbf_builder<HistogramField> out(metric, MetricField::histogram);
    out.add_uint64(HistogramField::count,
                   std::reduce(histogram.counts.begin(), histogram.counts.end()));
    out.add_double(HistogramField::sum, static_cast<double>(histogram.sum_ns) / 1e9);
    add_classic_buckets(out, histogram);
    add_native_buckets(out, histogram);
    add_created(out, created);
  } else {
    protozero::pbf_builder<NumberField> out(
        metric, family.type == Family::counter ? MetricField::counter : MetricField::gauge);
    out.add_double(NumberField::value, sample_value(family, sample.bits));
    add_created(out, created);
  }
  return labels_.of_sample(sample).size() + labels_.of_subject(family, sample).size() +
         value_.size();
}

}  // namespace cgmeter
