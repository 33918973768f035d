#include "metrics/encode/text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

namespace cgmeter {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr size_t kValueBytes = 32;  // the longest double takes 24, the longest seconds 21
constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

void append_escaped(std::string& out, std::string_view text, std::string_view special) {
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) out += '\\';
    out += c == '\n' ? 'n' : c;
  }
}

char* put(char* out, std::string_view text) {
  return std::copy(text.begin(), text.end(), out);
}

char* put_seconds(char* out, uint64_t nanoseconds) {
  out = std::to_chars(out, out + kValueBytes, nanoseconds / kNanosecondsPerSecond).ptr;
  const uint64_t fraction = nanoseconds % kNanosecondsPerSecond;
  if (fraction == 0) return out;
  // Adding a second keeps the fraction's leading zeros. The point then overwrites that leading 1.
  char* end = std::to_chars(out, out + 10, kNanosecondsPerSecond + fraction).ptr;
  *out = '.';
  while (end[-1] == '0') --end;
  return end;
}

char* put_value(char* out, Family::Unit unit, uint64_t bits) {
  if (unit == Family::count) return std::to_chars(out, out + kValueBytes, bits).ptr;
  if (unit == Family::nanoseconds) return put_seconds(out, bits);
  return std::to_chars(out, out + kValueBytes, std::bit_cast<double>(bits)).ptr;
}

}  // namespace

std::string labels_as_text(const LabelSet& labels) {
  std::string text;
  for (const auto& [name, value] : labels.pairs()) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    append_escaped(text, value, "\\\"\n");
    text += '"';
  }
  return text;
}

TextWriter::TextWriter(Exposition exposition, LabelCache& cache, TextDialect dialect)
    : exposition_(std::move(exposition)),
      labels_(exposition_.reading(), cache, labels_as_text),
      dialect_(dialect) {}

std::string_view TextWriter::next() {
  used_ = 0;
  const auto& families = exposition_.reading().families();
  while (family_ < families.size() && used_ < kChunkBytes) {
    const Family* family = families[family_].family;
    const std::span<const Sample> samples = exposition_.samples_of(families[family_]);
    if (sample_ == 0) write_header(*family);
    do {
      const Sample& sample = samples[sample_];
      if (family->type == Family::histogram) {
        write_histogram(*family, sample);
      } else {
        write_line(family->name, labels_.of_subject(*family, sample), labels_.of_sample(sample),
                   family->unit, sample.bits);
      }
    } while (++sample_ < samples.size() && used_ < kChunkBytes);
    if (sample_ == samples.size()) {
      ++family_;
      sample_ = 0;
    }
  }
  if (family_ == families.size() && !std::exchange(finished_, true) &&
      dialect_ == TextDialect::open_metrics) {
    write("# EOF\n");
  }
  return {buffer_.data(), used_};
}

void TextWriter::write_header(const Family& family) {
  constexpr std::array<std::string_view, 3> kTypeNames{"counter", "gauge", "histogram"};
  constexpr std::string_view kTotal = "_total";
  const bool open_metrics = dialect_ == TextDialect::open_metrics;
  std::string_view name = family.name;
  std::string_view type = kTypeNames.at(family.type);
  // In OpenMetrics a counter's sample names must end in _total, and the family's name omits that
  // suffix.
  if (open_metrics && family.type == Family::counter) {
    if (name.ends_with(kTotal)) {
      name.remove_suffix(kTotal.size());
    } else {
      type = "unknown";
    }
  }
  std::string header = "# HELP " + std::string(name) + ' ';
  append_escaped(header, family.help, open_metrics ? "\\\"\n" : "\\\n");
  write(header.append("\n# TYPE ").append(name).append(" ").append(type).append("\n"));
}

void TextWriter::write_histogram(const Family& family, const Sample& sample) {
  const Histogram& histogram = exposition_.reading().histograms()[sample.bits];
  const std::string& own = labels_.of_subject(family, sample);
  const std::string name(family.name);
  const std::string bucket = name + "_bucket";
  uint64_t count = 0;
  for (size_t i = 0; i < histogram.counts.size(); ++i) {
    count += histogram.counts[i];
    const std::string_view bound = duration_bins()[i].classic_bound;
    if (!bound.empty())
      write_line(bucket, own, "le=\"" + std::string(bound) + '"', Family::count, count);
  }
  write_line(name + "_sum", own, {}, Family::nanoseconds, histogram.sum_ns);
  write_line(name + "_count", own, {}, Family::count, count);
}

void TextWriter::write(std::string_view text) {
  put(room_for(text.size()), text);
  used_ += text.size();
}

void TextWriter::write_line(std::string_view name, std::string_view own, std::string_view extra,
                            Family::Unit unit, uint64_t bits) {
  char* out = room_for(name.size() + own.size() + extra.size() + kValueBytes + 5);
  out = put(out, name);
  if (!own.empty() || !extra.empty()) {
    *out++ = '{';
    out = put(out, extra);
    if (!own.empty() && !extra.empty()) *out++ = ',';
    out = put(out, own);
    *out++ = '}';
  }
  *out++ = ' ';
  out = put_value(out, unit, bits);
  *out++ = '\n';
  used_ = static_cast<size_t>(out - buffer_.data());
}

char* TextWriter::room_for(size_t bytes) {
  if (used_ + bytes > buffer_.size()) buffer_.resize(std::max(used_, kChunkBytes) + 2 * bytes);
  return buffer_.data() + used_;
}

}  // namespace cgmeter
