#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "collectors/perf/host/kernel.h"
#include "collectors/perf/names/encoding.h"
#include "metrics/count.h"

namespace cgmeter {

/// Events that the kernel schedules together on one PMU, and that one read returns.
struct CounterGroup {
  struct Member {
    std::string event;  ///< the `event` label
    Encoding encoding;
    /// It opens only behind this group's leader, as topdown-* do behind slots.
    bool needs_leader = false;

    bool operator==(const Member&) const = default;
  };

  std::string pmu;
  PmuKind kind = PmuKind::software;  ///< of the PMU; a core group may have software members
  std::vector<Member> members;       ///< the leader first
  bool pinned = false;         ///< always on the counters, or else stopped. Not for software groups
  bool exclusive = false;      ///< runs only while the PMU has no other group. Likewise
  bool silent_leader = false;  ///< another group counts that event; here it only leads

  bool operator==(const CounterGroup&) const = default;
  /// That an OpenGroup of it takes.
  size_t descriptors() const { return members.size() + (pinned ? 1 : 0); }
  /// "{a,b}" or "a", for messages.
  std::string title() const;
};

/// Dummy events, which need no counter and count nothing, but keep their time enabled.
CounterGroup dummy_group(size_t size);

/// A CounterGroup that is counting on one CPU.
class OpenGroup {
 public:
  enum class Start {
    together,     ///< all members at one instant
    immediately,  ///< each as it opens; otherwise Arm omits the leader from its fit check
  };

  /// `cgroup_fd` is -1 to count everything on the CPU.
  static Result<OpenGroup> open(PerfKernel& kernel, const CounterGroup& group, int cgroup_fd,
                                int cpu, Start start = Start::together);

  /// Stores each member's increase since the last successful read. Returns 0 or an errno. An error
  /// loses no counts, because the next read includes them. A pinned group that has lost its
  /// counters is restarted, and the time that it missed is given as enabled but not running.
  [[nodiscard]] int read(std::span<Count> differences);

  /// The others go on counting, and move up. Only a software group can do without its leader.
  void close(size_t member) { members_.erase(members_.begin() + static_cast<ptrdiff_t>(member)); }

  size_t size() const { return members_.size(); }
  int fd(size_t member) const { return members_[member].fd.get(); }
  /// Whether its CPU has been offline. The kernel then splits groups and never restarts them.
  bool broken_up() const { return broken_up_; }

 private:
  struct Member {
    Fd fd;
    Count last;
    bool opened_as_leader = false;
  };

  explicit OpenGroup(PerfKernel& kernel) : kernel_(&kernel) {}
  /// Reads the group led by the member `leader` into `counts`. Returns how many, or -errno.
  int read_led_by(size_t leader, std::span<Count> counts);
  int read_members(std::span<Count> differences);
  int read_pinned(std::span<Count> differences);
  void fill_in_stopped_times(std::span<Count> differences);

  PerfKernel* kernel_;
  std::vector<Member> members_;
  /// Only for a pinned group. One that finds no counters is stopped, and its enabled time with it.
  /// This is a dummy event beside it, whose time goes on.
  std::unique_ptr<OpenGroup> clock_;
  Clock::time_point last_read_ = Clock::now();
  bool broken_up_ = false;
};

}  // namespace cgmeter
