// Peaks between scrapes, against bursts of a known size.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <deque>
#include <thread>
#include <vector>

#include "tests/support/sched_scene.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

const std::string kPeakCores = "container_cpu_peak_cores";
const std::string kPeakMemory = "container_memory_peak_working_set_bytes";
constexpr size_t kBurstBytes = 150'000'000;

/// 200 ms of one CPU, or as long as it takes to touch the memory. It never blocks.
void burst() {
  const auto end = std::chrono::steady_clock::now() + 200ms;
  void* memory = ::mmap(nullptr, kBurstBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  Crowd::burn(std::chrono::duration_cast<std::chrono::microseconds>(
      end - std::chrono::steady_clock::now()));
  ::munmap(memory, kBurstBytes);
}

void check_burst(const Metrics& metrics, const Crowd& crowd) {
  const double cores = metrics.value(kPeakCores, {{"id", crowd.id()}});
  const double bytes = metrics.value(kPeakMemory, {{"id", crowd.id()}});
  fmt::print("measured: {}: peaks of {:.3f} CPUs and {:.1f} MB\n", crowd.id(), cores, bytes / 1e6);
  CHECK(cores == Approx(1).margin(0.1));
  CHECK(bytes / kBurstBytes == Approx(1).margin(0.1));
}

/// For a crowd that has been spinning on one CPU under a quota for `seconds`. After each throttling
/// the threads may wait behind neighbours, which is no demand. So the peak lies between the mean by
/// the kernel's own account and one CPU.
void check_demand_of_one_cpu(const Metrics& metrics, const Crowd& crowd, double seconds) {
  const Labels own{{"id", crowd.id()}};
  const double demand = metrics.value("container_cpu_peak_demand_cores", own);
  const double mean = (metrics.value("container_cpu_cfs_throttled_seconds_total", own) +
                       metrics.value("container_cpu_usage_seconds_total", own)) /
                      seconds;
  CAPTURE(crowd.id(), mean);
  CHECK(demand > 0.95 * mean);
  CHECK(demand < 1.1);
}

/// Does that in its first round, and `then` in all later ones.
Crowd::Job once(std::function<void()> first, std::function<void()> then = ::pause) {
  return [first = std::move(first), then = std::move(then), is_first = true](Crowd&) mutable {
    (std::exchange(is_first, false) ? first : then)();
  };
}

}  // namespace

TEST_CASE("a burst between scrapes shows to every reader, until the window has passed", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene({"--peaks.window=3s"});
  const Crowd sleeper(scene.cgroups, "sleeper", 1, once(burst));
  const Labels own{{"id", sleeper.id()}};
  scene.start({&sleeper});
  sleeper.await_rounds(1);
  for (int reader = 0; reader < 2; ++reader) {
    const Metrics metrics = scene.daemon.scrape();
    check_burst(metrics, sleeper);
    CHECK(metrics.value("container_memory_working_set_bytes", own) < 0.1 * kBurstBytes);
  }
  std::this_thread::sleep_for(3600ms);
  const Metrics later = scene.daemon.scrape();
  CHECK(later.value(kPeakCores, own) == 0);
  CHECK(later.value(kPeakMemory, own) < 0.1 * kBurstBytes);
}

TEST_CASE("a burst far below its workload is a peak too", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd deep(scene.cgroups, "app.service/1/2/3/4/5/6/7/8/9/10/11/12", 1, once(burst));
  // A task in another of the workload's memory cgroups hides nothing.
  const Crowd sibling(scene.cgroups, "app.service/sibling", 0);
  scene.start({&sibling, &deep});
  deep.await_rounds(1);
  CHECK(scene.daemon.scrape().value(kPeakMemory, {{"id", scene.cgroups.id("app.service")}}) /
            kBurstBytes ==
        Approx(1).margin(0.1));
}

TEST_CASE("peaks show for a task that never blocks, and add up over CPUs", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd spinner(scene.cgroups, "spinner", 1, once(burst, [] { Crowd::burn(1ms); }));
  scene.start({&spinner});
  spinner.await_rounds(100);
  check_burst(scene.daemon.scrape(), spinner);
  spinner.stop();

  const auto on_own_cpu = [](Crowd&) {
    pin_process(0, ::gettid() == ::getpid() ? 0 : 1);
    Crowd::burn(200ms);
  };
  const Crowd pair(scene.cgroups, "pair", {}, on_own_cpu, 2);
  const Crowd brief(scene.cgroups, "brief", 1, once([] { Crowd::burn(40ms); }));
  scene.start({&brief});
  brief.await_rounds(1);
  pair.start();
  pair.await_rounds(4);
  const Metrics second = scene.daemon.scrape();
  CHECK(second.value(kPeakCores, {{"id", pair.id()}}) == Approx(2).margin(0.2));
  const double brief_peak = second.value(kPeakCores, {{"id", brief.id()}});
  CHECK(brief_peak > 0.9 * brief.account().run / 0.1);
  CHECK(brief_peak < 1.1 * (brief.account().run + scene.stolen.seconds()) / 0.1);
}

