#include "collectors/perf/vendor_events.h"

// Must follow <linux/perf_event.h>, or libpfm uses its own copy of those definitions.
#include <perfmon/pfmlib_perf_event.h>

#include "base/text.h"

namespace cgmeter {
namespace {

bool libpfm_ready() {
  static const bool kReady = ::pfm_initialize() == PFM_SUCCESS;
  return kReady;
}

void add_unit_masks(const pfm_event_info_t& event, std::vector<std::string>& names) {
  const size_t before = names.size();
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t attribute{};
    attribute.size = sizeof attribute;
    if (::pfm_get_event_attr_info(event.idx, i, PFM_OS_PERF_EVENT, &attribute) == PFM_SUCCESS &&
        attribute.type == PFM_ATTR_UMASK) {
      names.push_back(fmt::format("{}:{}", event.name, attribute.name));
    }
  }
  if (names.size() == before) names.emplace_back(event.name);
}

}  // namespace

std::optional<Encoding> encode_vendor_event(const std::string& name) {
  if (!libpfm_ready()) return std::nullopt;
  perf_event_attr attr{};
  attr.size = PERF_ATTR_SIZE_VER1;
  pfm_perf_encode_arg_t arguments{};
  arguments.attr = &attr;
  arguments.size = sizeof arguments;
  const int status =
      ::pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arguments);
  if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOTSUPP || status == PFM_ERR_INVAL) {
    return std::nullopt;
  }
  if (status != PFM_SUCCESS) throw BadInput(::pfm_strerror(status));
  // libpfm's other bits are dropped: it excludes guests and the hypervisor by default.
  Encoding encoding;
  encoding.type = attr.type;
  encoding.config = {attr.config, attr.config1, attr.config2};
  encoding.exclude_user = attr.exclude_user != 0 && attr.exclude_kernel == 0;
  encoding.exclude_kernel = attr.exclude_kernel != 0 && attr.exclude_user == 0;
  for (const std::string& part : split_list(to_lower(name), ':')) {
    const std::string_view modifier = split_once(part, '=').first;
    if (modifier != "mg" && modifier != "mh") continue;  // monitor the guest, the host
    encoding.exclude_host = attr.exclude_host != 0;
    encoding.exclude_guest = attr.exclude_guest != 0;
  }
  return encoding;
}

std::vector<std::string> vendor_event_names() {
  std::vector<std::string> names;
  if (!libpfm_ready()) return names;
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (::pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &pmu) != PFM_SUCCESS || !pmu.is_present ||
        pmu.type != PFM_PMU_TYPE_CORE) {
      continue;
    }
    for (int index = pmu.first_event; index != -1; index = ::pfm_get_event_next(index)) {
      pfm_event_info_t event{};
      event.size = sizeof event;
      if (::pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS) {
        add_unit_masks(event, names);
      }
    }
  }
  return names;
}

}  // namespace cgmeter
