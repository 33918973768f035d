// The BPF maps' memory on large machines. tests/vm has a guest with 192 real possible CPUs.
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>

#include "tests/support/bpf_usage.h"
#include "tests/support/sched_scene.h"

namespace cgmeter::test {

TEST_CASE("the empty maps take at most 16 MiB at 192 possible CPUs, and 24 at 384", "[long]") {
  NEEDS_SCHED();
  const auto [cpus, most_mib] = GENERATE(std::pair{192, 16}, std::pair{384, 24});
  const TempDir files;
  const std::string possible = files.write("possible", fmt::format("0-{}\n", cpus - 1));
  Daemon daemon({"--cgroup.include=/"}, [&] {
    if (::unshare(CLONE_NEWNS) != 0 ||
        ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount(possible.c_str(), "/sys/devices/system/cpu/possible", nullptr, MS_BIND, nullptr) !=
            0)
      std::_Exit(1);
  });
  require_scheduler_followed(daemon);
  CHECK(daemon.scrape().count("/", "context-switches") > 0);
  const double mib = bpf_map_bytes(daemon.pid()) / (1 << 20);
  fmt::print("measured: {:.1f} MiB of maps at {} possible CPUs\n", mib, cpus);
  CHECK(mib > cpus * 0.016);  // each CPU's ring of slices
  CHECK(mib <= most_mib);
}

}  // namespace cgmeter::test
