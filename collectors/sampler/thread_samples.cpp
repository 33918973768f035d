#include "collectors/sampler/thread_samples.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "collectors/kernel/thread_parse.h"

namespace cgmeter {
namespace {

constexpr uint64_t kMinLowPriorityNice = 10;

struct SleepingCall {
  uint64_t number;
  Sleep sleep;
  bool is_reading = false;  // whether a client would use this call to wait for one reply
};

constexpr auto kSleepingCalls = std::to_array<SleepingCall>({
    {SYS_futex, Sleep::futex},           {SYS_epoll_pwait, Sleep::events},
    {SYS_epoll_pwait2, Sleep::events},   {SYS_io_uring_enter, Sleep::events},
    {SYS_io_getevents, Sleep::events},   {SYS_ppoll, Sleep::events, true},
    {SYS_pselect6, Sleep::events, true}, {SYS_read, Sleep::input, true},
    {SYS_readv, Sleep::input, true},     {SYS_recvfrom, Sleep::input, true},
    {SYS_recvmsg, Sleep::input, true},   {SYS_connect, Sleep::input, true},
    {SYS_accept, Sleep::input},          {SYS_accept4, Sleep::input},
    {SYS_nanosleep, Sleep::timer},       {SYS_clock_nanosleep, Sleep::timer},
    {SYS_wait4, Sleep::child},           {SYS_waitid, Sleep::child},
#ifdef SYS_poll  // arm64 has only the newer calls
    {SYS_epoll_wait, Sleep::events},     {SYS_poll, Sleep::events, true},
    {SYS_select, Sleep::events, true},
#endif
});

bool waits_for_file_lock(const SystemCall& call) {
  return call.number == SYS_flock ||
         (call.number == SYS_fcntl &&
          (call.second_argument == F_SETLKW || call.second_argument == F_OFD_SETLKW));
}

std::string file_of_descriptor(ProcFiles& proc, int tid, uint64_t descriptor) {
  std::array<char, PATH_MAX> path{};
  const char* link = proc.of_thread(tid, fmt::format("fd/{}", descriptor));
  return ::readlinkat(proc.root(), link, path.data(), path.size() - 1) > 0 ? path.data() : "";
}

}  // namespace

Sleep ThreadSamples::find_sleep(ProcFiles& proc, int tid, Summary& moment) {
  const auto text = proc.read_short(proc.of_thread(tid, "syscall"));
  const auto call = text ? parse_system_call(*text) : std::nullopt;
  if (!call) {
    moment.hides_system_calls = true;
    return Sleep::unknown;
  }
  if (waits_for_file_lock(*call)) {
    ++moment.lock_waiters;
    locked_file_ = file_of_descriptor(proc, tid, call->first_argument);
    return Sleep::file_lock;
  }
  const auto* known = std::ranges::find(kSleepingCalls, call->number, &SleepingCall::number);
  if (known == kSleepingCalls.end()) return Sleep::other;
  moment.has_reading_thread |= known->is_reading;
  return known->sleep;
}

ThreadSamples::Summary ThreadSamples::add(ProcFiles& proc, std::span<const int> threads) {
  Summary moment;
  std::unordered_map<int, Thread> earlier = std::exchange(threads_, {});
  for (const int tid : threads) {
    const auto text = proc.read_short(proc.of_thread(tid, "stat"));
    auto stat = text ? parse_thread_stat(*text) : std::nullopt;
    if (!stat || stat->state == 'Z' || stat->state == 'X') continue;
    ++seen_;
    if (stat->processor) moment.cpus.insert(static_cast<int>(*stat->processor));
    const auto before = earlier.find(tid);
    const uint64_t first = before != earlier.end() ? before->second.first_ticks : stat->cpu_ticks;
    threads_[tid] = {std::move(stat->name), std::min(first, stat->cpu_ticks), stat->cpu_ticks,
                     stat->nice >= kMinLowPriorityNice};
    if (stat->state == 'S' || stat->state == 'I') ++sleeps_[find_sleep(proc, tid, moment)];
    ++states_[stat->state];
    if (stat->state != 'D') continue;
    const auto place = proc.read_short(proc.of_thread(tid, "wchan"));
    // The compiler adds suffixes such as ".isra.0".
    if (place && *place != "0") ++wchans_[std::string(split_once(trim(*place), '.').first)];
  }
  return moment;
}

void ThreadSamples::report(double weight, double sampled_seconds, Observation& observation) const {
  const auto seconds_of = [&](uint64_t samples) { return weight * static_cast<double>(samples); };
  observation.thread_seconds = seconds_of(seen_);
  for (const auto& [state, samples] : states_) {
    if (state == 'R') observation.runnable = seconds_of(samples);
    if (state == 'D') observation.uninterruptible = seconds_of(samples);
    if (state == 'T' || state == 't') observation.stopped_by_signal += seconds_of(samples);
  }
  observation.locked_file = locked_file_;
  for (const auto& [sleep, samples] : sleeps_) observation.sleeps[sleep] = seconds_of(samples);
  for (const auto& [place, samples] : wchans_)
    observation.seconds_by_wchan[place] = seconds_of(samples);
  const double ticks = sampled_seconds * static_cast<double>(::sysconf(_SC_CLK_TCK));
  auto& busiest = observation.busiest;
  for (const auto& [tid, thread] : threads_) {
    busiest.push_back({thread.name, tid,
                       static_cast<double>(thread.last_ticks - thread.first_ticks) / ticks,
                       thread.is_low_priority});
  }
  std::ranges::sort(busiest, std::greater(), &Observation::BusyThread::cpus);
  busiest.resize(std::min<size_t>(busiest.size(), 2));
  const auto hidden = sleeps_.find(Sleep::unknown);
  // A few reads fail just because the thread has exited.
  if (hidden != sleeps_.end() && hidden->second > seen_ / 10)
    observation.unseen.emplace_back("what its threads sleep on, without CAP_SYS_PTRACE,");
}

}  // namespace cgmeter
