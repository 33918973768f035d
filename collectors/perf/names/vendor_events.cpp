#include "collectors/perf/names/vendor_events.h"

// Must follow <linux/perf_event.h>, or libpfm uses its own copy of those definitions.
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>

#include "base/text.h"
#include "collectors/perf/names/vendor_tables.h"

namespace cgmeter {
namespace {

bool libpfm_ready() {
  static const bool kReady = ::pfm_initialize() == PFM_SUCCESS;
  return kReady;
}

/// "TABLE::EVENT:UMASK", split into its parts. libpfm accepts a dot in place of a colon.
struct VendorName {
  explicit VendorName(const std::string& name) {
    const size_t prefix = name.find("::");
    if (prefix != std::string::npos) table = to_lower(name.substr(0, prefix));
    const std::string rest = name.substr(prefix == std::string::npos ? 0 : prefix + 2);
    event = rest.substr(0, rest.find_first_of(":."));
    attributes = rest.substr(event.size());
  }

  std::string table;
  std::string event;
  std::string attributes;  // with the separator before them
};

std::optional<pfm_pmu_info_t> table_info(pfm_pmu_t id) {
  pfm_pmu_info_t table{};
  table.size = sizeof table;
  if (::pfm_get_pmu_info(id, &table) != PFM_SUCCESS) return std::nullopt;
  return table;
}

/// Includes the tables of other CPUs, which are not `is_present`.
std::vector<pfm_pmu_info_t> core_tables() {
  std::vector<pfm_pmu_info_t> tables;
  for (int id = PFM_PMU_NONE; libpfm_ready() && id < PFM_PMU_MAX; ++id) {
    const auto table = table_info(static_cast<pfm_pmu_t>(id));
    if (table && table->type == PFM_PMU_TYPE_CORE) tables.push_back(*table);
  }
  // As in libpfm's own search, a model's table comes before Intel's architectural events.
  std::stable_partition(tables.begin(), tables.end(), [](const pfm_pmu_info_t& table) {
    return table.pmu != PFM_PMU_INTEL_X86_ARCH;
  });
  return tables;
}

std::optional<pfm_event_info_t> event_info(int index) {
  pfm_event_info_t event{};
  event.size = sizeof event;
  if (::pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS) return std::nullopt;
  return event;
}

/// Ignores the name's unit masks and attributes.
std::optional<pfm_event_info_t> find_event(const std::string& name) {
  if (!libpfm_ready()) return std::nullopt;
  const std::string bare = name.substr(0, name.size() - VendorName(name).attributes.size());
  const int index = ::pfm_find_event(bare.c_str());
  return index < 0 ? std::nullopt : event_info(index);
}

std::vector<pfm_event_info_t> events_of(const pfm_pmu_info_t& table) {
  std::vector<pfm_event_info_t> events;
  for (int index = table.first_event; index != -1; index = ::pfm_get_event_next(index)) {
    if (const auto event = event_info(index)) events.push_back(*event);
  }
  return events;
}

std::vector<pfm_event_attr_info_t> attributes_of(const pfm_event_info_t& event) {
  std::vector<pfm_event_attr_info_t> attributes;
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t attribute{};
    attribute.size = sizeof attribute;
    if (::pfm_get_event_attr_info(event.idx, i, PFM_OS_PERF_EVENT, &attribute) == PFM_SUCCESS) {
      attributes.push_back(attribute);
    }
  }
  return attributes;
}

void add_unit_masks(const pfm_event_info_t& event, std::vector<std::string>& names) {
  const size_t before = names.size();
  for (const pfm_event_attr_info_t& attribute : attributes_of(event)) {
    if (attribute.type == PFM_ATTR_UMASK) {
      names.push_back(fmt::format("{}:{}", event.name, attribute.name));
    }
  }
  if (names.size() == before) names.emplace_back(event.name);
}

/// Returns libpfm's status.
int ask_libpfm(const std::string& name, VendorEvent& event) {
  if (!libpfm_ready()) return PFM_ERR_NOTSUPP;
  perf_event_attr attr{};
  attr.size = PERF_ATTR_SIZE_VER1;
  pfm_perf_encode_arg_t arguments{};
  arguments.attr = &attr;
  arguments.size = sizeof arguments;
  const int status =
      ::pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arguments);
  if (status != PFM_SUCCESS) return status;
  const auto info = event_info(arguments.idx);
  const auto table = info ? table_info(info->pmu) : std::nullopt;
  event.in_core_table = table && table->type == PFM_PMU_TYPE_CORE;

