#include <cmath>
#include <numeric>

#include "collectors/sched/collectors.h"
#include "collectors/sched/culprits.h"
#include "metrics/families.h"
#include "metrics/wait_cause.h"

namespace cgmeter {
namespace {

static_assert(kWaitCauseNames.size() == WAIT_CAUSES);
static_assert(SchedSettings::kMaxNeighbors == CULPRITS);
static_assert(SchedSettings::kMaxWorkloads == 1U << TICKET_INDEX_BITS);

constexpr Family kCpuWaitCaused{
    .name = "container_cpu_wait_caused_seconds_total",
    .type = Family::counter,
    .unit = Family::nanoseconds,
    .help = "Time that other workloads' threads waited while this one had their CPU.",
    .since_daemon = true};

/// The mean number of threads, with a weight that falls by e every 10 s.
double load_average(sched_account& account, Clock::time_point now) {
  constexpr double kTimeConstant = 10;
  constexpr double kStepSeconds = double{LOAD_STEP_NS} / 1e9;
  const auto ns = static_cast<uint64_t>(std::chrono::nanoseconds(now.time_since_epoch()).count());
  const uint64_t step = ns / LOAD_STEP_NS;
  const auto weight_up_to = [&](double age) { return -std::expm1(-age / kTimeConstant); };
  double sum = 0;
  double age = 0;
  for (uint64_t back = 0; back < RING_CELLS - 1; ++back) {  // one cell is the next step's
    const double length =
        back > 0 ? kStepSeconds : static_cast<double>(ns % LOAD_STEP_NS + 1) / 1e9;
    const uint64_t cell = read_shared(std::span(account.loads)[(step - back) % RING_CELLS]);
    if (cell >> LOAD_VALUE_BITS == step - back) {
      const auto seconds = static_cast<double>(cell % (uint64_t{1} << LOAD_VALUE_BITS)) / 1e6;
      sum += seconds / length * (weight_up_to(age + length) - weight_up_to(age));
    }
    age += length;
  }
  return sum / weight_up_to(age);
}

class ContentionCollector final : public AccountCollector {
 public:
  ContentionCollector(const SchedSettings& settings, WorkloadAccounts& accounts)
      : AccountCollector(settings, accounts) {
    for (size_t i = 0; i < cause_labels_.size(); ++i)
      cause_labels_.at(i) = {{"cause", kWaitCauseNames.at(i)}};
  }

  void collect(const Scrape& scrape) override {
    AccountCollector::collect(scrape);
    previous_reading_ = scrape.reading.monotonic_time();
  }
  void forget(const Cgroup& cgroup) override { victims_.erase(&cgroup); }

 private:
  struct Victim {
    Ticket ticket = 0;
    Clock::time_point read_at;
    Culprits culprits;
    bool shows_unknown = false;
  };

  void add(const CgroupSamples& samples, Ticket ticket) override {
    const Clock::time_point now = samples.reading.monotonic_time();
    Victim& victim = victims_[&samples.cgroup];
    if (victim.ticket != ticket) victim = {ticket, previous_reading_};
    sched_account& account = accounts().program().account(ticket);
    const std::vector<Culprits::Blame> blames = take_blames(account);  // before their total
    ByWaitCause<uint64_t> waits{};
    std::ranges::transform(account.waits, waits.begin(), read_shared);

    // The rarer causes have a series only once they occur. A second one takes a culprit's place,
    // so that no workload has more series than with one.
    const uint64_t whole = std::reduce(waits.begin(), waits.end());
    victim.shows_unknown |= waits.of(WaitCause::unknown) > whole / 1000;
    ByWaitCause<bool> is_shown{};
    is_shown.fill(true);
    is_shown.of(WaitCause::own_limit) = waits.of(WaitCause::own_limit) > 0;
    is_shown.of(WaitCause::parent_limit) = waits.of(WaitCause::parent_limit) > 0;
    is_shown.of(WaitCause::unknown) = victim.shows_unknown;
    size_t places = settings().neighbors;
    for (auto hidden = std::ranges::count(is_shown, false); hidden < 2 && places > 1; ++hidden)
      --places;

    for (size_t i = 0; i < waits.size(); ++i) {
      if (is_shown.at(i)) samples.add(kCpuWait, waits.at(i), cause_labels_.at(i));
    }
    victim.culprits.update(blames, waits.of(WaitCause::neighbor),
                           now - std::exchange(victim.read_at, now), places);
    for (const auto& [labels, ns] : victim.culprits.named())
      samples.add(kCpuWaitByNeighbor, ns, labels);
    samples.add(kCpuWaitByNeighbor, victim.culprits.other_ns(), other_labels_);
    samples.add(kCpuWaitCaused, read_shared(account.caused));
    if (settings().load_average && !samples.cgroup.removed)
      samples.add(kLoadAverage, std::llround(1000 * load_average(account, now)));
  }

  std::vector<Culprits::Blame> take_blames(sched_account& account) const {
    std::vector<Culprits::Blame> blames;
    if (settings().neighbors == 0) return blames;
    for (size_t i = 0; i < CULPRITS; ++i) {
      if (read_shared(std::span(account.culprits)[i]) == 0) continue;
      const uint64_t entry = std::atomic_ref(std::span(account.culprits)[i]).exchange(0);
      std::atomic_ref(std::span(account.head_starts)[i]).store(0);
      const Identity* culprit = accounts().holder_of(entry % (1U << TICKET_BITS));
      if (culprit == nullptr) continue;
      blames.push_back({{{"neighbor", culprit->workload}, {"neighbor_id", culprit->id}},
                        entry >> TICKET_BITS << CULPRIT_UNIT_BITS});
    }
    return blames;
  }

  ByWaitCause<LabelSet> cause_labels_;
  LabelSet other_labels_{{"neighbor", "other"}};
  std::unordered_map<const Cgroup*, Victim> victims_;
  Clock::time_point previous_reading_ = Clock::now();
};

}  // namespace

std::unique_ptr<Collector> make_contention_collector(const SchedSettings& settings,
                                                     WorkloadAccounts& accounts) {
  return std::make_unique<ContentionCollector>(settings, accounts);
}

}  // namespace cgmeter
