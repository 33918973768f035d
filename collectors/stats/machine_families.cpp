#include "collectors/stats/machine_families.h"

#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

std::string first_line_of_any(const std::string& root, const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    std::string line = read_line(join_path(root, file)).value_or("");
    if (!line.empty()) return line;
  }
  return {};
}

}  // namespace

MachineFamilies::MachineFamilies(const Settings& settings)
    : registry_(std::make_unique<prometheus::Registry>()) {
  const Paths& paths = settings.paths;
  identity_["machine_id"] = first_line_of_any(paths.rootfs, settings.machine_id_files);
  identity_["boot_id"] = first_line_of_any(paths.procfs, {"sys/kernel/random/boot_id"});
  identity_["system_uuid"] = first_line_of_any(paths.sysfs, {"class/dmi/id/product_uuid"});
  // Without DMI, cAdvisor's label repeats the machine's ID.
  if (identity_["system_uuid"].empty()) identity_["system_uuid"] = identity_["machine_id"];
}

MachineFamilies::~MachineFamilies() = default;

void MachineFamilies::add(const Family& family, uint64_t value, Labels labels) {
  labels.insert(identity_.begin(), identity_.end());
  add_anonymous(family, value, labels);
}

void MachineFamilies::add_anonymous(const Family& family, uint64_t value, const Labels& labels) {
  prometheus::Labels valid;
  for (const auto& [name, text] : labels) {
    if (!text.empty()) valid[name] = to_valid_utf8(text);
  }
  prometheus::BuildGauge()
      .Name(std::string(family.name))
      .Help(std::string(family.help))
      .Register(*registry_)
      .Add(valid)
      .Increment(static_cast<double>(value));
}

std::string MachineFamilies::text() const {
  return prometheus::TextSerializer().Serialize(registry_->Collect());
}

}  // namespace cgmeter
