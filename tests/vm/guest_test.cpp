// That each guest of tests/vm/run is as its tests assume.
#include <linux/magic.h>
#include <sched.h>
#include <sys/statfs.h>

#include "base/files.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"

namespace cgmeter::test {

TEST_CASE("the guest has tracefs, and says whether BPF loads", "[layout]") {
  struct statfs mounted {};
  REQUIRE(::statfs("/sys/kernel/tracing", &mounted) == 0);
  CHECK(mounted.f_type == TRACEFS_MAGIC);
  CHECK(path_exists("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"));
  CHECK(bpf_is_known_to_load().has_value());
}

TEST_CASE("the guest's CPU 1 is isolated", "[.isolated]") {
  CHECK(read_line("/sys/devices/system/cpu/online").value_or("") == "0-1");
  CHECK(read_line("/sys/devices/system/cpu/isolated").value_or("") == "1");
  cpu_set_t allowed{};
  REQUIRE(::sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  CHECK_FALSE(CPU_ISSET(1, &allowed));
}

TEST_CASE("the guest's CPU 1 is tickless", "[.isolated]") {
  SKIP_UNLESS(!read_line("/proc/sys/kernel/osrelease").value().starts_with("5.10."),
              "Debian's arm64 5.10 has no CONFIG_NO_HZ_FULL");
  CHECK(read_line("/sys/devices/system/cpu/nohz_full").value_or("") == "1");
}

TEST_CASE("the guest's root cgroup enables none of its controllers", "[.no-controllers]") {
  CHECK_THAT(read_file("/sys/fs/cgroup/cgroup.controllers").or_throw(), has_text("memory"));
  CHECK(read_file("/sys/fs/cgroup/cgroup.subtree_control").or_throw().empty());
}

}  // namespace cgmeter::test
