#include "collectors/sched/culprits.h"

#include <map>
#include <random>

#include "tests/support/catch.h"

namespace cgmeter {
namespace {

/// One victim's readings. Checks at each that no counter falls, and that they add up.
class BlameHistory {
 public:
  using Seconds = std::map<std::string, double>;

  /// Returns the counters of those who are named.
  Seconds read(const Seconds& caused, double seconds, size_t places = 3) {
    std::vector<Culprits::Blame> blames;
    uint64_t new_ns = 0;
    for (const auto& [name, amount] : caused) {
      blames.push_back({{{"neighbor", name}}, static_cast<uint64_t>(amount * 1e9)});
      new_ns += blames.back().ns;
    }
    const uint64_t other_before = culprits_.other_ns();
    culprits_.update(blames, total_ns_ += new_ns,
                     std::chrono::nanoseconds(std::llround(seconds * 1e9)), places);
    REQUIRE(culprits_.other_ns() >= other_before);
    uint64_t increases = culprits_.other_ns() - other_before;
    Seconds named;
    for (const auto& [labels, ns] : culprits_.named()) {
      const std::string name(labels.pairs().front().value);
      REQUIRE(ns >= served_ns_[name]);
      increases += ns - std::exchange(served_ns_[name], ns);
      named[name] = static_cast<double>(ns) / 1e9;
    }
    REQUIRE(increases == new_ns);
    REQUIRE(named.size() <= places);
    return named;
  }

 private:
  Culprits culprits_;
  uint64_t total_ns_ = 0;
  std::map<std::string, uint64_t> served_ns_;
};

}  // namespace

TEST_CASE("a clear worst culprit is named at once, among neighbours that come and go") {
  const size_t places = GENERATE(1U, 3U);
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  BlameHistory history;
  for (int reading = 0; reading < 200; ++reading) {
    BlameHistory::Seconds caused;
    for (int i = 0; i < 8; ++i)
      caused[std::to_string(random() % 20)] = static_cast<double>(random() % 100) / 100;
    const std::string worst = std::to_string(random() % 20);
    caused[worst] = 1.2;
    REQUIRE(history.read(caused, 15, places).contains(worst));
  }
}

TEST_CASE("neighbours that are about as bad don't take turns at being named") {
  BlameHistory history;
  history.read({{"a", 1}, {"b", 1}, {"c", 1}, {"d", 0.9}}, 15);
  for (int reading = 0; reading < 20; ++reading) {
    const auto named =
        history.read({{"a", 1}, {"b", 1}, {"c", 0.95}, {"d", 0.95 + 0.1 * (reading % 2)}}, 15);
    CHECK_FALSE(named.contains("d"));
  }
}

TEST_CASE("a trifle is not named, and a culprit that has stopped is dropped in the end") {
  BlameHistory history;
  CHECK(history.read({{"cron", 0.0001}, {"hog", 5}}, 15) == BlameHistory::Seconds{{"hog", 5}});
  CHECK(history.read({}, 60) == BlameHistory::Seconds{{"hog", 5}});
  CHECK(history.read({}, 1200).empty());
}

TEST_CASE("a reader that polls each second leaves a scraper the same culprits") {
  BlameHistory scraped;
  BlameHistory polled;
  BlameHistory::Seconds last;
  for (int second = 0; second < 30; ++second)
    last = polled.read({{"a", 0.25}, {"b", 0.125}, {"c", 0.0625}, {"d", 0.015625}}, 1);
  CHECK(scraped.read({{"a", 7.5}, {"b", 3.75}, {"c", 1.875}, {"d", 0.46875}}, 30) == last);
}

}  // namespace cgmeter
