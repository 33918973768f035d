// Waits for I/O. Every workload that uses a disk waits for it, so the wait is a holdup only if a
// limit, a neighbour or a very slow disk has made it longer.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "metrics/families.h"
#include "metrics/io_families.h"
#include "metrics/verdict/blame.h"
#include "metrics/verdict/knobs.h"
#include "metrics/verdict/sizing.h"

namespace cgmeter {
namespace {

/// A workload's completed block I/O requests. A reading rebuilt from Prometheus has only the counts
/// from the cgroup's own I/O statistics, which may be missing. Any unknown value is 0 here.
struct Requests {
  explicit Requests(const CgroupInterval& workload)
      : are_known(workload.increase(kRequests)),
        are_timed(workload.increase(kRequestTime)),
        knows_writeback(workload.increase(kWritebackBytes)),
        count(workload.increase(kRequests).value_or(0)),
        seconds(workload.increase(kRequestTime).value_or(0)),
        read(workload.increase(kRequestBytesRead).value_or(0)),
        written(workload.increase(kRequestBytesWritten).value_or(0)),
        written_back(workload.increase(kWritebackBytes).value_or(0)) {}

  double bytes() const { return read + written; }
  bool are_mostly_writeback() const { return written_back > bytes() / 2; }
  std::string words() const {
    if (!are_known) return "Can't see its requests.";
    if (count == 0) return "None of its requests to a local disk finished.";
    if (!are_timed) return fmt::format("It made {:.0f} requests.", count);
    return fmt::format("Its {:.0f} requests took {} each.", count, say_duration(seconds / count));
  }

