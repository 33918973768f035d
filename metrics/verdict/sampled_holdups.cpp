// The holdups that only sampling shows: locks, upstreams, listen queues, descriptors and a busy
// thread.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "metrics/verdict/blame.h"
#include "metrics/verdict/knobs.h"

namespace cgmeter {
namespace {

/// An upstream that replies faster than this is considered healthy.
constexpr double kSlowReplySeconds = 0.01;

/// Ignores file locks that the workload itself holds: idle workers often use such a lock only to
/// take turns.
double seconds_behind_others_locks(const CgroupInterval& workload, const Observation& observation) {
  double seconds = 0;
  for (const auto& [holder, waited] : observation.lock_holders)
    seconds += holder.id != workload.identity().id ? waited : 0;
  return seconds;
}

bool is_slow_upstream(const CgroupInterval& workload, const Observation::Upstream& upstream) {
  return upstream.reply_seconds >= kSlowReplySeconds &&
         upstream.workload.id != workload.identity().id;
}

double seconds_behind_upstreams(const CgroupInterval& workload, const Observation& observation) {
  double seconds = 0;
  for (const auto& [address, upstream] : observation.upstreams)
    seconds += is_slow_upstream(workload, upstream) ? upstream.seconds : 0;
  return std::min(seconds, observation.upstream_seconds);
}

void judge_locks(const Inquiry& inquiry, const Observation& observation) {
  const LostTime lost =
      inquiry.work.of_threads(seconds_behind_others_locks(inquiry.workload, observation));
  if (!lost.is_significant) return;
  std::vector<Contributor> holders;
  for (const auto& [holder, seconds] : observation.lock_holders) {
    if (holder.id != inquiry.workload.identity().id)
      holders.push_back({holder.name, holder.id, seconds});
  }
  const Blame blame(inquiry, std::move(holders), lost.seconds);
  Holdup& holdup = inquiry.add({Holdup::file_lock, lost.share,
                                fmt::format("It waited for a file lock {}{}.", lost.words(),
                                            blame.headline(lost.seconds, "behind"))});
  if (!observation.locked_file.empty())
    holdup.evidence.push_back(fmt::format("The file is {}.", observation.locked_file));
  blame.add_to(holdup, lost.seconds, [](const Contributor& holder) {
    return fmt::format("held the lock for {:.2f} s of that wait", holder.amount);
  });
  holdup.remedy = blame.majority_culprit() != nullptr
                      ? fmt::format("Have {} hold the lock for less time.",
                                    blame.name_of(*blame.majority_culprit()))
                      : "Find the holders with lslocks, and have them hold the lock for less time.";
}

/// A peer that is not a workload on this host is named by its address, and has an empty id.
std::vector<Contributor> slow_peers_of(const CgroupInterval& workload,
                                       const Observation& observation) {
  std::map<WorkloadRef, double> by_peer;
  for (const auto& [address, upstream] : observation.upstreams) {
    if (is_slow_upstream(workload, upstream))
      by_peer[upstream.workload.id.empty() ? WorkloadRef{address} : upstream.workload] +=
          upstream.seconds;
  }
  std::vector<Contributor> peers;
  peers.reserve(by_peer.size());
  for (const auto& [peer, seconds] : by_peer) peers.push_back({peer.name, peer.id, seconds});
  return peers;
}

void note_other_upstreams(const Inquiry& inquiry, const Observation& observation) {
  for (const auto& [address, upstream] : observation.upstreams) {
    const double share = upstream.seconds / inquiry.workload.seconds();
    if (is_slow_upstream(inquiry.workload, upstream) || share < kMinShare) continue;
    inquiry.note(
        fmt::format("It had a request open to {} for {} of the time. {}", address, say_part(share),
                    upstream.reply_seconds < kSlowReplySeconds ? "The replies were quick."
                                                               : "That is its own address."));
  }
  if (observation.silent_peers.empty()) return;
  inquiry.note(fmt::format(
      "Its clients were waiting, and an old request of its own to {} had no reply. That may be a "
      "hung upstream, or a long poll.",
      observation.silent_peers.front()));
}

void judge_upstreams(const Inquiry& inquiry, const Observation& observation) {
  note_other_upstreams(inquiry, observation);
  const LostTime lost =
      inquiry.work.of_threads(seconds_behind_upstreams(inquiry.workload, observation));
  if (!lost.is_significant) return;
  const Blame blame(inquiry, slow_peers_of(inquiry.workload, observation), lost.seconds);
  Holdup& holdup = inquiry.add({Holdup::upstream, lost.share,
                                fmt::format("It waited for replies {}{}.", lost.words(),
                                            blame.headline(lost.seconds, "from"))});
  blame.add_to(holdup, lost.seconds, [&](const Contributor& peer) {
    std::vector<std::string> replies;
    for (const auto& [address, upstream] : observation.upstreams) {
      if (peer.id.empty() ? address != peer.name : upstream.workload.id != peer.id) continue;
      replies.push_back(say_duration(upstream.reply_seconds) +
                        (peer.id.empty() ? "" : " at " + address));
    }
    return "usually replied after about " + join(replies, ", and ");
  });
  const Contributor* majority = blame.majority_culprit();
  holdup.remedy = majority == nullptr
                      ? "Find out why those peers are slow."
                      : fmt::format("Find out why {} is slow{}.", blame.name_of(*majority),
                                    majority->id.empty() ? "" : ": run cgmeter why on it");
}

void judge_listen_queues(const Inquiry& inquiry, const Observation& observation) {
  const double interval = inquiry.workload.seconds();
  for (const auto& [address, queue] : observation.listen_queues) {
    const bool overflows = queue.dropped > 0 || queue.full_seconds >= kMinShare * interval;
    if (!overflows && queue.seconds < interval / 2) continue;
    const double share = std::min(queue.seconds / interval, 1.0);
    Holdup& holdup = inquiry.add(
        {Holdup::listen_queue,
         share,
         fmt::format("Its clients waited to be accepted at {} for {} of the time.", address,
                     say_part(share)),
         {fmt::format("The queue holds {} connections, and was full for {} of the time.",
                      queue.limit, say_part(queue.full_seconds / interval))},
         "Have it accept sooner, as with more workers."});
    if (queue.dropped > 0)
      holdup.evidence.push_back(fmt::format("The kernel dropped an attempt to connect {}.",
                                            say_times(static_cast<double>(queue.dropped))));
    if (overflows) holdup.remedy += " For bursts, raise its listen backlog and net.core.somaxconn.";
  }
}

void judge_descriptors(const Inquiry& inquiry, const Observation::DescriptorLimit& full) {
  const double share = std::min(full.seconds / inquiry.workload.seconds(), 1.0);
  if (share < kMinShare) return;
  inquiry.add(
      {Holdup::descriptor_limit,
       share,
       fmt::format("It had no file descriptor left for {} of the time.", say_part(share)),
       {fmt::format("Its process {} may have {} open.", full.process, full.limit)},
       fmt::format(
           "Raise that limit ({}) to {} for a start, or find out why it doesn't close them.",
           name_of(Knob::descriptor_limit, inquiry.workload), 2 * full.limit)});
}

/// Reports a holdup if exactly one thread uses nearly a whole CPU. A workload with two such threads
/// can evidently use more than one CPU.
void judge_busy_thread(const Inquiry& inquiry, const Observation& observation) {
  constexpr double kWholeCpu = 0.85;
  const auto is_busy = [](const Observation::BusyThread& thread) {
    return thread.cpus >= kWholeCpu;
  };
  if (std::ranges::count_if(observation.busiest, is_busy) != 1) return;
  const Observation::BusyThread& thread = observation.busiest.front();
  if (thread.is_low_priority) return;
  const double cpus = std::min(thread.cpus, 1.0);
  inquiry.add(
      {Holdup::one_thread,
       cpus,
       fmt::format("Its thread {} used {}, and one thread can't use more than 1.", thread.name,
                   say_cpus(cpus)),
       {fmt::format("The thread's ID is {}.", thread.id)},
       fmt::format("More CPUs won't help. See what the thread does (perf top -t {}), and make "
                   "that cheaper or spread it over threads.",
                   thread.id)});
}

}  // namespace

double sampled_wait_seconds(const CgroupInterval& workload, const Observation& observation) {
  return seconds_behind_others_locks(workload, observation) +
         seconds_behind_upstreams(workload, observation);
}

void judge_samples(const Inquiry& inquiry, const Observation& observation) {
  judge_locks(inquiry, observation);
  judge_upstreams(inquiry, observation);
  judge_listen_queues(inquiry, observation);
  if (observation.descriptor_limit) judge_descriptors(inquiry, *observation.descriptor_limit);
  judge_busy_thread(inquiry, observation);
  std::ranges::copy(observation.unseen, std::back_inserter(inquiry.verdict.unseen));
}

}  // namespace cgmeter
