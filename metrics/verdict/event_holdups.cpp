// The holdups in which work fails and is not merely delayed: OOM kills and refused forks.
#include <fmt/core.h>

#include "metrics/families.h"
#include "metrics/task_families.h"
#include "metrics/verdict/holdups.h"
#include "metrics/verdict/knobs.h"
#include "metrics/verdict/sizing.h"

namespace cgmeter {
namespace {

void judge_kills(const Inquiry& inquiry) {
  const CgroupInterval& workload = inquiry.workload;
  const auto total = workload.level(kOomKills);
  const double kills = inquiry.increase_or_unseen(kOomKills, "OOM kills").value_or(0);
  if (total > kills)
    inquiry.note(fmt::format("The OOM killer struck it {} before.", say_times(*total - kills)));
  if (kills == 0) return;
  Holdup& holdup = inquiry.add(
      {Holdup::oom_kills, {}, fmt::format("The OOM killer struck it {}.", say_times(kills))});
  if (const auto limit = workload.level(kMemoryLimit); !limit) {
    holdup.remedy = "Raise the memory limit that it or a parent has, or have it use less.";
  } else if (*limit > 0) {
    holdup.evidence.push_back(fmt::format("Its memory limit is {}.", say_bytes(*limit)));
    holdup.remedy =
        fmt::format("Raise its memory limit ({}) to {} for a start, or have it use less.",
                    name_of(Knob::memory_limit, workload),
                    say_bytes(memory_limit_to_try(workload, 0).value_or(0)));
  } else {
    holdup.remedy = "It has no memory limit, so a parent or the host ran out. Give that more.";
  }
}

void judge_forks(const Inquiry& inquiry) {
  const double refused = inquiry.increase_or_unseen(kRefusedForks, "refused forks").value_or(0);
  if (refused == 0) return;
  const double limit = inquiry.workload.level(kThreadsMax).value_or(0);
  inquiry.add(
      {Holdup::process_limit,
       {},
       fmt::format("A limit on processes refused it a new process or thread {}.",
                   say_times(refused)),
       {"The count is \"max\" in its pids.events."},
       fmt::format(
           "Raise that limit ({}){}, or have it start fewer.",
           name_of(Knob::process_limit, inquiry.workload),
           limit > 0 ? fmt::format(" from {:.0f} to {:.0f} for a start", limit, 2 * limit) : "")});
}

}  // namespace

void judge_events(const Inquiry& inquiry) {
  judge_kills(inquiry);
  judge_forks(inquiry);
}

}  // namespace cgmeter
