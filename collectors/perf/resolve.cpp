#include "collectors/perf/resolve.h"

#include <algorithm>

#include "base/text.h"
#include "collectors/perf/generic_events.h"
#include "collectors/perf/sysfs_events.h"
#include "collectors/perf/vendor_events.h"

namespace cgmeter {
namespace {

using Pmus = std::vector<const Pmu*>;

/// "uncore_imc" means uncore_imc_0, uncore_imc_1 and so on, but not uncore_imc_free_running_0,
/// and "uncore_imc_1" does not mean uncore_imc_10.
Pmus match_pmus(const std::string& name, const Topology& topology) {
  if (name == "cpu") return topology.core_pmus();
  for (const std::string& stem : {name, "uncore_" + name}) {
    if (const Pmu* exact = topology.find_pmu(stem)) return {exact};
    Pmus boxes;
    for (const Pmu& pmu : topology.pmus) {
      if (pmu.name.starts_with(stem + "_") &&
          parse_unsigned(pmu.name.substr(stem.size() + 1), 16)) {
        boxes.push_back(&pmu);
      }
    }
    if (!boxes.empty()) return boxes;
  }
  // One configuration may serve a mixed fleet, so a missing vendor PMU is not an error.
  for (const std::string_view family : {"cpu_", "uncore", "amd_", "arm", "hisi_", "cstate_"}) {
    if (name.starts_with(family)) return {};
  }
  std::vector<std::string> known{"cpu"};
  for (const Pmu& pmu : topology.pmus) known.push_back(pmu.name);
  throw BadInput(fmt::format("this host has no PMU '{}'", name), did_you_mean(name, known));
}

/// Takes an encoding with only type and config, and returns a copy for each PMU that counts it.
std::vector<Encoding> assign_by_type(Encoding encoding, const Pmus& cores,
                                     const Topology& topology) {
  const bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
  if (!generic && encoding.type != PERF_TYPE_RAW) {
    const auto owner = std::ranges::find(topology.pmus, encoding.type, &Pmu::type);
    if (owner == topology.pmus.end() && encoding.type != PERF_TYPE_SOFTWARE) return {};
    encoding.pmu = owner == topology.pmus.end() ? "software" : owner->name;
    encoding.kind = owner == topology.pmus.end() ? PmuKind::software : owner->kind;
    return {encoding};
  }
  encoding.kind = PmuKind::core;
  encoding.pmu = "cpu";
  if (cores.empty()) return {encoding};  // sysfs shows no PMU; let the kernel decide
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : cores) {
    Encoding& own = encodings.emplace_back(encoding);
    own.pmu = pmu->name;
    if (!generic) own.type = pmu->type;
    // Intel's hybrid CPUs take the PMU from the config's upper half, and default to the P-cores.
    // On Arm the kernel picks the PMU by the CPU.
    if (generic && pmu->name.starts_with("cpu_")) own.config[0] |= uint64_t{pmu->type} << 32U;
  }
  return encodings;
}

std::vector<Encoding> assign_to_each(const Encoding& encoding, const Pmus& pmus) {
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : pmus)
    encodings.push_back({pmu->name, pmu->kind, pmu->type, encoding.config});
  return encodings;
}

std::vector<Encoding> from_sysfs(const std::string& symbol, const Pmus& pmus) {
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : pmus) {
    if (has_sysfs_event(*pmu, symbol)) encodings.push_back(encode_terms(*pmu, {{symbol, {}}}));
  }
  return encodings;
}

std::optional<Encoding> generic_or_raw(const std::string& symbol) {
  if (const GenericEvent* generic = find_generic_event(symbol)) {
    return Encoding{"", PmuKind::software, generic->type, {generic->config}};
  }
  std::string lower = to_lower(symbol);
  if (lower.starts_with("r0x")) lower.erase(1, 2);
  const auto raw = lower.starts_with('r') ? parse_unsigned(lower.substr(1), 16) : std::nullopt;
  if (raw) return Encoding{"", PmuKind::core, PERF_TYPE_RAW, {*raw}};
  return std::nullopt;
}

[[noreturn]] void throw_unknown(const std::string& symbol, const Topology& topology) {
  std::vector<std::string> known;
  for (const GenericEvent& event : generic_events()) known.push_back(event.name);
  for (const Pmu& pmu : topology.pmus) {
    for (std::string& name : sysfs_event_names(pmu)) known.push_back(std::move(name));
  }
  for (std::string& name : vendor_event_names()) known.push_back(std::move(name));
  const std::string hint = did_you_mean(symbol, known);
  throw BadInput("unknown on this host", hint.empty() ? "`cgmeter events` lists them" : hint);
}

std::vector<Encoding> resolve_symbol(const EventSpec& event, const Topology& topology) {
  const Pmus cores = topology.core_pmus();
  if (const auto plain = generic_or_raw(event.symbol))
    return assign_by_type(*plain, cores, topology);
  if (auto found = from_sysfs(event.symbol, cores); !found.empty()) return found;
  if (const auto vendor = encode_vendor_event(event.symbol)) {
    return assign_by_type(*vendor, cores, topology);
  }
  Pmus all;
  for (const Pmu& pmu : topology.pmus) all.push_back(&pmu);
  if (auto found = from_sysfs(event.symbol, all); !found.empty()) return found;
  if (event.uncore) return {};  // libpfm knows uncore events only on hosts with their PMU
  throw_unknown(event.symbol, topology);
}

std::vector<Encoding> resolve_on_pmu(const EventSpec& event, const Topology& topology) {
  const Pmus pmus = match_pmus(event.pmu, topology);
  if (pmus.empty()) return {};
  if (event.numbers) return assign_to_each({.config = event.numbers->config}, pmus);
  if (!event.symbol.empty()) {
    if (auto found = from_sysfs(event.symbol, pmus); !found.empty()) return found;
    if (const auto vendor = encode_vendor_event(event.symbol)) return assign_to_each(*vendor, pmus);
    throw_unknown(event.symbol, topology);
  }
  const EventSpec::Term& first = event.terms.front();
  if (event.terms.size() == 1 && !first.value && pmus.front()->kind == PmuKind::core) {
    const auto plain = generic_or_raw(first.key);  // cpu_atom/cycles/
    if (plain) return assign_by_type(*plain, pmus, topology);
  }
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : pmus) encodings.push_back(encode_terms(*pmu, event.terms));
  return encodings;
}

}  // namespace

std::vector<Encoding> resolve_event(const EventSpec& event, const Topology& topology) {
  return located(fmt::format("event '{}'", event.name), [&] {
    std::vector<Encoding> encodings;
    if (event.numbers && (event.pmu.empty() || event.numbers->type != 0)) {
      const Encoding numbers{.type = event.numbers->type, .config = event.numbers->config};
      encodings = assign_by_type(numbers, topology.core_pmus(), topology);
    } else {
      encodings =
          event.pmu.empty() ? resolve_symbol(event, topology) : resolve_on_pmu(event, topology);
    }
    for (Encoding& encoding : encodings) {
      if (event.uncore && encoding.kind != PmuKind::uncore)
        throw BadInput("is not an uncore event");
      if (event.modes.empty()) continue;
      if (encoding.kind == PmuKind::uncore) throw BadInput("an uncore event can't have :u or :k");
      encoding.exclude_user = event.modes.find('u') == std::string::npos;
      encoding.exclude_kernel = event.modes.find('k') == std::string::npos;
      encoding.exclude_hypervisor = event.modes.find('h') == std::string::npos;
    }
    return encodings;
  });
}

}  // namespace cgmeter
