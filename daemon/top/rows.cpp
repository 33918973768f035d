#include "daemon/top/rows.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace cgmeter {
namespace {

/// Looks up a cgroup's values by key and not by position, because a newer daemon may send more
/// keys.
class LiveValues {
 public:
  explicit LiveValues(const VerdictJson& live)
      : keys_(live.at("keys").get<std::vector<std::string>>()) {}

  Measure of(const VerdictJson& cgroup, std::string_view key) const {
    const auto index = static_cast<size_t>(std::ranges::find(keys_, key) - keys_.begin());
    const VerdictJson& values = cgroup.at("values");
    const bool is_measured =
        index < keys_.size() && index < values.size() && values.at(index).is_number();
    return is_measured ? Measure(values.at(index).get<double>()) : std::nullopt;
  }

  Measure sum(const VerdictJson& cgroup, std::string_view first, std::string_view second) const {
    const Measure a = of(cgroup, first);
    const Measure b = of(cgroup, second);
    return a || b ? Measure(a.value_or(0) + b.value_or(0)) : std::nullopt;
  }

 private:
  std::vector<std::string> keys_;
};

TopRow row_with_figures(const VerdictJson& cgroup, const std::string& name,
                        const LiveValues& values) {
  return {.id = cgroup.at("id"),
          .name = printable(name),
          .gone = cgroup.value("gone", false),
          .cpus = values.of(cgroup, "cpu"),
          .cpu_limit = values.of(cgroup, "cpuLimit"),
          .memory = values.of(cgroup, "memory"),
          .memory_limit = values.of(cgroup, "memoryLimit"),
          .disk = values.sum(cgroup, "read", "written"),
          .network = values.sum(cgroup, "received", "sent"),
          .ipc = values.of(cgroup, "metric:instructions_per_cycle")};
}

/// A pod is held back by whatever holds its worst container back.
void add_workload(TopRow& row, const VerdictJson& workload, const LiveValues& values) {
  row.workloads.push_back(&workload);
  // A short word would match an image's digest by chance.
  const std::string image = workload.value("image", "");
  row.searched += to_lower(workload.value("workload", "") + '\n' +
                           image.substr(0, image.find("sha256:")) + '\n');
  const Measure rank = values.of(workload, "heldBack");
  if (rank <= row.rank) return;
  row.rank = rank;
  const VerdictJson by = workload.value("heldBackBy", VerdictJson::object());
  row.held_back_by = printable(by.value("name", ""));
  row.held_back_share = by.contains("share") ? Measure(by.at("share").get<double>()) : std::nullopt;
}

void sort_rows(std::vector<TopRow>& rows, const TopChoice& choice) {
  constexpr std::array kFields{&TopRow::cpus,    &TopRow::memory, &TopRow::disk,
                               &TopRow::network, &TopRow::ipc,    &TopRow::rank};
  std::ranges::sort(rows, {}, [](const TopRow& row) { return std::tie(row.name, row.id); });
  if (choice.sort == TopSort::name) {
    if (choice.is_reversed) std::ranges::reverse(rows);
    return;
  }
  // In either direction, what was not measured comes last.
  std::ranges::stable_sort(rows, {}, [&](const TopRow& row) {
    const Measure& value = row.*kFields.at(static_cast<size_t>(choice.sort) - 1);
    return std::pair(!value, value.value_or(0) * (choice.is_reversed ? 1 : -1));
  });
}

}  // namespace

std::vector<TopRow> top_rows(const VerdictJson& live, const TopChoice& choice) {
  const LiveValues values(live);
  std::map<std::string, const VerdictJson*> pods;
  for (const VerdictJson& cgroup : live.at("cgroups")) {
    if (cgroup.value("kind", "") == "pod") pods.emplace(cgroup.at("id"), &cgroup);
  }
  std::vector<TopRow> rows;
  std::map<const VerdictJson*, size_t> rows_of_pods;
  for (const VerdictJson& cgroup : live.at("cgroups")) {
    // A workload that has ended stays for as long as a verdict covers it.
    const VerdictJson& named = cgroup.contains("verdict") ? cgroup.at("verdict") : cgroup;
    const std::string name = named.value("workload", "");
    if (name.empty() || cgroup.value("sandbox", false) ||
        (cgroup.value("gone", false) && !cgroup.contains("heldBackBy")))
      continue;
    const auto pod = pods.find(cgroup.value("podId", ""));
    if (pod != pods.end() && choice.folds_pods) {
      const auto [known, is_new] = rows_of_pods.emplace(pod->second, rows.size());
      if (is_new) {
        rows.push_back(row_with_figures(
            *pod->second, cgroup.value("namespace", "") + '/' + cgroup.value("pod", ""), values));
        rows.back().is_pod = true;
      }
      add_workload(rows[known->second], cgroup, values);
      continue;
    }
    TopRow& row = rows.emplace_back(row_with_figures(cgroup, name, values));
    add_workload(row, cgroup, values);
    // A pod's containers share its network.
    if (pod != pods.end() && !row.network)
      row.network = values.sum(*pod->second, "received", "sent");
  }
  const std::vector<std::string> words = split_list(to_lower(choice.filter), ' ');
  std::erase_if(rows, [&](const TopRow& row) {
    return std::ranges::any_of(words, [&](const std::string& word) {
      return row.searched.find(word) == std::string::npos &&
             to_lower(row.name).find(word) == std::string::npos;
    });
  });
  sort_rows(rows, choice);
  return rows;
}

}  // namespace cgmeter
