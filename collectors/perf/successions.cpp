#include "collectors/perf/successions.h"

namespace cgmeter {
namespace {

void add_series_totals(Successions::Totals& sum, const Successions::Totals& more) {
  if (sum.size() < more.size()) sum.resize(more.size());
  for (size_t i = 0; i < more.size(); ++i) sum[i] += more[i];
}

Successions::Totals totals_in(const std::vector<EventCounts::Cell>& cells) {
  Successions::Totals totals;
  totals.reserve(cells.size());
  for (const EventCounts::Cell& cell : cells) totals.push_back(cell.total);
  return totals;
}

}  // namespace

size_t Successions::Estate::bytes() const {
  constexpr size_t kOverhead = 256;                 // its nodes in the list and the map
  constexpr size_t kPerSeries = 4 * sizeof(Count);  // with its entry in `late`
  return kOverhead + labels.size() + id.size() + kPerSeries * totals.size();
}

std::weak_ptr<EventTotals> Successions::retire(const Cgroup& cgroup,
                                               const std::vector<EventCounts::Cell>& own) {
  const auto inherited = by_heir_.extract(cgroup.instance);
  if (own.empty() && !inherited) return {};
  // Kubernetes never reuses an ID, so its cgroups are worth keeping only if the path is back
  // already.
  if (belongs_to_pod(cgroup) && tree_.find(cgroup.id) == nullptr) return {};

  const std::string& labels = cgroup.identity->labels.key();
  if (const auto found = by_labels_.find(labels); found != by_labels_.end()) {
    bytes_ -= found->second->bytes();
    estates_.splice(estates_.end(), estates_, found->second);
  } else {
    estates_.push_back({labels, cgroup.id});
    by_labels_[estates_.back().labels] = std::prev(estates_.end());
  }
  Estate& estate = estates_.back();
  add_series_totals(estate.totals, totals_in(own));
  if (inherited) add_series_totals(estate.totals, *inherited.mapped());
  bytes_ += estate.bytes();
  std::weak_ptr<EventTotals> late = estate.late;
  trim();
  return late;
}

std::shared_ptr<const Successions::Totals> Successions::inherited(const Identity& identity) {
  if (const auto found = by_labels_.extract(identity.labels.key())) {
    Estate& estate = *found.mapped();
    bytes_ -= estate.bytes();
    add_series_totals(estate.totals, totals_in(estate.late->scale(layout_.series())));
    std::shared_ptr<const Totals>& so_far = by_heir_[identity.instance];
    if (so_far) add_series_totals(estate.totals, *so_far);
    so_far = std::make_shared<const Totals>(std::move(estate.totals));
    estates_.erase(found.mapped());
  }
  const auto heir = by_heir_.find(identity.instance);
  return heir == by_heir_.end() ? nullptr : heir->second;
}

// An estate whose path exists again is about to be inherited, so it gets a second chance.
void Successions::trim() {
  // The totals of recreated paths may exceed the limit, as they count toward living cgroups'
  // memory.
  const size_t with_heirs = 8 * max_bytes_;
  for (size_t chances = 16; bytes_ > max_bytes_ && chances > 0;) {
    const auto oldest = estates_.begin();
    if (bytes_ <= with_heirs && tree_.find(oldest->id) != nullptr) {
      estates_.splice(estates_.end(), estates_, oldest);
      --chances;
      continue;
    }
    bytes_ -= oldest->bytes();
    by_labels_.erase(oldest->labels);
    estates_.erase(oldest);
  }
}

}  // namespace cgmeter
