#include "collectors/stats/context.h"
#include "collectors/stats/oom/oom_alarm.h"
#include "collectors/stats/oom/oom_ledger.h"
#include "collectors/tree/continuity.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr std::string_view kOwnEvents = "memory.events.local";  // since Linux 5.3
constexpr std::string_view kSubtreeEvents = "memory.events";
constexpr std::string_view kPopulationEvents = "cgroup.events";

constexpr std::chrono::milliseconds kSoonAfterAlarm{5};
constexpr std::chrono::milliseconds kLongAfterAlarm{200};  // the kernel logs a report, then kills

/// The first value is oom_kill of memory.events, memory.oom_control or /proc/vmstat. Before Linux
/// 4.13 that key is missing, and the other keys then show that the file is not garbled.
std::optional<std::array<Number, 4>> parse_oom_kills(std::string_view text) {
  constexpr auto kKeys =
      std::to_array<std::string_view>({"oom_kill", "oom", "under_oom", "pgfault"});
  std::array<Number, kKeys.size()> values;
  if (!parse_keyed(text, kKeys, values)) return std::nullopt;
  return values;
}

/// Counts OOM kills. Reads one cgroup's local oom_kill count when the kernel signals a change in
/// that cgroup. Reads the counts of all cgroups, which is called a round, when the host's count in
/// /proc/vmstat has risen.
class OomCollector final : public Collector {
 public:
  explicit OomCollector(StatsContext& context)
      : tree_(context.tree),
        continuity_(context.continuity),
        mounts_(context.files.mounts()),
        values_(context),
        proc_(context.proc),
        v2_(values_.is_v2(Controller::memory)),
        ledger_(context.observers),
        rounds_(context.loop.cpu_budget()),
        alarm_(context, [this] { on_alarm(); }),
        check_(context.loop, [this] { check(); }),
        soon_after_alarm_(context.loop, [this] { check(); }),
        long_after_alarm_(context.loop, [this] { check(); }) {}

  void added(const Cgroup& cgroup) override {
    watch(cgroup);
    if (cgroup.is_root()) check_.arm({});
  }

  void changed(const Cgroup& cgroup, std::string_view file) override {
    if (file.empty()) {
      watch(cgroup);
    } else if (file == "cgroup.subtree_control" && v2_) {
      for (const auto& [name, child] : cgroup.children) watch(*child);
    } else if (file == kOwnEvents || file == kPopulationEvents ||
               (file == kSubtreeEvents && !has_own_events_)) {
      read_own(cgroup);
    }
  }

  void removed(const Cgroup& cgroup) override {
    ledger_.removed(cgroup);
    check_.arm({});
  }

  void forget(const Cgroup& cgroup) override { ledger_.forget(cgroup); }

  void find_events() override { update_counts(); }
  bool has_pending_events() const override { return unsettled_; }