TEST_CASE("the demand is what a quota would have to allow", "[sched]") {
  NEEDS_SCHED();
  const std::string demand = "container_cpu_peak_demand_cores";
  SchedScene scene;
  // Threads that share a CPU could have used only that CPU.
  const int threads = GENERATE(1, 3);
  const Crowd limited(scene.cgroups, "limited", 0, Crowd::spin, threads);
  const Crowd brief(scene.cgroups, "brief", 1, once([] { Crowd::burn(30ms); }));
  scene.cgroups.set_cpu_quota("limited", 0.2);
  scene.start({&limited, &brief});
  std::this_thread::sleep_for(700ms);
  const Metrics metrics = scene.daemon.scrape();
  fmt::print("measured: {} threads with 0.2 CPUs: a peak of {:.3f}, and a demand of {:.3f}\n",
             threads, metrics.value(kPeakCores, {{"id", limited.id()}}),
             metrics.value(demand, {{"id", limited.id()}}));
  // Two quotas can fall into one peak's 100 ms. The kernel can't throttle a CPU that the hypervisor
  // has stopped, so stolen time comes on top of them.
  CHECK(metrics.value(kPeakCores, {{"id", limited.id()}}) < 0.5 + scene.stolen.seconds() / 0.1);
  CHECK(metrics.value(demand, {{"id", limited.id()}}) == Approx(1).margin(0.1));
  CHECK(metrics.value(demand, {{"id", brief.id()}}) ==
        metrics.value(kPeakCores, {{"id", brief.id()}}));
}

TEST_CASE("threads that wait together for several periods count once in the demand", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const int period_us = GENERATE(10'000, 50'000);
  // A busy CPU is swept during a throttling, so the waits there are charged in several pieces.
  const Crowd neighbor(scene.cgroups, "neighbor", 0);
  const Crowd on_busy_cpu(scene.cgroups, "on-busy-cpu", 0, Crowd::spin, 6);
  const Crowd alone(scene.cgroups, "alone", 1, Crowd::spin, 6);
  scene.cgroups.set_cpu_weight("neighbor", 1);
  for (const char* name : {"on-busy-cpu", "alone"})
    scene.cgroups.set_cpu_quota(name, 0.2, period_us);
  const auto began = std::chrono::steady_clock::now();
  scene.start({&neighbor, &on_busy_cpu, &alone});
  std::this_thread::sleep_for(700ms);
  const Metrics metrics = scene.daemon.scrape();
  const double seconds = seconds_since(began);
  check_demand_of_one_cpu(metrics, on_busy_cpu, seconds);
  check_demand_of_one_cpu(metrics, alone, seconds);
}

TEST_CASE("many workloads that are throttled on one CPU each demand only that CPU", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  std::deque<Crowd> crowds;
  std::vector<const Crowd*> started;
  for (int i = 0; i < 20; ++i) {
    const std::string name = fmt::format("limited{}", i);
    started.push_back(&crowds.emplace_back(scene.cgroups, name, 0, Crowd::spin, 3));
    scene.cgroups.set_cpu_quota(name, 0.02);
  }
  const auto began = std::chrono::steady_clock::now();
  scene.start(started);
  std::this_thread::sleep_for(700ms);
  const Metrics metrics = scene.daemon.scrape();
  const double seconds = seconds_since(began);
  for (const Crowd& crowd : crowds) check_demand_of_one_cpu(metrics, crowd, seconds);
}

// The guests have no disk, but the kernel also counts lazily freed pages as inactive file pages.
TEST_CASE("inactive pages are left out of a peak, on either kind of LRU", "[sched][lru]") {
  NEEDS_SCHED();
  constexpr size_t kPieces = 20;
  constexpr size_t kPieceBytes = 1 << 20;
  constexpr size_t kPeakBytes = 10 << 20;
  const auto populated = [](size_t bytes) {
    return ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  };
  SchedScene scene;
  const Crowd freer(scene.cgroups, "freer", 1, once([&] {
                      for (size_t i = 0; i < kPieces; ++i)
                        ::madvise(populated(kPieceBytes), kPieceBytes, MADV_FREE);
                      void* peak = populated(kPeakBytes);
                      Crowd::burn(50ms);
                      ::munmap(peak, kPeakBytes);
                    }));
  scene.start({&freer});
  freer.await_rounds(1);
  const Metrics metrics = scene.daemon.scrape();
  const Labels own{{"id", freer.id()}};
  CHECK(metrics.value("container_memory_usage_bytes", own) >= kPieces * kPieceBytes);
  CHECK(metrics.value(kPeakMemory, own) / kPeakBytes == Approx(1).margin(0.2));
}

TEST_CASE("page cache that is read once is no peak of the working set", "[sched][disk]") {
  NEEDS_SCHED();
  SchedScene scene;
  // Reading a hole fills the page cache as well, except on tmpfs, which /tmp may be.
  const Crowd reader(scene.cgroups, "app.service/reader", 1, once([] {
                       Crowd::burn(50ms);  // a tick has to show that it runs
                       const Fd file(::open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
                       if (::ftruncate(file.get(), kBurstBytes) != 0) return;
                       std::array<char, 65536> buffer{};
                       while (::read(file.get(), buffer.data(), buffer.size()) > 0) {
                       }
                       std::ignore = ::dup(file.get());  // keeps the file, and so its cache
                     }));
  const Crowd sibling(scene.cgroups, "app.service/sibling", 0);
  scene.start({});
  if (GENERATE(false, true)) sibling.start();
  reader.start();
  reader.await_rounds(1);
  const Metrics metrics = scene.daemon.scrape();
  const Labels own{{"id", scene.cgroups.id("app.service")}};
  CHECK(metrics.value("container_memory_usage_bytes", own) > 0.9 * kBurstBytes);
  CHECK(metrics.value(kPeakMemory, own) < 0.1 * kBurstBytes);
}

}  // namespace cgmeter::test
