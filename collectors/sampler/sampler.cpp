#include "collectors/sampler/sampler.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "collectors/kernel/descriptors.h"

namespace cgmeter {
namespace {

constexpr std::chrono::milliseconds kShortestPause{20};
constexpr int kPausePerWork = 4;
/// With fewer rounds, a state that one sample saw by chance would seem to take a tenth of the time.
constexpr uint64_t kMinRounds = 12;

WorkloadRef reference_to(const Cgroup& workload) {
  return {workload.identity->workload, workload.id};
}

/// Whether `socket` is the server's end of a connection to `peer` from one of the client endpoints
/// `ends`, or is listening at `peer`. Behind NAT the server's address differs from `peer`, so only
/// an established socket can match.
bool serves(const TcpSocket& socket, const Endpoint& peer, const std::set<Endpoint>& ends,
            bool shares_namespace) {
  if (socket.state == TcpSocket::established)
    return ends.contains(socket.remote) &&
           (shares_namespace || !socket.remote.address.is_loopback());
  if (socket.state != TcpSocket::listening || socket.local.port != peer.port) return false;
  if (peer.address.is_loopback() && !shares_namespace) return false;
  return socket.local.address == peer.address ||
         (socket.local.address.is_wildcard() && peer.address.is_loopback());
}

}  // namespace

Sampler::Sampler(EventLoop& loop, WorkloadTasks& tasks, WorkloadTasks::Wanted wanted)
    : tasks_(tasks), wanted_(std::move(wanted)), timer_(loop, [this] { sample_all(); }) {
  timer_.arm({});
}

// The pause between rounds is random, so that the samples can't fall into step with a workload's
// own periodic timer.
void Sampler::sample_all() {
  const Clock::time_point began = Clock::now();
  ++rounds_;
  tasks_.expire();
  tcp_.expire();
  lock_waits_.reset();
  owners_.reset();
  sampled_cpus_.clear();
  for (const Cgroup* workload : workloads_.chosen()) {
    if (workload->selected && wanted_(*workload->identity))
      sample(*workload, targets_[workload->id]);
  }
  leave_sampled_cpus();
  const auto pause =
      std::max<Clock::duration>(kShortestPause, kPausePerWork * (Clock::now() - began));
  timer_.arm(pause * std::uniform_int_distribution(50, 150)(jitter_) / 100);
}

// A round can hold a CPU for milliseconds, as tcp_diag walks the kernel's whole hash table. A
// sampled thread that waited behind the round would get a verdict against its neighbours.
void Sampler::leave_sampled_cpus() const {
  std::vector<int> others;
  std::ranges::set_difference(affinity_.cpus(), sampled_cpus_, std::back_inserter(others));
  // This fails only if those CPUs have just gone offline or left the cpuset.
  static_cast<void>(set_thread_affinity(others.empty() ? affinity_.cpus() : others));
}

void Sampler::sample(const Cgroup& workload, Target& target) {
  const Tasks tasks = tasks_.tasks_of(workload);
  const ThreadSamples::Summary moment = target.threads.add(proc_, tasks.threads);
  sampled_cpus_.insert(moment.cpus.begin(), moment.cpus.end());
  // Reading /proc/locks briefly blocks every file lock operation on the host, so read it only if a
  // thread may be waiting for a lock.
  if (moment.lock_waiters > 0 || moment.hides_system_calls)
    sample_locks(tasks, moment.lock_waiters, target);
  const Sockets sockets = sockets_of(tasks, &target);
  if (!sockets.missing.empty()) target.missing_for_sockets = sockets.missing;
  target.table = sockets.table;
  target.connections.add(sockets.own, moment.has_reading_thread, Clock::now() - began_,
                         sockets.listening_ports);
}

// `lock_waiters` is the number of threads that were seen in a system call that waits for a file
// lock. /proc/locks gives no PID for a waiter on an OFD lock, so it may show fewer of the
// workload's waiters. If it lists a waiter without a PID, the rest go to an unknown holder.
void Sampler::sample_locks(const Tasks& tasks, int lock_waiters, Target& target) {
  if (!lock_waits_)
    lock_waits_ = proc_.parsed("locks", parse_lock_waits).value_or(std::vector<LockWait>());
  for (const auto& [waiter, holder] : *lock_waits_) {
    if (!std::ranges::binary_search(tasks.processes, waiter)) continue;
    ++target.lock_holders[workload_of_process(holder)];
    --lock_waiters;
  }
  if (lock_waiters > 0 && std::ranges::count(*lock_waits_, 0, &LockWait::waiter) > 0)
    target.lock_holders[{}] += lock_waiters;
}

WorkloadRef Sampler::workload_of_process(int pid) {
  if (!owners_) {
    owners_.emplace();
    for (const Cgroup* workload : workloads_.chosen()) {
      const WorkloadRef owner = reference_to(*workload);
      for (const int process : tasks_.tasks_of(*workload).processes)
        owners_->emplace(process, owner);
    }
  }
  const auto found = owners_->find(pid);
  return found != owners_->end() ? found->second : WorkloadRef();
}

Sampler::Sockets Sampler::sockets_of(const Tasks& tasks, Target* target) {
  Sockets sockets;
  std::map<const TcpTables::Table*, std::set<uint64_t>> inodes;
  bool lacks_descriptors = false;
  for (const int pid : tasks.processes) {
    OpenFiles open;
    open.add(proc_, pid, [] {});
    const auto limits =
        target != nullptr ? proc_.read(proc_.of_process(pid, "limits")) : std::nullopt;
    const Number limit = parse_open_files_limit(limits.value_or(""));
    // A sandbox may deliberately set RLIMIT_NOFILE to 0 or 1, below the number of descriptors that
    // it has open. Such a process has not run out of descriptors.
    if (limit > 1U && open.descriptors == limit && !std::exchange(lacks_descriptors, true)) {
      const auto name = proc_.read_short(proc_.of_process(pid, "comm"));
      target->descriptor_limit = {std::string(trim(name.value_or(""))), *limit};
      ++target->samples_at_fd_limit;
    }
    if (!open.sockets_known) sockets.missing = "CAP_SYS_PTRACE";
    if (open.sockets.empty()) continue;
    const auto table = tcp_.of_process(proc_, pid);
    if (table) {
      inodes[*table].insert(open.sockets.begin(), open.sockets.end());
    } else if (table.error().code == EPERM) {
      sockets.missing = "CAP_SYS_ADMIN";
    } else if (table.error().code != ESRCH) {
      sockets.missing = "the kernel's tcp_diag";
    }
  }
  for (const auto& [table, own] : inodes) {
    sockets.table = table;
    for (const TcpSocket& socket : table->sockets) {
      if (socket.state == TcpSocket::listening) sockets.listening_ports.insert(socket.local.port);
      if (own.contains(socket.inode)) sockets.own.push_back(socket);
    }
  }
  return sockets;
}

void Sampler::name_peers(Observations& observations) {
  std::map<std::string, std::map<Endpoint, std::set<Endpoint>>> peers_by_target;
  for (const auto& [id, target] : targets_) {
    if (auto peers = target.connections.peers(); !peers.empty())
      peers_by_target[id] = std::move(peers);
  }
  if (peers_by_target.empty()) return;
  for (const Cgroup* workload : workloads_.chosen()) {
    const WorkloadRef candidate = reference_to(*workload);
    const Sockets sockets = sockets_of(tasks_.tasks_of(*workload), nullptr);
    for (const auto& [id, peers] : peers_by_target) {
      for (const auto& [peer, ends] : peers) {
        WorkloadRef& found = observations[id].upstreams[peer.text()].workload;
        for (const TcpSocket& socket : sockets.own) {
          // With socket activation, systemd holds the listening socket too. So an established
          // connection identifies the server better than a listening socket does.
          const bool is_better = found.id.empty() || socket.state == TcpSocket::established;
          if (is_better && serves(socket, peer, ends, sockets.table == targets_.at(id).table))
            found = candidate;
        }
      }
    }
  }
}

Observations Sampler::finish(double seconds) {
  const double sampled_seconds = std::chrono::duration<double>(Clock::now() - began_).count();
  sample_all();
  timer_.cancel();
  const double weight = seconds / static_cast<double>(rounds_);
  Observations observations;
  for (const auto& [id, target] : targets_) {
    Observation& observation = observations[id];
    target.threads.report(weight, sampled_seconds, observation);
    if (rounds_ < kMinRounds) {
      observation.busiest.clear();
      observation.unseen.emplace_back("its locks, sockets and busy threads, in so few samples,");
      continue;
    }
    target.connections.report(weight, observation);
    for (const auto& [holder, samples] : target.lock_holders)
      observation.lock_holders[holder] = weight * samples;
    if (target.samples_at_fd_limit > 0) {
      observation.descriptor_limit = target.descriptor_limit;
      observation.descriptor_limit->seconds = weight * target.samples_at_fd_limit;
    }
    if (!target.missing_for_sockets.empty()) {
      observation.unseen.push_back(
          fmt::format("its upstreams and listen queues, without {},", target.missing_for_sockets));
    }
  }
  if (rounds_ >= kMinRounds) name_peers(observations);
  return observations;
}

}  // namespace cgmeter
