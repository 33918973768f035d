#include "metrics/verdict/blame.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace cgmeter {
namespace {

constexpr double kMinPartOfCulprit = 0.05;
constexpr double kMinPartForHeadline = 0.2;

std::vector<Contributor> culprits_in(const CgroupInterval& workload, const Family& by_culprit) {
  std::vector<Contributor> culprits;
  for (const auto& [labels, bits] : workload.increases(by_culprit)) {
    // A restarted culprit has several series.
    const std::string_view id = labels->find("neighbor_id");
    auto culprit = std::ranges::find(culprits, id, &Contributor::id);
    if (culprit == culprits.end())
      culprit = culprits.insert(culprit, {std::string(labels->find("neighbor")), std::string(id)});
    culprit->amount += sample_value(by_culprit, bits);
  }
  return culprits;
}

}  // namespace

Blame::Blame(const Inquiry& inquiry, std::vector<Contributor> culprits, double whole)
    : inquiry_(inquiry), culprits_(std::move(culprits)), whole_(whole) {
  std::erase_if(culprits_, [](const Contributor& culprit) { return culprit.name.empty(); });
  for (const Contributor& culprit : culprits_) named_ += culprit.amount;
  std::erase_if(culprits_, [&](const Contributor& culprit) {
    return culprit.amount <= kMinPartOfCulprit * whole;
  });
  std::ranges::sort(culprits_, std::greater(), &Contributor::amount);
  culprits_.resize(std::min(culprits_.size(), inquiry.max_culprits));
}

Blame::Blame(const Inquiry& inquiry, const Family& by_culprit, double whole)
    : Blame(inquiry, culprits_in(inquiry.workload, by_culprit), whole) {}

const Contributor* Blame::majority_culprit() const {
  return !culprits_.empty() && culprits_.front().amount > whole_ / 2 ? &culprits_.front() : nullptr;
}

const CgroupInterval* Blame::cgroup_of(const Contributor& culprit) const {
  return inquiry_.workload.whole().find(culprit.id);
}

std::string Blame::name_of(const Contributor& culprit) const {
  return inquiry_.suspects.unique_name(culprit.name, culprit.id);
}

std::string Blame::headline(double loss, std::string_view preposition) const {
  const double part = culprits_.empty() ? 0 : culprits_.front().amount / loss;
  if (part < kMinPartForHeadline) return "";
  return fmt::format(", {} of that {} {}", say_part(part), preposition, name_of(culprits_.front()));
}

void Blame::add_to(Holdup& holdup, double loss,
                   const std::function<std::string(const Contributor&)>& describe) const {
  holdup.culprits = culprits_;
  for (Contributor& culprit : holdup.culprits) {
    if (holdup.share && loss > 0)
      culprit.share = *holdup.share * std::min(culprit.amount / loss, 1.0);
    holdup.evidence.push_back(fmt::format("{} {}.", name_of(culprit), describe(culprit)));
  }
  if (named_ >= whole_ / 2 || inquiry_.max_culprits == 0) return;
  holdup.evidence.emplace_back(
      "Most of that has no name. It came from tasks outside every watched workload, or from too "
      "many workloads to list.");
}

void add_suspects(const Inquiry& inquiry, std::vector<Contributor> suspects,
                  std::string_view what_they_did, Holdup& holdup) {
  if (suspects.empty()) return;
  std::vector<std::string> names;
  names.reserve(suspects.size());
  for (const auto& [name, id, bytes, share] : suspects)
    names.push_back(
        fmt::format("{} ({})", inquiry.suspects.unique_name(name, id), say_bytes(bytes)));
  holdup.evidence.push_back(
      fmt::format("Suspects, as they {}: {}.", what_they_did, join(names, ", ")));
  holdup.suspects = std::move(suspects);
}

}  // namespace cgmeter
