#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/perf/names/encoding.h"

/// Vendors' event names, through libpfm4.
namespace cgmeter {

struct VendorEvent {
  Encoding encoding;           ///< the type, config and exclude bits, but not the PMU
  bool in_core_table = false;  ///< its code is only valid on the cores that the table describes
};

/// From the first of libpfm's tables that has the event; nullopt if none for this CPU has. Throws
/// HostLacks if it has the event, but not with these unit masks or attributes.
std::optional<VendorEvent> encode_vendor_event(const std::string& name);

/// For a CPU with several kinds of core: the event as the table for the cores of `pmu` has it.
std::optional<Encoding> encode_vendor_event_for(const Pmu& pmu, const std::string& name);

/// Whether libpfm knows the event, whatever follows its name.
bool is_vendor_event(const std::string& name);

/// Whether libpfm knows the event, and `attribute` as one of its unit masks or attributes.
bool has_vendor_attribute(const std::string& name, std::string_view attribute);

/// "EVENT" or "EVENT:UMASK" for each event of this CPU's core PMU.
std::vector<std::string> vendor_event_names();

}  // namespace cgmeter
