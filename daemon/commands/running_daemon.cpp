#include "daemon/commands/running_daemon.h"

#include <fmt/core.h>
#include <unistd.h>

#include <climits>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

/// The target of /proc/PID/NAME. Empty if the process has exited or access is denied.
std::string process_link(const std::string& pid, const char* name) {
  std::string target(PATH_MAX, '\0');
  const ssize_t length =
      ::readlink(fmt::format("/proc/{}/{}", pid, name).c_str(), target.data(), target.size());
  target.resize(length > 0 ? static_cast<size_t>(length) : 0);
  constexpr std::string_view kDeletedSuffix = " (deleted)";
  if (target.ends_with(kDeletedSuffix)) target.resize(target.size() - kDeletedSuffix.size());
  return target;
}

/// The NUL-terminated words in /proc/PID/NAME. Empty if the process has exited.
Arguments process_words(const std::string& pid, const char* name) {
  Arguments words;
  const auto text = read_file(fmt::format("/proc/{}/{}", pid, name));
  if (!text) return words;
  for (std::string_view rest = *text; !rest.empty();) {
    const auto [word, after] = split_once(rest, '\0');
    words.emplace_back(word);
    rest = after;
  }
  return words;
}

/// How many words of /proc/PID/cmdline precede the arguments: the program's name and, in the
/// release archive, the options that the launcher passes to the dynamic loader.
size_t words_before_arguments(const Arguments& own_arguments) {
  const size_t words = process_words("self", "cmdline").size();
  const size_t from_command_on = own_arguments.size() + 1;
  return words > from_command_on ? words - from_command_on : 1;
}

}  // namespace

void RunningDaemon::add_address_to(Flags& flags) const {
  for (const std::string& variable : process_words(pid, "environ")) {
    const auto [name, address] = split_once(variable, '=');
    if (name != kListenAddressVariable || address.empty()) continue;
    flags.implied.insert(flags.implied.begin(),
                         {"web.listen-address", std::string(address), kListenAddressVariable});
  }
}

std::optional<RunningDaemon> find_running_daemon(const Arguments& own_arguments) {
  const size_t skipped = words_before_arguments(own_arguments);
  const auto names = list_directory("/proc", Entries::directories);
  if (!names) return std::nullopt;
  std::optional<RunningDaemon> found;
  for (const std::string& pid : *names) {
    const auto shares = [&](const char* link) {
      return process_link(pid, link) == process_link("self", link);
    };
    if (!parse_unsigned(pid) || !shares("exe") || !shares("ns/net")) continue;
    Arguments arguments = process_words(pid, "cmdline");
    if (arguments.size() < skipped) continue;
    arguments.erase(arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(skipped));
    if (!arguments.empty() && !arguments[0].starts_with('-')) continue;  // a subcommand
    found = {pid, std::move(arguments)};
    if (shares("ns/mnt")) break;
  }
  return found;
}

}  // namespace cgmeter