  bool are_known;
  bool are_timed;
  bool knows_writeback;
  double count;
  double seconds;
  double read;  // read, written and written_back are in bytes
  double written;
  double written_back;
};

struct IoLimitKind {
  std::string_view key;
  const Family* limited;
  Knob knob;
  std::string_view things;  // empty for bytes
};

constexpr auto kIoLimitKinds = std::to_array<IoLimitKind>({
    {"rbps", &kDiskBytesRead, Knob::read_bytes, ""},
    {"wbps", &kDiskBytesWritten, Knob::write_bytes, ""},
    {"riops", &kDiskReads, Knob::read_requests, "reads"},
    {"wiops", &kDiskWrites, Knob::write_requests, "writes"},
});

struct IoLimitUse {
  const CgroupInterval* owner = nullptr;
  const IoLimitKind* kind = nullptr;
  std::string_view device;
  double limit = 0;  // bytes or requests per second
  double used = 0;   // as a share of the limit
};

/// Returns the I/O limit with the highest utilization. Only considers limits on a device and a kind
/// of I/O that the workload itself used. Ancestors' limits are considered only on cgroup v2,
/// because they don't apply to descendants on v1.
IoLimitUse nearest_io_limit(const Inquiry& inquiry) {
  const Reading& reading = inquiry.workload.whole().later();
  std::vector<const CgroupInterval*> owners{&inquiry.workload};
  if (inquiry.host().io_is_v2)
    std::ranges::copy(ancestors_of(inquiry.workload), std::back_inserter(owners));
  IoLimitUse nearest;
  for (const CgroupInterval* owner : owners) {
    for (const Sample& sample : reading.samples(kIoLimit, owner->index())) {
      const LabelSet& labels = reading.labels_of(sample);
      const auto* kind = std::ranges::find(kIoLimitKinds, labels.find("limit"), &IoLimitKind::key);
      const Label device{"device", labels.find("device")};
      if (kind == kIoLimitKinds.end() ||
          inquiry.workload.increase_with(*kind->limited, device) == 0)
        continue;
      const auto limit = static_cast<double>(sample.bits);
      const double used = owner->increase_with(*kind->limited, device) / owner->seconds() / limit;
      if (used > nearest.used) nearest = {owner, kind, device.value, limit, used};
    }
  }
  return nearest;
}

/// `lost` may be insignificant, as for a workload whose threads don't sleep on their requests. The
/// holdup then has no share.
Holdup io_limit_holdup(const Inquiry& inquiry, const IoLimitUse& use, const LostTime& lost) {
  const bool is_own = use.owner == &inquiry.workload;
  const std::string limit =
      is_own ? "Its own I/O limit"
             : "The I/O limit of " + name_of_ancestor(*use.owner, inquiry.workload);
  const auto say_amount = [&](double amount) {
    return use.kind->things.empty() ? say_bytes(amount)
                                    : fmt::format("{:.0f} {}", amount, use.kind->things);
  };
  const auto share = lost.is_significant ? lost.share : std::nullopt;
  return {Holdup::io_limit,
          share,
          fmt::format("{} held it back{}.", limit, lost.is_significant ? " " + lost.words() : ""),
          {fmt::format("The limit is {} a second on {}, and {} of that was used.",
                       say_amount(use.limit), use.device, say_part(use.used))},
          fmt::format("Raise that limit ({}) to {} a second for a start, or remove it.",
                      name_of(use.kind->knob, *use.owner),
                      say_amount(io_limit_to_try(use.limit, share)))};
}

/// Takes an equal share of the disk to be fair, because most hosts have no I/O weights in effect.
std::string advise_on_disk(const Inquiry& inquiry, const Blame& blame) {
  const Contributor* majority = blame.majority_culprit();
  const CgroupInterval* culprit = majority != nullptr ? blame.cgroup_of(*majority) : nullptr;
  constexpr std::string_view kOwnDisk = "Give it a disk of its own, or a faster one.";
  if (culprit == nullptr) return std::string(kOwnDisk);
  const Requests ours(inquiry.workload);
  const Requests theirs(*culprit);
  if (!ours.are_known || !theirs.are_known ||
      (!theirs.knows_writeback && !inquiry.host().io_is_v2)) {
    return fmt::format(
        "Give it or {} a disk of its own. Can't see whether an I/O limit would help.",
        blame.name_of(*majority));
  }
  const bool has_more_bytes = theirs.bytes() > kFairMargin * ours.bytes();
  if (!has_more_bytes && theirs.count <= kFairMargin * ours.count)
    return fmt::format("{} No neighbour used more of the disk than it did.", kOwnDisk);
  if (theirs.are_mostly_writeback() && !inquiry.host().io_is_v2) {
    return fmt::format(
        "Have {} write to another disk, or more slowly. An I/O limit won't help: on cgroup v1 it "
        "doesn't apply to writes through the page cache.",
        blame.name_of(*majority));
  }
  return fmt::format(
      "Limit the I/O of {} ({}), or give either a disk of its own.", blame.name_of(*majority),
      name_of(theirs.read > theirs.written ? Knob::read_bytes : Knob::write_bytes, *culprit));
}

std::string describe_disk_use(const CgroupInterval* culprit) {
  if (culprit == nullptr) return "";
  const Requests requests(*culprit);
  if (requests.bytes() == 0) return "";
  const bool reads = requests.read > requests.written;
  return fmt::format(", and {} {} a second{}", reads ? "read" : "wrote",
                     say_bytes((reads ? requests.read : requests.written) / culprit->seconds()),
                     requests.are_mostly_writeback() ? " through the page cache" : "");
}

void add_disk_culprits(const Inquiry& inquiry, const Blame& blame, double loss, Holdup& holdup) {
  blame.add_to(holdup, loss, [&](const Contributor& culprit) {
    return fmt::format("caused {:.2f} s of that{}", culprit.amount,
                       describe_disk_use(blame.cgroup_of(culprit)));
  });
  holdup.remedy = advise_on_disk(inquiry, blame);
}

Holdup disk_neighbors_holdup(const Inquiry& inquiry, const LostTime& lost, double by_others) {
  const Blame blame(inquiry, kIoWaitByCulprit, by_others);
  Holdup holdup{
      Holdup::io,
      lost.share,
      fmt::format("It waited for I/O {}{}.", lost.words(), blame.headline(lost.seconds, "behind")),
      {Requests(inquiry.workload).words(),
       fmt::format("Its threads waited {:.2f} s, and others' requests caused {:.2f} s.",
                   lost.seconds, by_others)}};
  add_disk_culprits(inquiry, blame, lost.seconds, holdup);
  return holdup;
}

// Finds requests that other workloads delayed while no thread slept on them, as with io_uring or
// AIO. No thread sleeps on writeback either, but a workload that mostly does writeback is skipped:
// delayed writeback costs nothing until the dirty pages reach their limit.
void judge_asynchronous_io(const Inquiry& inquiry) {
  const Requests requests(inquiry.workload);
  const double delay = inquiry.workload.increase(kRequestDelay).value_or(0);
  if (requests.are_mostly_writeback() || delay < requests.seconds / 3 ||
      delay < kMinShare * inquiry.workload.seconds())
    return;
  const Blame blame(inquiry, kRequestDelayByCulprit, delay);
  Holdup& holdup = inquiry.add(
      {Holdup::io,
       std::min(delay / requests.seconds, 1.0),
       fmt::format("Its disk requests spent {} of their time behind other workloads'{}.",
                   say_part(delay / requests.seconds), blame.headline(delay, "behind")),
       {requests.words(),
        fmt::format("Others' requests delayed them by {:.2f} s in all.", delay)}});
  add_disk_culprits(inquiry, blame, delay, holdup);
}

/// Judges a wait for I/O that neither a limit nor a neighbour explains. The wait is a holdup only
/// if it is longer than an old spinning disk would have needed for the same requests.
void judge_undisturbed_io(const Inquiry& inquiry, const LostTime& lost, double blocked_on_io) {
  constexpr double kSecondsForRequest = 0.02;
  const Requests requests(inquiry.workload);
  const double usual =
      requests.count * kSecondsForRequest + requests.bytes() / kSlowDiskBytesPerSecond;
  const std::string waited = fmt::format("It waited for I/O {}.", lost.words());
  if (!requests.are_known) {
    inquiry.note(waited + " No neighbour delayed it much.");
    inquiry.verdict.unseen.emplace_back("whether its disk is slower than usual");
    return;
  }
  if (std::min(blocked_on_io, inquiry.workload.seconds()) <= usual) {
    inquiry.note(fmt::format("{} {} No neighbour delayed them much.", waited, requests.words()));
    return;
  }
  inquiry.add({Holdup::io,
               lost.share,
               waited,
               {requests.words(), "No neighbour was seen to cause that."},
               "Check the disk or the network filesystem that it uses, which is slow or hung. A "
               "cloud volume may have reached its cap."});
}

/// The holdup when only PSI is available. PSI doesn't show who caused a wait, so the holdup lists
/// suspects and no culprits.
Holdup io_pressure_holdup(const Inquiry& inquiry, const LostTime& lost) {
  const CgroupInterval& workload = inquiry.workload;
  Holdup holdup{Holdup::io, lost.share, fmt::format("It waited for I/O {}.", lost.words())};
  Suspects::Disks disks;
  for (const auto& [disk, bytes] : bytes_by_disk(workload)) disks.insert(disk);
  const auto read = workload.traffic(kDiskBytesRead);
  const auto written = workload.traffic(kDiskBytesWritten);
  if (!disks.empty() && read && written) {
    holdup.evidence.push_back(fmt::format("It read {} and wrote {} on {}.", say_bytes(*read),
                                          say_bytes(*written),
                                          join({disks.begin(), disks.end()}, ", ")));
  }
  add_suspects(inquiry, inquiry.suspects.using_disks(workload, disks),
               disks.empty() ? "used the disks most" : "used the same disks most", holdup);
  holdup.evidence.emplace_back(
      "Can't see whether that wait is longer than usual, or who caused it.");
  holdup.remedy = "Have it read, write or sync less, or give it a faster disk or one of its own.";
  return holdup;
}

}  // namespace

// PSI's I/O pressure is capped at the sampled time in uninterruptible sleep, if there are samples.
// A thread that waits on an idle io_uring also counts as I/O pressure, but sleeps interruptibly.
std::optional<LostTime> io_wait_of(const Inquiry& inquiry) {
  if (const auto blocked = inquiry.workload.blocked())
    return inquiry.work.of_threads(blocked->of(BlockedCause::io) +
                                   blocked->of(BlockedCause::dirty_pages));
  const auto pressure = inquiry.workload.increase(kIoPressure);
  if (!pressure) return std::nullopt;
  return inquiry.work.of_wall_time(inquiry.observation != nullptr
                                       ? std::min(*pressure, inquiry.observation->uninterruptible)
                                       : *pressure);
}

void judge_disks(const Inquiry& inquiry) {
  const CgroupInterval& workload = inquiry.workload;
  const auto blocked = workload.blocked();
  if (!blocked) inquiry.increase_or_unseen(kIoPressure, "how long it waits for I/O");
  const LostTime lost = io_wait_of(inquiry).value_or(LostTime());
  const double by_others = std::min(workload.increase(kIoWaitByOthers).value_or(0), lost.seconds);

  // Throttling delays a request before the measurement of its latency starts. So if the threads
  // waited much longer than the requests took, bursts hit the limit, even though the average rate
  // stays below it.
  const IoLimitUse limit = nearest_io_limit(inquiry);
  const bool is_held_in_bursts = Requests(workload).are_timed && lost.is_significant &&
                                 limit.used >= kMinShare &&
                                 std::max(Requests(workload).seconds, by_others) < lost.seconds / 4;
  if (limit.used >= 0.8 || is_held_in_bursts) {
    inquiry.add(io_limit_holdup(inquiry, limit, lost));
  } else if (!lost.is_significant) {
    judge_asynchronous_io(inquiry);
  } else if (!blocked) {
    inquiry.add(io_pressure_holdup(inquiry, lost));
  } else if (inquiry.work.of_threads(by_others).is_significant && by_others >= lost.seconds / 5) {
    inquiry.add(disk_neighbors_holdup(inquiry, lost, by_others));
  } else {
    judge_undisturbed_io(inquiry, lost, blocked->of(BlockedCause::io));
  }
}

}  // namespace cgmeter
