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
    /// The event opens only in a group with this leader, as topdown-* events need `slots`.
    bool needs_leader = false;

    bool operator==(const Member&) const = default;
  };

  std::string pmu;
  PmuKind kind = PmuKind::software;  ///< of the PMU; a core group may have software members
  std::vector<Member> members;       ///< the leader first
  /// As in perf_event_attr: the group is always on the counters, or else the kernel stops it. Never
  /// set for a software group.
  bool pinned = false;
  /// As in perf_event_attr: the group runs only while no other group is on the PMU. Never set for a
  /// software group.
  bool exclusive = false;
  /// The leader's count is discarded, because another group counts the same event. It is opened
  /// here only for the members that need it as their leader.
  bool silent_leader = false;

  bool operator==(const CounterGroup&) const = default;
  /// How many descriptors an OpenGroup needs at most. A pinned group has one more, for its clock.
  size_t descriptors() const { return members.size() + (pinned ? 1 : 0); }
  /// "{a,b}" or "a", for messages.
  std::string title() const;
};

/// A group of PERF_COUNT_SW_DUMMY events. They need no counter and count nothing, but their time
/// enabled advances.
CounterGroup dummy_group(size_t size);

/// A CounterGroup that is counting on one CPU.
class OpenGroup {
 public:
  enum class Start {
    together,  ///< open the leader disabled, and enable the group once it is complete
    /// Open the leader enabled. Arm's driver omits a disabled leader when it checks whether a group
    /// fits the counters.
    immediately,
  };

  /// `cgroup_fd` is -1 to count everything on the CPU.
  static Result<OpenGroup> open(PerfKernel& kernel, const CounterGroup& group, int cgroup_fd,
                                int cpu, Start start = Start::together);

  /// Stores each member's increase since the last successful read. Returns 0 or an errno. An error
  /// loses no counts, because the next read includes them. A pinned group that has lost its
  /// counters is restarted, and the time that it missed is given as enabled but not running.
  [[nodiscard]] int read(std::span<Count> differences);

  /// Closes one member. The others keep counting, and the indexes of later members fall by one.
  /// Only a software group's leader may be closed.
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
  /// Only for a pinned group: a dummy event for the same cgroup and CPU. When the kernel stops a
  /// pinned group for lack of counters, the group's time enabled stops too. The dummy's time
  /// enabled keeps advancing, and shows how long the group was not measured.
  std::unique_ptr<OpenGroup> clock_;
  Clock::time_point last_read_ = Clock::now();
  bool broken_up_ = false;
};

}  // namespace cgmeter