  // libpfm excludes guests and the hypervisor by default. Copy those exclude bits only if the
  // event's name has an attribute that asks for them.
  Encoding& encoding = event.encoding;
  encoding.type = attr.type;
  encoding.config = {attr.config, attr.config1, attr.config2};
  encoding.exclude_user = attr.exclude_user != 0 && attr.exclude_kernel == 0;
  encoding.exclude_kernel = attr.exclude_kernel != 0 && attr.exclude_user == 0;
  for (const std::string& part : split_list(to_lower(name), ':')) {
    const std::string_view modifier = split_once(part, '=').first;
    if (modifier == "mg" || modifier == "mh") {  // monitor the guest, the host
      encoding.exclude_host = attr.exclude_host != 0;
      encoding.exclude_guest = attr.exclude_guest != 0;
    } else if (modifier == "h" && attr.exclude_hv == 0) {
      encoding.exclude_user = attr.exclude_user != 0;
      encoding.exclude_kernel = attr.exclude_kernel != 0;
    }
  }
  return PFM_SUCCESS;
}

/// Encodes an event from a table that libpfm has not activated. libpfm encodes only for the first
/// CPU's kind of core, but can list the events of every table, and an Arm event's config is simply
/// its event code.
std::optional<Encoding> from_inactive_arm_table(const pfm_pmu_info_t& table,
                                                const VendorName& name) {
  // Encode the attributes on CPU_CYCLES, which every table has. They mean the same on any event.
  VendorEvent common;
  if (!name.attributes.empty() &&
      ask_libpfm("CPU_CYCLES" + name.attributes, common) != PFM_SUCCESS) {
    return std::nullopt;
  }
  for (const pfm_event_info_t& event : events_of(table)) {
    if (to_lower(event.name) != to_lower(name.event)) continue;
    common.encoding.config = {event.code};
    return common.encoding;
  }
  return std::nullopt;
}

}  // namespace

std::optional<VendorEvent> encode_vendor_event(const std::string& name) {
  VendorEvent event;
  const int status = ask_libpfm(name, event);
  if (status == PFM_SUCCESS) return event;
  if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOTSUPP || status == PFM_ERR_INVAL) {
    return std::nullopt;
  }
  if (status == PFM_ERR_NOMEM) throw Failure(system_error(ENOMEM, "can't encode " + name));
  std::vector<std::string> known;
  if (const auto info = find_event(name)) add_unit_masks(*info, known);
  const std::string hint = did_you_mean(name, known);
  throw HostLacks(fmt::format("{} for this CPU", ::pfm_strerror(status)),
                  hint.empty() ? "`cgmeter events` lists the unit masks" : hint);
}

std::optional<Encoding> encode_vendor_event_for(const Pmu& pmu, const std::string& name) {
  const VendorName parts(name);
  for (const pfm_pmu_info_t& table : core_tables()) {
    if (!parts.table.empty() && parts.table != table.name) continue;
    VendorEvent event;
    if (!table.is_present) {
      if (!is_arm_table_of(pmu, table.name)) continue;
      if (auto encoding = from_inactive_arm_table(table, parts)) return encoding;
    } else if (ask_libpfm(fmt::format("{}::{}{}", table.name, parts.event, parts.attributes),
                          event) == PFM_SUCCESS &&
               is_table_of(pmu, table.name, event.encoding.type)) {
      return event.encoding;
    }
  }
  return std::nullopt;
}

bool is_vendor_event(const std::string& name) {
  return find_event(name).has_value();
}

bool has_vendor_attribute(const std::string& name, std::string_view attribute) {
  const auto event = find_event(name);
  return event && std::ranges::any_of(attributes_of(*event), [&](const auto& known) {
           return to_lower(known.name) == to_lower(attribute);
         });
}

std::vector<std::string> vendor_event_names() {
  std::vector<std::string> names;
  for (const pfm_pmu_info_t& table : core_tables()) {
    if (!table.is_present) continue;
    for (const pfm_event_info_t& event : events_of(table)) add_unit_masks(event, names);
  }
  return names;
}

}  // namespace cgmeter
