#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <deque>
#include <random>

#include "base/text.h"
#include "metrics/encode/text.h"
#include "metrics/labels.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

std::string written(const std::shared_ptr<const Reading>& reading) {
  LabelCache cache;
  TextWriter writer(Exposition(reading), cache);
  std::string text;
  for (std::string_view piece; !(piece = writer.next()).empty();) text += piece;
  return text;
}

/// The same random families, as a Reading and as prometheus-cpp has them.
struct GeneratedFamilies {
  explicit GeneratedFamilies(unsigned seed) : random(seed) {
    std::vector<std::string> ids;
    std::vector<Subject> subjects;
    for (int i = 0; i < 200; ++i) {
      ids.push_back(text());
      subjects.push_back({std::make_shared<Identity>(Identity{.labels = {{"id", ids.back()}}})});
    }
    reading = std::make_shared<Reading>(subjects);
    for (int i = 0; i < 12; ++i) {
      const bool counter = random() % 2 == 0;
      const Family& family =
          families.emplace_back(Family{names.emplace_back("family_" + std::to_string(i)),
                                       counter ? Family::counter : Family::gauge,
                                       static_cast<Family::Unit>(i % 3), "Some help."});
      reference.push_back(
          {names.back(), "Some help.",
           counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge});
      for (SubjectIndex subject = 0; subject < ids.size(); ++subject)
        add_sample(family, subject, ids[subject]);
    }
  }

  std::string text() {
    static const std::vector<std::string> kParts{"a", "/", "\"", "\\", "\n",
                                                 " ", "{", "},", "é",  "\\n"};
    std::string made;
    for (size_t length = 1 + random() % 30; length > 0; --length)
      made += kParts[random() % kParts.size()];
    return made;
  }

  void add_sample(const Family& family, SubjectIndex subject, const std::string& id) {
    prometheus::ClientMetric& metric = reference.back().metric.emplace_back();
    LabelSet labels;
    if (random() % 2 == 0) {
      metric.label.push_back({"event", text()});
      labels.add("event", metric.label.back().value);
    }
    metric.label.push_back({"id", id});
    const uint64_t number = random() >> (random() % 64);
    if (family.unit == Family::real) {
      reading->add_real(family, subject, static_cast<double>(number) / -7e5, labels);
    } else {
      reading->add(family, subject, number, labels);
    }
    metric.counter.value = sample_value(family, reading->families().back().samples.back().bits);
    metric.gauge.value = metric.counter.value;
  }

  std::mt19937_64 random;
  std::deque<std::string> names;
  std::deque<Family> families;
  std::shared_ptr<Reading> reading;
  std::vector<prometheus::MetricFamily> reference;
};

}  // namespace

TEST_CASE("the writer agrees with prometheus-cpp's serializer") {
  const auto seed = GENERATE(1U, 2U, 3U);
  CAPTURE(seed);
  const GeneratedFamilies generated(seed);
  const std::string our_text = written(generated.reading);
  const std::string their_text = prometheus::TextSerializer().Serialize(generated.reference);
  REQUIRE(our_text.size() > 2 * 65536);  // several pieces

  std::string_view ours = our_text;
  std::string_view theirs = their_text;
  while (!theirs.empty()) {
    const std::string our_line(take_line(ours));
    const std::string their_line(take_line(theirs));
    // Only a number's spelling may differ: prometheus-cpp rounds to 16 digits.
    const size_t same = their_line.starts_with('#') ? their_line.size() : their_line.rfind(' ');
    REQUIRE(our_line.substr(0, same) == their_line.substr(0, same));
    if (same == their_line.size()) continue;
    REQUIRE(std::stod(our_line.substr(same)) ==
            Approx(std::stod(their_line.substr(same))).epsilon(1e-14));
  }
  CHECK(ours.empty());
}

TEST_CASE("numbers are written exactly, and never as NaN") {
  static constexpr Family kCount{"c", Family::counter, Family::count, "a\\b\nc"};
  static constexpr Family kTime{"t", Family::gauge, Family::nanoseconds, "h"};
  static constexpr Family kReal{"r", Family::gauge, Family::real, "h"};
  const auto reading = std::make_shared<Reading>();
  const SubjectIndex subject = reading->machine();
  reading->add(kCount, subject, UINT64_MAX);
  for (const uint64_t time : {0UL, 1UL, 1'500'000'000UL, 2'000'000'000UL})
    reading->add(kTime, subject, time);
  reading->add_real(kReal, subject, std::nan(""));

  CHECK(written(reading) ==
        "# HELP c a\\\\b\\nc\n# TYPE c counter\nc 18446744073709551615\n"
        "# HELP t h\n# TYPE t gauge\nt 0\nt 0.000000001\nt 1.5\nt 2\n");
}

TEST_CASE("empty labels are left out") {
  CHECK(labels_as_text({{"a", ""}, {"b", "x\"y"}, {"c", ""}}) == R"(b="x\"y")");
}

}  // namespace cgmeter
