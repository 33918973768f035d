#include "collectors/stats/figures/cross_check.h"

#include "collectors/stats/figures/cpu_time_split.h"
#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

struct CheckedSet {
  Figures compare(const Figures& files, const Figures& bpf) {
    return check.compare([&] { return files; }, [&] { return bpf; }, now);
  }
  void earn_trust(const Figures& files, const Figures& bpf) {
    for (int i = 0; i < CrossCheck::kFirstChecks; ++i) {
      REQUIRE_FALSE(accepts(bpf));
      compare(files, bpf);
    }
  }
  bool accepts(Figures bpf) const { return check.accepts(bpf, now); }

  CrossCheck check;
  Clock::time_point now = Clock::now();
};

}  // namespace

TEST_CASE_METHOD(CheckedSet, "BPF is trusted for a minute after it has agreed with the files") {
  earn_trust({5, 7}, {5, 7});
  CHECK(accepts({9, 9}));
  now += std::chrono::seconds(61);
  CHECK_FALSE(accepts({9, 9}));
  compare({9, 9}, {9, 9});
  CHECK(accepts({9, 9}));
}

TEST_CASE_METHOD(CheckedSet,
                 "a figure is compared when it first appears, and when it first rises") {
  earn_trust({5, 0}, {5, 0});
  CHECK(accepts({6, 0}));
  CHECK_FALSE(accepts({6, 1}));
  CHECK_FALSE(accepts({6, 0, 0}));
}

TEST_CASE_METHOD(CheckedSet, "a figure that this kernel's files lack is not served") {
  earn_trust({5}, {5, 7});
  Figures bpf{6, 8};
  CHECK(check.accepts(bpf, now));
  CHECK(bpf == Figures{6});
}

TEST_CASE_METHOD(CheckedSet, "a mismatch gives the files' figures, and ends the trust") {
  earn_trust({5, 7}, {5, 7});
  const Figures wrong = GENERATE(Figures{5, 7 * 4096}, Figures{5, 0}, Figures{5});
  CHECK(compare({5, 7}, wrong) == Figures{5, 7});
  CHECK(check.mismatch().value().figure == 1);
  CHECK_FALSE(accepts({5, 7}));
}

TEST_CASE_METHOD(CheckedSet, "a gauge that leaps between two reads is no mismatch") {
  uint64_t reads = 0;
  check.compare([] { return Figures{5}; }, [&] { return Figures{++reads < 4 ? 9 : 5}; }, now);
  CHECK(reads == 4);
  CHECK_FALSE(check.mismatch());
}

TEST_CASE_METHOD(CheckedSet, "a cgroup whose files have gone proves nothing") {
  for (int i = 0; i < 20; ++i) compare({}, {5});
  CHECK_FALSE(check.mismatch());
  CHECK_FALSE(accepts({5}));
}

TEST_CASE_METHOD(CheckedSet, "a wrong split of an idle cgroup's CPU time is a mismatch") {
  constexpr uint64_t kSecond = 1'000'000'000;
  check.compare_split({2 * kSecond, 0}, {3 * kSecond, kSecond});
  CHECK_FALSE(check.mismatch());
  check.compare_split({2 * kSecond, 0}, {2 * kSecond, kSecond});
  CHECK(check.mismatch());
}

TEST_CASE("CPU time is split by the ticks, and neither part falls") {
  const auto split = [](uint64_t usage, CpuTimeSplit ticked, CpuTimeSplit shown) {
    const auto [user, system] = split_cpu_time(usage, ticked, shown);
    return std::array{user, system};
  };
  using Times = std::array<uint64_t, 2>;
  CHECK(split(100, {3, 1}, {}) == Times{75, 25});
  CHECK(split(100, {}, {}) == Times{100, 0});
  CHECK(split(100, {3, 1}, {40, 50}) == Times{50, 50});
  CHECK(split(100, {1, 3}, {80, 10}) == Times{80, 20});
  CHECK(split(100, {1, 1}, {70, 40}) == Times{70, 40});
  constexpr uint64_t kYear = uint64_t{31'536'000} * 1'000'000'000;
  CHECK(split(4 * kYear, {3 * kYear, kYear}, {}) == Times{3 * kYear, kYear});
}

}  // namespace cgmeter::test
