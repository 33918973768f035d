#include "collectors/perf/names/resolve.h"

#include <algorithm>

#include "base/text.h"
#include "collectors/perf/names/generic_events.h"
#include "collectors/perf/names/sysfs_events.h"
#include "collectors/perf/names/vendor_events.h"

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
  if (name.starts_with("cpu_") && topology.core_pmus().empty()) return {};
  std::vector<std::string> known{"cpu"};
  for (const Pmu& pmu : topology.pmus) known.push_back(pmu.name);
  throw HostLacks(fmt::format("this host has no PMU '{}'", name), did_you_mean(name, known));
}

/// Takes an encoding with only type and config, and returns a copy for each PMU that counts it.
std::vector<Encoding> assign_by_type(Encoding encoding, const Pmus& cores,
                                     const Topology& topology) {
  const bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
  if (!generic && encoding.type != PERF_TYPE_RAW) {
    const auto owner = std::ranges::find(topology.pmus, encoding.type, &Pmu::type);
    if (owner == topology.pmus.end() && encoding.type != PERF_TYPE_SOFTWARE &&
        encoding.type != PERF_TYPE_TRACEPOINT) {
      throw HostLacks(fmt::format("this host has no PMU of type {}", encoding.type));
    }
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

void reject_misspelling(const std::string& name) {
  if (const auto meant = misspelled_generic_name(name)) {
    throw BadInput("no such event", fmt::format("did you mean '{}'?", *meant));
  }
}

[[noreturn]] void throw_unknown(const std::string& symbol, const Topology& topology) {
  reject_misspelling(symbol);
  std::vector<std::string> known;
  for (const GenericEvent& event : generic_events()) known.push_back(event.name);
  for (const Pmu& pmu : topology.pmus) {
    for (std::string& name : sysfs_event_names(pmu)) known.push_back(std::move(name));
  }
  for (std::string& name : vendor_event_names()) known.push_back(std::move(name));
  const std::string hint = did_you_mean(symbol, known);
  if (hint.empty()) throw HostLacks("unknown on this host", "`cgmeter events` lists what it has");
  throw HostLacks("unknown on this host", hint);
}

/// A hybrid CPU counts as hybrid even with its E-cores turned off, because libpfm still has the
/// E-cores' table.
bool is_hybrid(const Pmus& cores) {
  return cores.size() > 1 || (!cores.empty() && cores.front()->name.starts_with("cpu_"));
}

/// Encodes the event for each core PMU from the libpfm table for that PMU's cores, because one
/// event code means different events on different kinds of core.
std::vector<Encoding> from_own_tables(const std::string& symbol, const Pmus& cores) {
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : cores) {
    auto encoding = encode_vendor_event_for(*pmu, symbol);
    if (!encoding) continue;
    encoding->pmu = pmu->name;
    encoding->kind = pmu->kind;
    encoding->type = pmu->type;
    encodings.push_back(std::move(*encoding));
  }
  return encodings;
}

std::vector<Encoding> from_libpfm(const std::string& symbol, const Topology& topology) {
  const Pmus cores = topology.core_pmus();
  if (is_hybrid(cores)) {
    if (auto found = from_own_tables(symbol, cores); !found.empty()) return found;
  }
  const auto vendor = encode_vendor_event(symbol);
  if (!vendor) return {};
  if (vendor->in_core_table && is_hybrid(cores)) {
    throw HostLacks("libpfm has it, but not for a known kind of this CPU's cores",
                    "give its code, as in " + cores.front()->name + "/event=0xc0/");
  }
  return assign_by_type(vendor->encoding, cores, topology);
}

/// Throws BadInput for an unknown modifier on a generic or raw event. Such an event takes the same
/// modifiers on every host: perf's, or libpfm's attributes such as "mg".
void reject_unknown_modifiers(const std::string& symbol) {
  const auto [head, rest] = split_once(symbol, ':');
  if (rest.starts_with(':') || !generic_or_raw(std::string(head))) return;
  for (const std::string& part : split_list(rest, ':')) {
    if (!has_vendor_attribute(symbol, split_once(part, '=').first)) expect_modifiers(part);
  }
}

std::vector<Encoding> resolve_symbol(const EventSpec& event, const Topology& topology) {
  const Pmus cores = topology.core_pmus();
  if (const auto plain = generic_or_raw(event.symbol)) {
    if (event.uncore) throw BadInput("is not an uncore event");
    return assign_by_type(*plain, cores, topology);
  }
  reject_unknown_modifiers(event.symbol);
  if (auto found = from_sysfs(event.symbol, cores); !found.empty()) return found;
  if (auto found = from_libpfm(event.symbol, topology); !found.empty()) return found;
  Pmus all;
  for (const Pmu& pmu : topology.pmus) all.push_back(&pmu);
  if (auto found = from_sysfs(event.symbol, all); !found.empty()) return found;
  throw_unknown(event.symbol, topology);
}

/// Encodes the terms for each PMU that knows all of them, and throws HostLacks if no PMU does. The
/// PMUs of a hybrid CPU have different terms.
std::vector<Encoding> from_terms(const std::vector<EventSpec::Term>& terms, const Pmus& pmus) {
  std::vector<Encoding> encodings;
  for (const Pmu* pmu : pmus) {
    try {
      encodings.push_back(encode_terms(*pmu, terms));
    } catch (const HostLacks&) {
      if (encodings.empty() && pmu == pmus.back()) throw;
    }
  }
  return encodings;
}

std::vector<Encoding> resolve_on_pmu(const EventSpec& event, const Topology& topology) {
  const bool is_one_word = event.terms.size() == 1 && !event.terms.front().value;
  if (is_one_word && event.pmu == "cpu" && !generic_or_raw(event.terms.front().key) &&
      from_sysfs(event.terms.front().key, topology.core_pmus()).empty()) {
    reject_misspelling(event.terms.front().key);
  }
  const Pmus pmus = match_pmus(event.pmu, topology);
  if (pmus.empty()) return {};
  if (event.numbers) return assign_to_each({.config = event.numbers->config}, pmus);
  if (!event.symbol.empty()) {
    if (auto found = from_sysfs(event.symbol, pmus); !found.empty()) return found;
    const auto vendor = encode_vendor_event(event.symbol);
    if (vendor && !vendor->in_core_table) return assign_to_each(vendor->encoding, pmus);
    throw_unknown(event.symbol, topology);
  }
  if (is_one_word && pmus.front()->kind == PmuKind::core) {
    const auto plain = generic_or_raw(event.terms.front().key);  // cpu_atom/cycles/
    if (plain) return assign_by_type(*plain, pmus, topology);
  }
  return from_terms(event.terms, pmus);
}

/// Resolves an event given as a numeric type and config. Users copy these from `perf stat -vv`, so
/// they are taken to mean a single core PMU where possible. The PMU is identified by `type`, which
/// for Intel's P-cores is PERF_TYPE_RAW, or for a generic event by the upper 32 bits of `config`.
std::vector<Encoding> resolve_numbers(const EventSpec::Numbers& numbers, const Topology& topology) {
  Encoding encoding{.type = numbers.type, .config = numbers.config};
  const bool generic = numbers.type == PERF_TYPE_HARDWARE || numbers.type == PERF_TYPE_HW_CACHE;
  const uint64_t named_type = generic ? numbers.config[0] >> 32U : numbers.type;
  Pmus cores = topology.core_pmus();
  const auto named = std::ranges::find(cores, named_type, &Pmu::type);
  if (named != cores.end()) {
    cores = {*named};
    if (generic) encoding.config[0] &= UINT32_MAX;
  } else if (generic && named_type != 0) {
    throw HostLacks(fmt::format("this host has no core PMU of type {}", named_type));
  }
  return assign_by_type(encoding, cores, topology);
}

/// Rewrites libpfm's "u=1", "k=1" and "h=1" on a generic or raw event as perf's modifiers u, k and
/// h, and drops "h=0". libpfm accepts "h" only on some CPUs, and one configuration must work on
/// all.
void spell_levels_as_perf(EventSpec& event) {
  const std::vector<std::string> parts = split_list(event.symbol, ':');
  if (parts.size() < 2 || event.symbol.find("::") != std::string::npos || !generic_or_raw(parts[0]))
    return;
  event.symbol = parts[0];
  for (const std::string& written : std::span(parts).subspan(1)) {
    const std::string part = to_lower(written);
    if (part == "u=1" || part == "k=1" || part == "h=1") {
      event.modes += ":" + part.substr(0, 1);
    } else if (part != "h=0") {
      event.symbol += ":" + written;
    }
  }
}

/// Moves the suffixes that libpfm knows for this event from the modifiers into the symbol: a unit
/// mask such as S, or Intel's e (edge) and i (invert). u, k and H always remain perf's modifiers:
/// libpfm ignores case, and would take H (host) for h (hypervisor).
EventSpec with_vendor_attributes(EventSpec event) {
  if (event.symbol.empty()) return event;
  spell_levels_as_perf(event);
  for (const std::string& part : split_list(std::exchange(event.modes, {}), ':')) {
    const bool is_perfs = part.find_first_not_of("ukhUKH") == std::string::npos;
    if (!is_perfs && has_vendor_attribute(event.symbol, part)) {
      event.symbol += ":" + part;
    } else {
      event.modes += part;
    }
  }
  return event;
}

/// Sets the exclude bits from the modifiers. As in perf, u, k and h form one set, and H and G
/// another. If any letter of a set is given, whatever the set's other letters stand for is
/// excluded.
void apply_filters(std::string_view letters, Encoding& encoding) {
  const auto has = [&](std::string_view any) {
    return letters.find_first_of(any) != std::string_view::npos;
  };
  if (has("uUkKh")) {
    if (encoding.kind == PmuKind::uncore) {
      throw HostLacks("an uncore event can't have :u, :k or :h");
    }
    encoding.exclude_user = !has("uU");
    encoding.exclude_kernel = !has("kK");
    encoding.exclude_hypervisor = !has("h");
  }
  if (has("HG")) {
    const bool by_libpfm = encoding.exclude_host || encoding.exclude_guest;
    encoding.exclude_host = !has("H") && (!by_libpfm || encoding.exclude_host);
    encoding.exclude_guest = !has("G") && (!by_libpfm || encoding.exclude_guest);
  }
  encoding.exclude_idle = has("I");
}

}  // namespace

std::vector<Encoding> resolve_event(const EventSpec& written, const Topology& topology) {
  const EventSpec event = with_vendor_attributes(written);
  return located(fmt::format("event '{}'", event.name), [&] {
    std::vector<Encoding> encodings;
    if (event.numbers && (event.pmu.empty() || event.numbers->type != 0)) {
      encodings = resolve_numbers(*event.numbers, topology);
    } else {
      encodings =
          event.pmu.empty() ? resolve_symbol(event, topology) : resolve_on_pmu(event, topology);
    }
    for (Encoding& encoding : encodings) {
      if (event.uncore && encoding.kind != PmuKind::uncore) {
        throw HostLacks("not an uncore event on this host");
      }
      apply_filters(event.modes + event.group_modes, encoding);
    }
    return encodings;
  });
}

GroupModifiers group_modifiers(const EventSet& set) {
  std::string letters;
  for (const EventSpec& event : set.events) {
    letters += with_vendor_attributes(event).modes + event.group_modes;
  }
  const auto has = [&](char letter) { return letters.find(letter) != std::string::npos; };
  return {has('D'), has('e'), has('W')};
}

}  // namespace cgmeter
