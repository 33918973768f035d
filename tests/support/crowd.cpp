#include "tests/support/crowd.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <latch>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/affinity.h"
#include "tests/support/process.h"

namespace cgmeter::test {
namespace {

// The bits of Shared::fork_flags. They share one word, so that a crowd that is told not to fork
// never sets kHasChild, even briefly: a SIGSTOP could leave the bit set.
constexpr unsigned kMustNotFork = 1;
constexpr unsigned kHasChild = 2;

std::vector<std::string> thread_directories(pid_t pid) {
  const std::string tasks = "/proc/" + std::to_string(pid) + "/task/";
  std::vector<std::string> directories = list_directory(tasks).or_throw();
  for (std::string& name : directories) name.insert(0, tasks);
  return directories;
}

void add_schedstat(pid_t pid, Crowd::Account& account) {
  for (const std::string& thread : thread_directories(pid)) {
    const auto fields = split_list(read_line(thread + "/schedstat").value(), ' ');
    account.run += std::stod(fields.at(0)) / 1e9;
    account.wait += std::stod(fields.at(1)) / 1e9;
    account.turns += std::stod(fields.at(2));
  }
}

// A thread is marked as stopped before it leaves the run queue. Reading `syscall` waits for that.
bool has_stopped(const std::string& thread) {
  return read_file(thread + "/stat").or_throw().find(") T ") != std::string::npos &&
         read_line(thread + "/syscall") != "running";
}

void await_stop(pid_t pid) {
  if (!eventually([&] { return std::ranges::all_of(thread_directories(pid), has_stopped); }))
    throw std::runtime_error("the crowd did not stop");
}

}  // namespace

Crowd::Crowd(const RealCgroups& cgroups, const std::string& name, std::optional<int> cpu,
             const Job& job, int threads)
    : id_(cgroups.make(name)),
      shared_(new (::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared{},
              [](Shared* shared) { ::munmap(shared, sizeof(Shared)); }),
      pid_(::fork()) {
  if (pid_ < 0) throw std::runtime_error("can't fork");
  if (pid_ == 0) serve(job, threads);
  await_stop(pid_);
  if (cpu) pin_process(pid_, *cpu);
  cgroups.move(pid_, name);
  add_schedstat(pid_, outside_);
}

Crowd::~Crowd() {
  ::kill(pid_, SIGKILL);
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

void Crowd::serve(const Job& job, int threads) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::close_range(3, ~0U, 0);
  ::kill(::getpid(), SIGSTOP);
  std::atomic<bool> are_all_there = false;  // or the first would slow the making of the rest
  const auto repeat = [&] {
    are_all_there.wait(false);
    for (;; ++shared_->rounds) job(*this);
  };
  // A thread that is still starting may sleep on a lock whose holder then waits for its turn.
  std::latch starting(threads - 1);
  for (int i = 1; i < threads; ++i) {
    std::thread([&] {
      starting.count_down();
      repeat();
    }).detach();
  }
  starting.wait();
  are_all_there = true;
  are_all_there.notify_all();
  repeat();
  std::_Exit(0);
}

void Crowd::start() const {
  shared_->fork_flags &= ~kMustNotFork;
  ::kill(pid_, SIGCONT);
}

void Crowd::stop() const {
  shared_->fork_flags |= kMustNotFork;
  if (!eventually([&] { return (shared_->fork_flags & kHasChild) == 0; }))
    throw std::runtime_error("the crowd's child did not end");
  // To each thread, as the one that the kernel would choose may be far from its turn.
  for (const std::string& thread : thread_directories(pid_))
    ::tgkill(pid_, std::stoi(thread.substr(thread.rfind('/') + 1)), SIGSTOP);
  await_stop(pid_);
}

Crowd::Account Crowd::account() const {
  Account sum = shared_->children;
  add_schedstat(pid_, sum);
  return {sum.run - outside_.run, sum.wait - outside_.wait, sum.turns - outside_.turns};
}

void Crowd::await_rounds(int rounds) const {
  if (!eventually([&] { return shared_->rounds >= rounds; }))
    throw std::runtime_error("the crowd did not get its work done");
}

void Crowd::burn(std::chrono::microseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
    for (int i = 0; i < 500; ++i) asm volatile("");
  }
}

void Crowd::in_child(const std::function<void()>& job) {
  unsigned no_flags = 0;
  if (!shared_->fork_flags.compare_exchange_strong(no_flags, kHasChild)) return;
  const pid_t child = ::fork();
  if (child == 0) {
    job();
    std::_Exit(0);
  }
  // If this thread were migrated while asleep, the kernel could add the sleep to its run_delay.
  // Pinning only after the fork leaves the child free to run on any CPU.
  const SavedAffinity affinity;
  pin_process(0, ::sched_getcpu());
  siginfo_t end{};
  ::waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOWAIT);
  add_schedstat(child, shared_->children);
  ::waitpid(child, nullptr, 0);
  shared_->fork_flags &= ~kHasChild;
}

}  // namespace cgmeter::test
