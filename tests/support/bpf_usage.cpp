#include "tests/support/bpf_usage.h"

#include <bpf/bpf.h>
#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter::test {
namespace {

using Fields = std::map<std::string, std::string>;

/// The fdinfo of each BPF object of one kind, "map" or "prog", by the object's ID.
std::map<uint32_t, Fields> objects_of(pid_t pid, const std::string& kind) {
  std::map<uint32_t, Fields> objects;
  const std::string directory = fmt::format("/proc/{}/fdinfo/", pid);
  for (const std::string& fd : list_directory(directory).or_throw()) {
    Fields fields;
    for (const auto& line : split_list(read_file(directory + fd).or_absent().value_or(""), '\n')) {
      const auto [key, value] = split_once(line, ':');
      fields[std::string(key)] = trim(value);
    }
    if (fields.contains(kind + "_type") && fields.contains("memlock"))
      objects[static_cast<uint32_t>(std::stoul(fields.at(kind + "_id")))] = fields;
  }
  return objects;
}

}  // namespace

double bpf_map_bytes(pid_t pid) {
  double bytes = 0;
  for (const auto& [id, fields] : objects_of(pid, "map")) bytes += std::stod(fields.at("memlock"));
  return bytes;
}

std::map<std::string, BpfRuns> bpf_runs(pid_t pid) {
  std::map<std::string, BpfRuns> by_name;
  for (const auto& [id, fields] : objects_of(pid, "prog")) {
    const Fd program(::bpf_prog_get_fd_by_id(id));
    bpf_prog_info info{};
    uint32_t size = sizeof info;
    if (::bpf_obj_get_info_by_fd(program.get(), &info, &size) != 0) continue;
    BpfRuns& runs = by_name[static_cast<const char*>(info.name)];
    runs.count += static_cast<double>(info.run_cnt);
    runs.nanoseconds += static_cast<double>(info.run_time_ns);
  }
  return by_name;
}

}  // namespace cgmeter::test
