#include "collectors/perf/names/vendor_tables.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

namespace cgmeter {
namespace {

struct ArmDesign {
  std::string_view table;
  uint64_t part;  // the PartNum field of MIDR_EL1
  // The suffix of the PMU's name on a host with a device tree. With ACPI, PMUs are only numbered.
  std::string_view pmu_name;
};

constexpr auto kArmDesigns = std::to_array<ArmDesign>({
    {"arm_ac53", 0xd03, "_cortex_a53"},
    {"arm_ac55", 0xd05, "_cortex_a55"},
    {"arm_ac57", 0xd07, "_cortex_a57"},
    {"arm_ac72", 0xd08, "_cortex_a72"},
    {"arm_ac76", 0xd0b, "_cortex_a76"},
    {"arm_n1", 0xd0c, "_neoverse_n1"},
    {"arm_n2", 0xd49, "_neoverse_n2"},
    {"arm_n3", 0xd8e, "_neoverse_n3"},
    {"arm_v1", 0xd40, "_neoverse_v1"},
    {"arm_v2", 0xd4f, "_neoverse_v2"},
    {"arm_v3", 0xd84, "_neoverse_v3"},
});

}  // namespace

bool is_table_of(const Pmu& pmu, std::string_view table, uint32_t type) {
  // libpfm reads the perf type of a table's PMU from /sys if it knows the PMU's name and finds that
  // PMU there. Any type but PERF_TYPE_RAW therefore identifies the PMU.
  if (type != PERF_TYPE_RAW) return type == pmu.type;
  if (table.starts_with("arm_")) return is_arm_table_of(pmu, table);
  if (table == "ix86arch") return pmu.name.starts_with("cpu_");  // the same on all Intel's cores
  return pmu.name == (table == "adl_grt" ? "cpu_atom" : "cpu_core");
}

bool is_arm_table_of(const Pmu& pmu, std::string_view table) {
  constexpr uint64_t kArmLtd = 0x41;
  const auto* design = std::ranges::find(kArmDesigns, table, &ArmDesign::table);
  if (design == kArmDesigns.end()) return false;
  if (pmu.midr == 0) return pmu.name.ends_with(design->pmu_name);
  return (pmu.midr >> 24U & 0xffU) == kArmLtd && (pmu.midr >> 4U & 0xfffU) == design->part;
}

}  // namespace cgmeter