  void collect(const Scrape& scrape) override {
    const bool no_new_kills = update_counts();
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      // Without an inotify watch, nothing reports that the memory controller has been enabled for
      // the cgroup, so a count that is still unknown is read again.
      if (no_new_kills && (!v2_ || is_unwatched(cgroup)) && !ledger_.kills(cgroup))
        read_own(cgroup);
      samples.add(kOomKills, ledger_.kills(cgroup));
      samples.add(kOomKillsInSubtree, ledger_.kills_below(cgroup));
    }
  }

  void collect_last(const CgroupSamples& samples) override {
    const uint64_t kills = ledger_.kills(samples.cgroup).value_or(0);
    if (kills > 0 || continuity_.has_total(samples.cgroup, kOomKills))
      samples.add(kOomKills, kills);
  }
  bool holds_last_counts() const override { return true; }

 private:
  /// Runs a round if the host's count may have risen, or if an earlier read or round left work to
  /// do. Returns true if the host's count shows that there has been no kill since the last round.
  bool update_counts() {
    const Number host_kills = read_host_kills();
    const Hierarchy* memory = mounts_.of(Controller::memory);
    const bool no_new_kills = host_kills && host_kills == host_kills_ && proc_.real() &&
                              memory != nullptr && memory->real;
    if (std::exchange(read_failed_, false) || !no_new_kills || unsettled_)
      run_round(host_kills, false);
    return no_new_kills;
  }

  void watch(const Cgroup& cgroup) {
    if (!values_.has(cgroup, Controller::memory)) return;
    if (v2_) {
      tree_.subscribe(cgroup, Controller::memory, kOwnEvents);
    } else {
      alarm_.watch(cgroup);
    }
    if (cgroup.selected || owner_of(cgroup).selected)
      tree_.subscribe(cgroup, Controller::unified, kPopulationEvents);
    read_own(cgroup);
  }

  bool is_unwatched(const Cgroup& cgroup) const {
    const auto index = mounts_.index_of(Controller::memory);
    return v2_ && index && cgroup.parent != nullptr &&
           !cgroup.parent->directories.at(*index).watches_writes;
  }

  Read<uint64_t> read_kills(const Cgroup& cgroup, std::string_view file) {
    const auto values = values_.once(cgroup, Controller::memory, file, parse_oom_kills);
    const Number kills = values ? values->front() : std::nullopt;
    return kills ? Read(*kills) : values.propagate<uint64_t>();
  }

  Number read_host_kills() {
    const auto values = proc_.parsed("vmstat", parse_oom_kills);
    return values ? values->front() : std::nullopt;
  }

  void read_own(const Cgroup& cgroup) {
    Read<uint64_t> kills = read_kills(cgroup, v2_ ? kOwnEvents : "memory.oom_control");
    if (v2_ && kills) has_own_events_ = true;
    // Before Linux 5.3, memory.events did not include the descendants.
    if (v2_ && !has_own_events_ && !kills.failure()) kills = read_kills(cgroup, kSubtreeEvents);
    if (kills.failure()) {
      read_failed_ = true;
    } else if (kills || values_.has(cgroup, Controller::memory)) {
      ledger_.set_own(cgroup, kills);
    }
  }

  /// Whether this is the host's real root cgroup. If cgmeter sees only a container's cgroups, the
  /// root of those must not be given the kills of the whole host.
  bool is_host_root(const Cgroup& cgroup) const {
    const auto index = mounts_.index_of(Controller::memory);
    return cgroup.is_root() && index &&
           (!mounts_.hierarchies()[*index].real ||
            cgroup.directories.at(*index).inode == kKernelRootInode);
  }

  void on_alarm() {
    check_.arm({});
    soon_after_alarm_.arm(kSoonAfterAlarm);
    long_after_alarm_.arm(kLongAfterAlarm);
  }

  void check() {
    const Number host_kills = read_host_kills();
    if (host_kills == host_kills_ && !unsettled_) {
      ledger_.clear_removed();
    } else if (rounds_.is_exhausted()) {
      check_.arm(rounds_.pause());
    } else {
      const CpuMeter meter(&rounds_);
      tree_.catch_up();
      run_round(host_kills, true);
    }
  }

  void run_round(Number host_kills, bool tree_is_current) {
    const auto began = Clock::now();
    ledger_.begin_round();
    for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
      if (is_host_root(cgroup)) {
        ledger_.set_subtree(cgroup, host_kills);
      } else if (has_own_events_) {
        ledger_.set_subtree(cgroup, read_kills(cgroup, kSubtreeEvents));
      }
      read_own(cgroup);
    });
    const bool any_pending = ledger_.settle(tree_.root(), began, tree_is_current);
    // The kernel increments the host's count before the cgroup's, so this round may have been too
    // early to see the kill. Another round follows.
    const bool just_rose = host_kills_ && host_kills != host_kills_;
    host_kills_ = host_kills;
    unsettled_ = any_pending || just_rose;

    if (unsettled_) {
      check_.arm(OomLedger::kGracePeriod);
    } else {
      ledger_.clear_removed();
    }
  }

  CgroupTree& tree_;
  const Continuity& continuity_;
  const Mounts& mounts_;

  CgroupValues values_;
  ProcFiles& proc_;
  bool v2_;
  bool has_own_events_ = false;
  bool read_failed_ = false;  // so the next scrape reads every count
  OomLedger ledger_;
  Number host_kills_;      // as of the last round
  bool unsettled_ = true;  // another round is due
  CpuAccount rounds_;
  OomAlarm alarm_;
  Timer check_;
  Timer soon_after_alarm_;
  Timer long_after_alarm_;
};

}  // namespace

const CollectorFactory make_oom_collector = stateful<OomCollector>;

}  // namespace cgmeter
