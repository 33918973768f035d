// The benchmark's inner loops, which an interpreter would drown.
//
//   bench_probe read LIST ROUNDS   CPU seconds to open, read and close each file in LIST, a round
//   bench_probe switch DIR DIR     seconds for a switch between two processes in these cgroups
//   bench_probe crowd DIR...       the same, with a process in each that is always ready
//   bench_probe wake COUNT         starts processes that wake once a second, and prints their PIDs
#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <span>
#include <thread>

#include "base/cpu_time.h"
#include "base/files.h"
#include "base/text.h"

namespace {

double thread_cpu_seconds() {
  return std::chrono::duration<double>(cgmeter::cpu_time()).count();
}

double plain_read(const std::string& list, int rounds) {
  const auto paths =
      cgmeter::split_list(cgmeter::read_file(list, size_t{1} << 30).or_throw(), '\n');
  std::array<char, 16384> buffer{};
  const double began = thread_cpu_seconds();
  for (int round = 0; round < rounds; ++round) {
    for (const std::string& path : paths) {
      const cgmeter::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
      if (::read(file.get(), buffer.data(), buffer.size()) < 0)
        throw std::runtime_error("can't read " + path);
    }
  }
  return (thread_cpu_seconds() - began) / rounds;
}

void join_on_last_cpu(const std::string& cgroup) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(static_cast<size_t>(::sysconf(_SC_NPROCESSORS_ONLN) - 1), &cpus);
  const cgmeter::Fd procs(::open((cgroup + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
  if (::sched_setaffinity(0, sizeof cpus, &cpus) != 0 || ::write(procs.get(), "0", 1) != 1) {
    throw std::runtime_error("can't join " + cgroup);
  }
}

/// Two processes on one CPU hand a byte to and fro, so that every switch is between the cgroups.
double switch_time(const std::string& first, const std::string& second) {
  constexpr int kBatches = 21;
  constexpr int kRoundTrips = 5000;
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (::pipe2(there.data(), O_CLOEXEC) != 0 || ::pipe2(back.data(), O_CLOEXEC) != 0) {
    throw std::runtime_error("no pipes");
  }
  char byte = 0;
  if (::fork() == 0) {
    ::close(there[1]);
    join_on_last_cpu(second);
    while (::read(there[0], &byte, 1) == 1 && ::write(back[1], &byte, 1) == 1) {
    }
    std::_Exit(0);
  }
  ::close(back[1]);
  join_on_last_cpu(first);
  std::array<double, kBatches> times{};
  for (double& time : times) {
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < kRoundTrips; ++i) {
      if (::write(there[1], &byte, 1) != 1 || ::read(back[0], &byte, 1) != 1) {
        throw std::runtime_error("the partner has gone");
      }
    }
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  }
  ::close(there[1]);
  ::wait(nullptr);
  std::sort(times.begin(), times.end());
  return times[kBatches / 2] / (2 * kRoundTrips);
}

/// The processes share one CPU, and each yields it at once.
double crowded_switch_time(std::span<const std::string> cgroups) {
  std::vector<pid_t> children;
  for (const std::string& cgroup : cgroups) {
    children.push_back(::fork());
    if (children.back() < 0) throw std::runtime_error("can't fork");
    if (children.back() > 0) continue;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    join_on_last_cpu(cgroup);
    for (;;) ::sched_yield();
  }
  const auto turns = [&] {
    double sum = 0;
    for (const pid_t child : children) {
      const auto line = cgmeter::read_line(fmt::format("/proc/{}/schedstat", child)).value();
      sum += std::stod(line.substr(line.rfind(' ')));
    }
    return sum;
  };
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const double before = turns();
  const auto began = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - began;
  const double switches = turns() - before;
  for (const pid_t child : children) ::kill(child, SIGKILL);
  while (::wait(nullptr) > 0) {
  }
  return time.count() / switches;
}

/// They end with this process, which ends with its input.
void start_wakers(int count) {
  for (int i = 0; i < count; ++i) {
    const pid_t child = ::fork();
    if (child < 0) throw std::runtime_error("can't fork");
    if (child == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      for (;;) std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    fmt::print("{}\n", child);
    static_cast<void>(std::fflush(stdout));
  }
  static_cast<void>(std::getchar());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const std::string& mode = arguments.at(0);
    if (mode == "read") {
      fmt::print("{}\n", plain_read(arguments.at(1), std::stoi(arguments.at(2))));
    } else if (mode == "wake") {
      start_wakers(std::stoi(arguments.at(1)));
    } else if (mode == "crowd") {
      fmt::print("{}\n", crowded_switch_time(std::span(arguments).subspan(1)));
    } else {
      fmt::print("{}\n", switch_time(arguments.at(1), arguments.at(2)));
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench_probe: {}\n", error.what());
    return EXIT_FAILURE;
  }
}
