// The table that BPF programs write, and the series that are made from it.
#include "collectors/bpf/culprits.h"

#include <map>
#include <random>

#include "metrics/encode/exposition.h"
#include "metrics/families.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

constexpr CulpritKind kTestKind{&kCpuWaitByNeighbor, &kCpuWaitByCulprit, 7, 1'000'000, 10'000'000};

/// One victim. Checks at each scrape that the series add up to the whole wait.
class BlamedVictim {
 public:
  using Seconds = std::map<std::string, double>;

  /// Each neighbour causes that much wait in each second.
  void suffer(const Seconds& caused, int seconds) {
    for (const uint64_t end = second_ + static_cast<uint64_t>(seconds); second_ < end; ++second_) {
      for (const auto& [name, amount] : caused) {
        const auto units = static_cast<uint64_t>(amount * 1e9) >> kTestKind.unit_bits;
        add_blame(&table_, id_of(name), units, second_);
        whole_ns_ += units << kTestKind.unit_bits;
      }
    }
  }

  /// Returns the counters of the culprits that are named.
  Seconds scrape(size_t places = 3) {
    latest_ = std::make_shared<Reading>(std::vector<Subject>{{std::make_shared<Identity>()}},
                                        Reading::Purpose::scrape, now());
    series_.add_samples(kTestKind, table_, [this](WorkloadId id) { return &names_.at(id); },
                        whole_ns_, places, {cgroup_, *latest_, 0});
    const auto families = latest_->edit_families();
    for (Sample& sample : families.front().samples) {  // as Continuity does
      served_ns_ += sample.bits;
      sample.bits = totals_[std::string(latest_->labels_of(sample).find("neighbor"))] +=
          sample.bits;
    }
    REQUIRE(served_ns_ == whole_ns_);
    Seconds named = as_seen_after(std::nullopt);
    REQUIRE(named.size() <= places);
    return named;
  }

  /// The latest scrape, as a periodic scraper gets it.
  Seconds as_seen_after(std::optional<Clock::time_point> previous,
                        std::optional<Clock::time_point> before_previous = {}) const {
    Seconds named = with_other({previous, before_previous});
    named.erase("other");
    return named;
  }

  Seconds with_other(const EarlierScrapes& earlier) const {
    const Exposition exposition(latest_, earlier);
    Seconds series;
    for (const Sample& sample : exposition.samples_of(latest_->families().front())) {
      const std::string name(latest_->labels_of(sample).find("neighbor"));
      REQUIRE(series.emplace(name, static_cast<double>(sample.bits) / 1e9).second);
    }
    return series;
  }

  double whole_seconds() const { return static_cast<double>(whole_ns_) / 1e9; }
  Clock::time_point now() const { return Clock::time_point(std::chrono::seconds(second_)); }

 private:
  WorkloadId id_of(const std::string& name) {
    const auto id = static_cast<WorkloadId>((1U << WORKLOAD_INDEX_BITS) +
                                            ids_.try_emplace(name, ids_.size()).first->second);
    names_.try_emplace(
        id, WorkloadName{std::make_shared<Identity>(Identity{.id = "/" + name, .workload = name}),
                         std::hash<std::string>{}(name)});
    return id;
  }

  uint64_t second_ = 1000;
  culprit_table table_{};
  uint64_t whole_ns_ = 0;
  std::map<std::string, size_t> ids_;
  std::map<WorkloadId, WorkloadName> names_;
  Cgroup cgroup_;
  CulpritSeries series_;
  std::shared_ptr<Reading> latest_;
  std::map<std::string, uint64_t> totals_;
  uint64_t served_ns_ = 0;
};

/// Adds up what Prometheus's increase() would: the differences between a series' successive
/// samples.
class PeriodicScraper {
 public:
  void scrape(BlamedVictim& victim, size_t places) {
    victim.scrape(places);
    const BlamedVictim::Seconds before = std::exchange(latest_, victim.with_other(earlier_));
    earlier_ = {victim.now(), earlier_.previous};
    for (const auto& [name, value] : latest_) {
      REQUIRE(value >= std::exchange(highest_[name], value));
      if (before.contains(name)) increase_ += value - before.at(name);
    }
  }

  double increase() const { return increase_; }
  size_t series() const { return latest_.size(); }

 private:
  EarlierScrapes earlier_;
  BlamedVictim::Seconds latest_;
  BlamedVictim::Seconds highest_;
  double increase_ = 0;
};

std::set<std::string> names_in(const BlamedVictim::Seconds& named) {
  std::set<std::string> names;
  for (const auto& [name, seconds] : named) names.insert(name);
  return names;
}

BlamedVictim::Seconds random_neighbors(std::mt19937& random) {
  BlamedVictim::Seconds caused;
  for (int i = 0; i < 8; ++i)
    caused[std::to_string(random() % 20)] = static_cast<double>(random() % 100) / 100;
  return caused;
}

}  // namespace

TEST_CASE("a clear worst culprit is named at once, among neighbours that come and go", "[long]") {
  const size_t places = GENERATE(1U, 3U);
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  BlamedVictim victim;
  for (int reading = 0; reading < 200; ++reading) {
    BlamedVictim::Seconds caused = random_neighbors(random);
    const std::string worst = std::to_string(random() % 20);
    caused[worst] = 1.2;
    victim.suffer(caused, 15);
    REQUIRE(victim.scrape(places).contains(worst));
  }
}

