#include "collectors/stats/machine/machine_description.h"

#include "base/files.h"

namespace cgmeter {

MachineFamilies::MachineFamilies(const Settings& settings) {
  const Paths& paths = settings.paths;
  const auto line_of = [](const std::string& root, const std::string& file) {
    return read_line(join_path(root, file)).value_or("");
  };
  std::string machine_id;
  for (const std::string& file : settings.machine_id_files) {
    if (machine_id.empty()) machine_id = line_of(paths.rootfs, file);
  }
  const std::string uuid = line_of(paths.sysfs, "class/dmi/id/product_uuid");
  identity_ = {{"machine_id", machine_id},
               {"boot_id", line_of(paths.procfs, "sys/kernel/random/boot_id")},
               {"system_uuid", uuid.empty() ? machine_id : uuid}};  // as cAdvisor does without DMI
}

void MachineFamilies::add_without_identity(const Family& family, uint64_t value,
                                           const LabelSet& labels) {
  gauges_.try_emplace({family.name, labels.key()}, Gauge{&family, labels}).first->second.value +=
      value;
}

void MachineFamilies::add_to(Reading& reading) const {
  for (const auto& [key, gauge] : gauges_)
    reading.add(*gauge.family, reading.machine(), gauge.value, gauge.labels);
}

}  // namespace cgmeter
