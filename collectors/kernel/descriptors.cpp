#include "collectors/kernel/descriptors.h"

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {

void OpenFiles::add(ProcFiles& proc, int pid, const std::function<void()>& between) {
  if (!descriptors_known) return;
  between();
  const Fd directory = open_at(proc.root(), proc.of_process(pid, "fd"), O_DIRECTORY);
  const auto names = directory ? list_directory(".", Entries::all, directory.get())
                               : Result<std::vector<std::string>>(Error{errno, {}});
  if (!names) {
    const bool has_exited = names.error().code == ENOENT || names.error().code == ESRCH;
    if (!has_exited) descriptors_known = sockets_known = false;
    return;
  }
  descriptors += names->size();
  for (const std::string& name : *names) {
    if (!sockets_known) return;
    between();
    constexpr std::string_view kSocket = "socket:[";
    std::array<char, 32> buffer{};
    if (::readlinkat(directory.get(), name.c_str(), buffer.data(), buffer.size() - 1) < 0) {
      sockets_known = errno != EACCES && errno != EPERM;
    } else if (const std::string_view target = buffer.data(); target.starts_with(kSocket)) {
      const auto inode = parse_unsigned(split_once(target.substr(kSocket.size()), ']').first);
      sockets.push_back(inode.value_or(0));
    }
  }
}

}  // namespace cgmeter