TEST_CASE("neighbours that are about as bad don't take turns at being named") {
  BlamedVictim victim;
  victim.suffer({{"a", 1}, {"b", 1}, {"c", 1}, {"d", 0.9}}, 15);
  const std::set<std::string> first = names_in(victim.scrape());
  for (int reading = 0; reading < 20; ++reading) {
    victim.suffer({{"a", 1}, {"b", 1}, {"c", 0.95}, {"d", 0.95 + 0.1 * (reading % 2)}}, 15);
    CHECK(names_in(victim.scrape()) == first);
  }
}

TEST_CASE("a trifle is not named, and a culprit that has stopped is dropped in the end") {
  BlamedVictim victim;
  victim.suffer({{"cron", 0.00001}, {"hog", 0.5}}, 15);
  CHECK(victim.scrape() == BlamedVictim::Seconds{{"hog", 7.5}});
  victim.suffer({}, 60);
  CHECK(victim.scrape() == BlamedVictim::Seconds{{"hog", 7.5}});
  victim.suffer({}, 1200);
  CHECK(victim.scrape().empty());
}

TEST_CASE("another scraper doesn't change which culprits are named", "[long]") {
  const size_t places = GENERATE(1U, 3U);
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  BlamedVictim alone;
  BlamedVictim shared;
  for (int second = 1; second <= 900; ++second) {
    const BlamedVictim::Seconds caused = random_neighbors(random);
    alone.suffer(caused, 1);
    shared.suffer(caused, 1);
    const BlamedVictim::Seconds named = shared.scrape(places);
    if (second % 15 == 0) REQUIRE(names_in(alone.scrape(places)) == names_in(named));
  }
}

TEST_CASE("each periodic scraper gets a new culprit's series from 0, and then all of its wait") {
  using Seconds = BlamedVictim::Seconds;
  BlamedVictim victim;
  const Clock::time_point before_hog = victim.now();
  victim.scrape();
  victim.suffer({{"hog", 0.5}}, 10);
  const Clock::time_point of_first = victim.now();
  CHECK(victim.scrape() == Seconds{{"hog", 5}});
  CHECK(victim.as_seen_after(before_hog) == Seconds{{"hog", 0}});
  victim.suffer({{"hog", 0.5}}, 10);
  victim.scrape();
  CHECK(victim.as_seen_after(of_first) == Seconds{{"hog", 10}});
  CHECK(victim.as_seen_after(before_hog) == Seconds{{"hog", 0}});  // a slower scraper
}

TEST_CASE(
    "a scraper that got only the 0 of a culprit gets its wait, though another is named by then") {
  using Seconds = BlamedVictim::Seconds;
  BlamedVictim victim;
  const auto scrape_after = [&](const Seconds& caused, int seconds) {
    victim.suffer(caused, seconds);
    victim.scrape(1);
    return victim.now();
  };
  const auto first = scrape_after({{"steady", 0.5}}, 60);
  const auto second = scrape_after({{"steady", 0.5}}, 10);
  const auto in_burst = scrape_after({{"burst", 1}}, 3);
  CHECK(victim.as_seen_after(second, first) == Seconds{{"burst", 0}});
  const auto after_burst = scrape_after({{"steady", 0.5}}, 20);
  CHECK(victim.as_seen_after(in_burst, second).at("burst") == Approx(3));
  CHECK(victim.as_seen_after(second, first).at("burst") == 0);  // a scraper that missed the burst
  scrape_after({{"steady", 0.5}}, 10);
  CHECK_FALSE(victim.as_seen_after(after_burst, in_burst).contains("burst"));
  CHECK(victim.as_seen_after(after_burst, second).at("burst") == Approx(3));
}

TEST_CASE("a scraper gets the wait that a displaced culprit caused before another's scrape") {
  BlamedVictim victim;
  PeriodicScraper first;
  PeriodicScraper second;
  for (int i = 0; i < 40; ++i) {  // for longer than the culprit counts as new
    first.scrape(victim, 1);
    victim.suffer({{"steady", 0.5}}, 10);
    second.scrape(victim, 1);
    victim.suffer({{i < 39 ? "steady" : "burst", 0.5}}, 10);
  }
  first.scrape(victim, 1);
  victim.suffer({}, 1);
  first.scrape(victim, 1);
  CHECK(first.increase() == Approx(victim.whole_seconds()));
}

TEST_CASE("a scraper with an interval of five minutes gets a burst that only another one saw") {
  BlamedVictim victim;
  PeriodicScraper slow;
  PeriodicScraper fast;
  for (int elapsed = 0; elapsed <= 900; elapsed += 10) {
    if (elapsed % 300 == 0) slow.scrape(victim, 1);
    if (elapsed == 900) break;
    fast.scrape(victim, 1);
    victim.suffer({{elapsed == 300 ? "burst" : "steady", 0.5}}, 10);
  }
  CHECK(slow.increase() == Approx(victim.whole_seconds()));
}

TEST_CASE("each of two scrapers gets the whole wait, by name or as other", "[long]") {
  const size_t places = GENERATE(1U, 3U);
  const int others_interval = GENERATE(2, 7, 15, 40);
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  BlamedVictim victim;
  PeriodicScraper first;
  PeriodicScraper second;
  first.scrape(victim, places);
  second.scrape(victim, places);
  for (int elapsed = 1; elapsed <= 1000; ++elapsed) {
    victim.suffer(elapsed <= 600 ? random_neighbors(random) : BlamedVictim::Seconds{}, 1);
    if (elapsed % 15 == 0) first.scrape(victim, places);
    if (elapsed % others_interval == 1) second.scrape(victim, places);
  }
  for (const PeriodicScraper* scraper : {&first, &second}) {
    CHECK(scraper->increase() == Approx(victim.whole_seconds()));
    CHECK(scraper->series() <= places + 1);
  }
}

}  // namespace cgmeter
