#include "collectors/kernel/sysfs.h"

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {

std::map<uint64_t, std::string> numbered_entries(const std::string& directory,
                                                 std::string_view prefix, std::string_view suffix) {
  std::map<uint64_t, std::string> entries;
  const auto names = list_directory(directory).or_absent();
  if (!names) return entries;
  for (const std::string& name : *names) {
    std::string_view digits = name;
    if (!digits.starts_with(prefix)) continue;
    digits.remove_prefix(prefix.size());
    if (!digits.ends_with(suffix)) continue;
    digits.remove_suffix(suffix.size());
    if (const auto number = parse_unsigned(digits)) entries[*number] = join_path(directory, name);
  }
  return entries;
}

std::optional<std::vector<int>> read_cpu_list(const std::string& path) {
  const auto line = read_line(path);
  return line ? parse_range_list(*line) : std::nullopt;
}

Result<std::vector<int>> read_online_cpus(const std::string& sysfs) {
  const std::string path = join_path(sysfs, "devices/system/cpu/online");
  const auto text = read_file(path);
  if (!text) return text.error();
  auto cpus = parse_range_list(*text);
  if (!cpus || cpus->empty()) return Error{EINVAL, path + " is not a list of CPUs"};
  return std::move(*cpus);
}

std::vector<int> online_cpus_or_none(const std::string& sysfs) {
  return read_online_cpus(sysfs).or_absent().value_or(std::vector<int>{});
}

std::map<uint64_t, std::string> online_cpu_directories(const std::string& sysfs) {
  const std::string directory = join_path(sysfs, "devices/system/cpu");
  std::map<uint64_t, std::string> cpus;
  for (const int cpu : online_cpus_or_none(sysfs)) {
    cpus[static_cast<uint64_t>(cpu)] = directory + "/cpu" + std::to_string(cpu);
  }
  return cpus;
}

}  // namespace cgmeter
