#include "collectors/kernel/process_usage.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "base/cpu_time.h"
#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

/// Counts with stat() or poll(), because listing /proc/self/fd would cost more than all of a
/// scrape's perf reads together. `table_size` is FDSize in /proc/self/status.
std::optional<uint64_t> count_open_descriptors(uint64_t table_size) {
  struct stat status {};
  if (::stat("/proc/self/fd", &status) == 0 && status.st_size > 0) {
    return status.st_size;  // the number of open descriptors, since Linux 6.2
  }
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return std::nullopt;
  std::vector<pollfd> all(std::min<uint64_t>(table_size, limit.rlim_cur));
  for (size_t fd = 0; fd < all.size(); ++fd) all[fd].fd = static_cast<int>(fd);
  if (all.empty() || ::poll(all.data(), all.size(), 0) < 0) return std::nullopt;
  return std::count_if(all.begin(), all.end(),
                       [](const pollfd& entry) { return entry.revents != POLLNVAL; });
}

}  // namespace

ProcessUsage read_process_usage() {
  ProcessUsage usage;
  usage.cpu_seconds = std::chrono::duration<double>(cpu_time(CLOCK_PROCESS_CPUTIME_ID)).count();

  const auto status = read_file("/proc/self/status");
  std::string_view text = status ? std::string_view(*status) : "";
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const std::string_view key = take_word(line);
    const auto number = parse_unsigned(take_word(line));
    if (!number) continue;
    if (key == "VmRSS:") usage.resident_bytes = *number * 1024;
    if (key == "VmSize:") usage.virtual_bytes = *number * 1024;
    if (key == "FDSize:") usage.open_descriptors = count_open_descriptors(*number);
  }
  return usage;
}

}  // namespace cgmeter
