#pragma once

#include "tests/support/http_client.h"
#include "tests/support/metrics.h"
#include "tests/support/process.h"

namespace cgmeter::test {

/// $CGMETER, or else the binary that was built beside the tests, with these arguments.
Command cgmeter_command(const Command& arguments);

/// These are defaults, which a Daemon in the guest of tests/vm/run has only if they are given.
inline const Command kFollowScheduler{"--collector.contention", "--collector.peaks"};

/// The real daemon, ready, on a loopback port of its own unless the flags name an address.
class Daemon {
 public:
  explicit Daemon(Command flags, const std::function<void()>& before_exec = {});
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  /// Checks that it exits cleanly on SIGTERM, which a sanitizer's report would prevent.
  ~Daemon();

  int port() const { return port_; }
  pid_t pid() const { return process_.pid(); }
  std::string log() const { return process_.output(); }
  HttpReply get(const std::string& path, const std::string& headers = "") const;

  /// Also checks that no perf counter is lower than in the previous scrape.
  Metrics scrape();

  /// Sends SIGHUP, and waits until the daemon has said how it went.
  void reload();
  /// Counted from outside, without a scrape.
  size_t descriptors(const std::string& kind = "") const;
  size_t perf_descriptors() const { return descriptors("[perf_event]"); }

 private:
  Process process_;
  int port_ = 0;
  std::optional<Metrics> previous_;
};

/// Why the backend can't work here, or empty.
std::string backend_obstacle(const std::string& backend);
/// Whether the BPF backend must count hardware events or must refuse them, where $CGMETER_BPF_LOADS
/// says so with 1 or 0. tests/vm/run sets it for each of its kernels.
std::optional<bool> bpf_is_known_to_load();

/// Whether a cgroup's counts can be bounded from above. Some kernels run no BPF program at certain
/// switches, and what the outgoing task counted then goes to the next cgroup. That only ever adds.
/// The guest of tests/vm/run has no such kernel, and says so in $CGMETER_BPF_SEES_EVERY_SWITCH.
bool counts_nothing_foreign(const std::string& backend);

/// For before_exec: leaves root only these capabilities.
void limit_capabilities(std::initializer_list<int> kept);

}  // namespace cgmeter::test

/// Starts a test that runs once for each backend, as root, with its flag in `backend_flag`.
#define FOR_EACH_BACKEND()                                                 \
  NEEDS(::cgmeter::test::is_root(), "root");                               \
  const std::string backend = GENERATE("cgroup", "bpf");                   \
  const std::string backend_flag = "--perf.backend=" + backend;            \
  const std::string obstacle = ::cgmeter::test::backend_obstacle(backend); \
  CAPTURE(backend);                                                        \
  SKIP_UNLESS(obstacle.empty(), obstacle)

/// Starts a test of the BPF backend alone.
#define NEEDS_BPF()                                             \
  NEEDS(::cgmeter::test::is_root(), "root");                    \
  SKIP_UNLESS(::cgmeter::test::backend_obstacle("bpf").empty(), \
              ::cgmeter::test::backend_obstacle("bpf"))
