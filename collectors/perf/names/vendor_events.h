#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/perf/names/encoding.h"

/// Vendors' event names, through libpfm4.
namespace cgmeter {

struct VendorEvent {
  Encoding encoding;           ///< the type, config and exclude bits, but not the PMU
  bool in_core_table = false;  ///< if so, the config is valid only on that table's kind of core
};

/// Encodes the event from the first of libpfm's tables for this CPU that has it. Returns nullopt if
/// no table does. Throws HostLacks if the event exists, but not with these unit masks or
/// attributes.
std::optional<VendorEvent> encode_vendor_event(const std::string& name);

/// For a hybrid CPU: encodes the event from the table that describes the cores of `pmu`.
std::optional<Encoding> encode_vendor_event_for(const Pmu& pmu, const std::string& name);

/// Whether libpfm knows the event. Ignores any unit masks and attributes in `name`.
bool is_vendor_event(const std::string& name);

/// Whether libpfm knows the event, and `attribute` as one of its unit masks or attributes.
bool has_vendor_attribute(const std::string& name, std::string_view attribute);

/// "EVENT" or "EVENT:UMASK" for each event of this CPU's core PMU.
std::vector<std::string> vendor_event_names();

}  // namespace cgmeter
