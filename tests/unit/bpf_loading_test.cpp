// What is decided before a BPF program is loaded, and what is said when it is refused.
#include "collectors/bpf/skeleton.h"
#include "collectors/perf/bpf/bpf_sizes.h"
#include "tests/support/catch.h"

namespace cgmeter::test {

TEST_CASE("maps allocate on demand only from Linux 6.1 on") {
  for (const char* release :
       {"5.10.0-39-arm64", "5.13.0", "5.15.0-160-generic", "6.0.19", "4.18", ""}) {
    CHECK_FALSE(allocates_on_demand(parse_kernel_version(release)));
  }
  for (const char* release : {"6.1.0-59-arm64", "6.12+deb13", "6.1-rc1", "7.0.0", "10.0"}) {
    CHECK(allocates_on_demand(parse_kernel_version(release)));
  }
}

TEST_CASE("the maps of charges fit the memory limit, with a series for each of many CPUs too") {
  constexpr uint64_t kMiB = uint64_t{1} << 20;
  const BpfLoadParams shape{GENERATE(as<size_t>(), 4, 64), GENERATE(false, true),
                            GENERATE(as<size_t>(), 1, 64, 512)};
  CAPTURE(shape.events_per_cpu, shape.calls_helpers, shape.cpu_classes);
  const auto bytes = [&](const BpfMapLimits& room) {
    return bpf_map_entries(shape, room) * shape.entry_bytes();
  };
  CHECK(bytes({0, true, std::nullopt}) <= 32 * kMiB);
  for (const bool preallocated : {false, true}) {
    CHECK(bytes({0, preallocated, 32 * kMiB}) <= 4 * kMiB);
    CHECK(bytes({0, preallocated, 32 * kMiB}) > 3 * kMiB);
  }
  CHECK(bytes({16'000'000, true, 320 * kMiB}) <= 80 * kMiB);
  CHECK(bpf_map_entries(shape, {1000, true, 320 * kMiB}) == 1000);
  CHECK(bpf_map_entries(shape, {0, false, std::nullopt}) >= 2048 * shape.cpu_classes);
}

TEST_CASE("the default pod has room for 16,000 cgroups, or for 500 on each of 64 CPUs") {
  const BpfMapLimits room{0, true, uint64_t{320} << 20};
  CHECK(bpf_map_entries({6, true, 1}, room) >= 16'000);
  CHECK(bpf_map_entries({6, true, 64}, room) >= 500 * 64);
}

TEST_CASE("a refused program's error has the end of the verifier's log") {
  std::string message =
      "libbpf: prog 'on_switch': -- BEGIN PROG LOAD LOG --\nreg type unsupported\n";
  for (int i = 0; i < 2000; ++i)
    message += "; int x = 0;\n" + std::to_string(i) + ": (b7) r1 = 0\n";
  message +=
      "unknown func bpf_perf_event_read_value#55\nprocessed 2000 insns (limit 1000000)\n"
      "-- END PROG LOAD LOG --\n";
  CHECK(verifier_reason(message) == "unknown func bpf_perf_event_read_value#55");
  CHECK(verifier_reason("libbpf: failed to load object").empty());
}

TEST_CASE("the verifier's reason is its error, and not the advice that Linux 7.3 adds") {
  const char* message = R"(libbpf: prog 'on_switch': -- BEGIN PROG LOAD LOG --
26: (b7) r2 = 8                       ; R2=8
27: (85) call bpf_probe_read#4
program of this type cannot use helper bpf_probe_read#4

Verification failed: Policy: Operation is not allowed

At:
  on_switch @ addresses.bpf.h:22:3

Suggestion:
  Use a helper allowed for this program type, or move the logic to a compatible program type.

processed 27 insns (limit 1000000) max_states_per_insn 0 total_states 1 peak_states 1 mark_read 0
-- END PROG LOAD LOG --)";
  CHECK(verifier_reason(message) == "program of this type cannot use helper bpf_probe_read#4");
}

}  // namespace cgmeter::test
