#include "tests/support/workload.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/process.h"

namespace cgmeter::test {
namespace {

Workload::Usage own_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), seconds(usage.ru_utime),
          static_cast<double>(usage.ru_minflt + usage.ru_majflt)};
}

int64_t cpu_microseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

void burn(int64_t microseconds) {
  const int64_t end = cpu_microseconds() + microseconds;
  const int steps = microseconds > 1000 ? 20'000 : 500;  // between looks at the clock
  while (cpu_microseconds() < end) {
    for (int i = 0; i < steps; ++i) asm volatile("");
  }
}

// A sanitizer's shadow memory would add faults of its own.
__attribute__((no_sanitize("address", "thread"))) void touch_pages(int64_t pages, bool keep) {
  const auto page = static_cast<size_t>(::getpagesize());
  const size_t bytes = static_cast<size_t>(pages) * page;
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ::madvise(memory, bytes, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < bytes; at += page) static_cast<volatile char*>(memory)[at] = 1;
  if (!keep) ::munmap(memory, bytes);
}

bool is_asleep(pid_t pid) {
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat").or_throw();
  return stat.find(") S ") != std::string::npos;
}

}  // namespace

Workload::Workload(const RealCgroups& cgroups, const std::string& name) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::runtime_error("socketpair failed");
  }
  socket_ = Fd(ends[0]);
  const Fd other_end(ends[1]);
  pid_ = ::fork();
  if (pid_ < 0) throw std::runtime_error("can't fork");
  if (pid_ == 0) serve_commands(other_end.get());
  touch(1);  // its own first faults happen outside the cgroup
  spin(Microseconds(1));
  cgroups.move(pid_, name);
}

Workload::~Workload() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  wait_for_death();
}

double Workload::cpu_seconds() const {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid_, &clock) != 0 || ::clock_gettime(clock, &used) != 0)
    throw std::runtime_error("the workload has gone");
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

int Workload::wait_for_death() {
  int status = 0;
  retry_interrupted([&] { return ::waitpid(pid_, &status, 0); });
  pid_ = 0;
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

void Workload::serve_commands(int socket) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Inherited perf events would keep their counters after the test has closed them.
  ::dup2(socket, STDIN_FILENO);
  ::close_range(3, ~0U, 0);
  for (Order next{}; ::recv(STDIN_FILENO, &next, sizeof next, 0) == sizeof next;) {
    const Usage before = own_usage();
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < next.repeats; ++i) {
      if (next.kind == Order::burn_cpu) burn(next.amount);
      if (next.kind != Order::burn_cpu) touch_pages(next.amount, next.kind == Order::keep_pages);
      if (next.pause > 0) ::usleep(static_cast<useconds_t>(next.pause));
      if (next.period > 0)
        std::this_thread::sleep_until(start + Microseconds((i + 1) * next.period));
    }
    const Usage after = own_usage();
    const Usage used{after.cpu_seconds - before.cpu_seconds,
                     after.user_seconds - before.user_seconds,
                     after.page_faults - before.page_faults};
    ::send(STDIN_FILENO, &used, sizeof used, MSG_NOSIGNAL);
  }
  std::_Exit(0);
}

void Workload::send(const Order& what) const {
  if (::send(socket_.get(), &what, sizeof what, MSG_NOSIGNAL) < 0) {
    throw std::runtime_error("the workload has gone");
  }
}

Workload::Usage Workload::order(const Order& what) const {
  send(what);
  Usage used;
  if (retry_interrupted([&] { return ::recv(socket_.get(), &used, sizeof used, 0); }) <= 0) {
    throw std::runtime_error("the workload has gone");
  }
  if (!eventually([&] { return is_asleep(pid_); }))
    throw std::runtime_error("the workload did not go back to sleep");
  return used;
}

}  // namespace cgmeter::test
