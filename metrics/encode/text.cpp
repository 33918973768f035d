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

TextWriter::TextWriter(std::shared_ptr<const Reading> reading, LabelTextCache& cache)
    : reading_(std::move(reading)) {
  LabelTextCache earlier = std::exchange(cache, {});
  const auto text_of = [&](const std::shared_ptr<const Identity>& identity) {
    cache.insert(earlier.extract(identity));
    auto& text = cache[identity];
    if (!text) text = std::make_shared<const std::string>(labels_as_text(identity->labels));
    return text;
  };
  for (const Subject& subject : reading_->subjects()) {
    const auto text = text_of(subject.identity);
    const auto& steady = subject.identity->across_restarts;
    subject_labels_.push_back({text, steady ? text_of(steady) : text});
  }
  for (const LabelSet& labels : reading_->label_sets())
    sample_labels_.push_back(labels_as_text(labels));
}

std::string_view TextWriter::next() {
  used_ = 0;
  const auto& families = reading_->families();
  while (family_ < families.size() && used_ < kChunkBytes) {
    const auto& [family, samples] = families[family_];
    if (sample_ == 0) write_header(*family);
    do {
      write_sample(*family, samples[sample_]);
    } while (++sample_ < samples.size() && used_ < kChunkBytes);
    if (sample_ == samples.size()) {
      ++family_;
      sample_ = 0;
    }
  }
  return {buffer_.data(), used_};
}

void TextWriter::write_header(const Family& family) {
  std::string header = "# HELP " + std::string(family.name) + ' ';
  append_escaped(header, family.help, "\\\n");
  header.append("\n# TYPE ").append(family.name);
  header += family.type == Family::counter ? " counter\n" : " gauge\n";
  put(room_for(header.size()), header);
  used_ += header.size();
}

void TextWriter::write_sample(const Family& family, const Sample& sample) {
  const SubjectLabels& subject = subject_labels_[sample.subject];
  const std::string& own = family.spans_restarts ? *subject.across_restarts : *subject.all;
  const std::string& extra = sample_labels_[sample.labels];
  char* out = room_for(family.name.size() + own.size() + extra.size() + kValueBytes + 5);
  out = put(out, family.name);
  if (!own.empty() || !extra.empty()) {
    *out++ = '{';
    out = put(out, extra);
    if (!own.empty() && !extra.empty()) *out++ = ',';
    out = put(out, own);
    *out++ = '}';
  }
  *out++ = ' ';
  out = put_value(out, family.unit, sample.bits);
  *out++ = '\n';
  used_ = static_cast<size_t>(out - buffer_.data());
}

char* TextWriter::room_for(size_t bytes) {
  if (used_ + bytes > buffer_.size()) buffer_.resize(std::max(used_, kChunkBytes) + 2 * bytes);
  return buffer_.data() + used_;
}

}  // namespace cgmeter
