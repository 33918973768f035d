#include <cmath>

#include "base/text.h"
#include "collectors/bpf/culprits.h"
#include "collectors/kernel/sysfs.h"
#include "collectors/sched/collectors.h"
#include "metrics/families.h"
#include "metrics/wait_cause.h"

namespace cgmeter {
namespace {

static_assert(kWaitCauseNames.size() == WAIT_CAUSES);
static_assert(SchedSettings::kMaxNeighbors == CULPRITS);
static_assert(SchedSettings::kMaxWorkloads == 1U << WORKLOAD_INDEX_BITS);

/// The mean number of running or runnable threads, exponentially weighted with a time constant of
/// 10 s.
double load_average(sched_account& account, Clock::time_point now) {
  constexpr double kTimeConstant = 10;
  constexpr double kStepSeconds = double{LOAD_STEP_NS} / 1e9;
  const auto ns = static_cast<uint64_t>(std::chrono::nanoseconds(now.time_since_epoch()).count());
  const uint64_t step = ns / LOAD_STEP_NS;
  const auto weight_up_to = [&](double age) { return -std::expm1(-age / kTimeConstant); };
  double sum = 0;
  double age = 0;
  // One cell of the ring is left out, because it has been reset for the next step.
  for (uint64_t back = 0; back < RING_CELLS - 1; ++back) {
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

/// A workload's cpuset is read only once its threads have waited this many ns behind each other.
/// Only a verdict on those waits needs the cpuset, so most workloads are spared the read.
constexpr uint64_t kMinWaitForCpuset = 100'000'000;

constexpr CulpritKind kCpuCulprits{.named = &kCpuWaitByNeighbor,
                                   .all = &kCpuWaitByCulprit,
                                   .unit_bits = CULPRIT_UNIT_BITS,
                                   .min_total = 1'000'000,
                                   .min_recent_score = 10'000'000};

/// Every workload has a series for self, neighbor, system and idle. own_limit and parent_limit have
/// a series only once they are above 0, and unknown only while it is over 1/1000 of all the wait.
bool is_worth_a_series(WaitCause cause, const ByWaitCause<uint64_t>& waits) {
  if (cause == WaitCause::unknown) return waits.of(cause) > waits.sum() / 1000;
  return (cause != WaitCause::own_limit && cause != WaitCause::parent_limit) || waits.of(cause) > 0;
}

/// How many culprits may be named for a workload that has series for `causes` causes. A workload
/// has at most 5 + --contention.neighbors series of causes and named culprits together. So each
/// cause beyond five displaces one culprit, except that one culprit can always be named if
/// --contention.neighbors is above 0.
size_t max_named_culprits(size_t neighbors, size_t causes) {
  constexpr size_t kFreeCauses = 5;
  const size_t taken = causes - std::min(causes, kFreeCauses);
  return neighbors > taken ? neighbors - taken : std::min<size_t>(neighbors, 1);
}

class ContentionCollector final : public SchedCollector {
 public:
  explicit ContentionCollector(const SchedContext& context)
      : SchedCollector(context), culprits_(kCpuCulprits, context.host, context.ids) {
    for (size_t i = 0; i < cause_labels_.size(); ++i)
      cause_labels_.at(i) = {{"cause", kWaitCauseNames.at(i)}};
  }

  void collect(const Scrape& scrape) override {
    online_cpus_.reset();
    SchedCollector::collect(scrape);
  }

 private:
  void add(const CgroupSamples& samples, WorkloadId id, const Scrape* scrape) override {
    const bool is_scrape = samples.reading.purpose() == Reading::Purpose::scrape;
    sched_account& account = context().program.account(id);
    ByWaitCause<uint64_t> waits{};
    std::ranges::transform(account.waits, waits.begin(), read_shared<__u64>);
    size_t causes = 0;
    for (size_t i = 0; i < waits.size(); ++i) {
      const auto cause = static_cast<WaitCause>(i);
      const bool is_for_analysis = !is_scrape && waits.of(cause) > 0;
      if (!is_for_analysis && !is_worth_a_series(cause, waits)) continue;
      samples.add(kCpuWait, waits.at(i), cause_labels_.at(i));
      ++causes;
    }
    const auto add_time = [&](const Family& family, sched_time time, const LabelSet& labels = {}) {
      const uint64_t ns = read_shared(std::span(account.times)[time]);
      if (ns > 0) samples.add(family, ns, labels);
      return ns > 0;
    };
    static const LabelSet kSteal{{"cause", "steal"}};
    static const LabelSet kInterrupts{{"cause", "interrupts"}};
    add_time(kCpuLost, TIME_STOLEN, kSteal);
    add_time(kCpuLost, TIME_IN_INTERRUPTS, kInterrupts);
    if (add_time(kCpuWaitLowPriority, TIME_LOW_PRIORITY_WAIT)) ++causes;
    if (add_time(kCpuRealTime, TIME_IN_REAL_TIME)) ++causes;
    if (scrape != nullptr && waits.of(WaitCause::self) >= kMinWaitForCpuset && add_cpuset(samples))
      ++causes;
    culprits_.add(samples, id, account.culprits, waits.of(WaitCause::neighbor),
                  max_named_culprits(settings().neighbors, causes));
    samples.add(kCpuWaitCaused, read_shared(account.caused));
    if (settings().load_average && scrape != nullptr)
      samples.add(kLoadAverage,
                  std::llround(1000 * load_average(account, samples.reading.monotonic_time())));
  }

  /// Adds the number of CPUs in the workload's cpuset, unless the cpuset has every online CPU.
  /// Returns whether a sample was added. A cgroup without the cpuset controller uses its nearest
  /// ancestor's cpuset.
  bool add_cpuset(const CgroupSamples& samples) {
    const CollectorContext& host = context().host;
    const char* file = host.files.mounts().is_v2(Controller::cpuset) ? "cpuset.cpus.effective"
                                                                     : "cpuset.effective_cpus";
    const Cgroup* payload = payload_of(samples.cgroup);
    for (const Cgroup* cgroup = payload != nullptr ? payload : &samples.cgroup; !cgroup->is_root();
         cgroup = cgroup->parent) {
      const auto text = host.files.once(*cgroup, Controller::cpuset, file);
      if (!text) continue;
      if (!online_cpus_) online_cpus_ = online_cpus_or_none(host.settings.paths.sysfs).size();
      const auto cpus = parse_range_list(trim(*text));
      if (!cpus || cpus->empty() || cpus->size() >= online_cpus_) return false;
      samples.add(kCpusetSize, cpus->size());
      return true;
    }
    return false;
  }

  std::optional<size_t> online_cpus_;  // of the latest scrape
  CulpritSamples culprits_;
  ByWaitCause<LabelSet> cause_labels_;
};

}  // namespace

std::unique_ptr<Collector> make_contention_collector(const SchedContext& context) {
  return std::make_unique<ContentionCollector>(context);
}

}  // namespace cgmeter
