#include "collectors/bpf/skeleton.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "collectors/kernel/selinux.h"

namespace cgmeter {
namespace {

/// Why the verifier rejected this thread's latest load. This is thread-local because libbpf's print
/// callback takes no context argument.
std::string& last_verifier_reason() {
  thread_local std::string reason;
  return reason;
}

__attribute__((format(printf, 2, 0))) int write_libbpf_message(libbpf_print_level level,
                                                               const char* format,
                                                               va_list arguments) {
  constexpr size_t kMaxLoggedBytes = 4096;
  if (level == LIBBPF_DEBUG) return 0;
  char* formatted = nullptr;
  const int length = ::vasprintf(&formatted, format, arguments);
  if (length < 0) return length;
  const std::unique_ptr<char, void (*)(void*)> owner(formatted, std::free);
  const std::string_view message = trim(formatted);
  if (std::string reason = verifier_reason(message); !reason.empty()) {
    last_verifier_reason() = std::move(reason);
  }
  log::write(log::Level::debug,
             message.substr(message.size() - std::min(message.size(), kMaxLoggedBytes)));
  return length;
}

}  // namespace

KernelVersion parse_kernel_version(std::string_view release) {
  const auto [major, rest] = split_once(release, '.');
  const std::string_view minor = rest.substr(0, rest.find_first_not_of("0123456789"));
  return {parse_unsigned(major).value_or(0), parse_unsigned(minor).value_or(0)};
}

KernelVersion running_kernel_version() {
  utsname system{};
  ::uname(&system);
  return parse_kernel_version(static_cast<const char*>(system.release));
}

Error with_bpf_remedy(Error error, std::string_view kernel_needs, const Paths& paths) {
  const KernelVersion running = running_kernel_version();
  // The verifier's message names a helper that the program may not call, and only lockdown forbids
  // these two helpers. libbpf falls back to bpf_probe_read if bpf_probe_read_kernel is forbidden.
  const auto names_helper = [&](std::string_view helper) {
    return error.message.find(helper) != std::string::npos;
  };
  if (names_helper("bpf_probe_read#") || names_helper("bpf_probe_read_kernel#")) {
    error.remedy =
        "the kernel's lockdown=confidentiality forbids reading its memory: boot with "
        "lockdown=integrity";
  } else if (running < KernelVersion(5, 10)) {
    error.remedy = "it needs Linux 5.10 or later";
  } else if (error.code == EPERM) {
    error.remedy = running < KernelVersion(5, 11)
                       ? "it needs root, or CAP_BPF and CAP_PERFMON, and on this kernel no limit "
                         "on locked memory"
                       : "it needs root, or CAP_BPF and CAP_PERFMON, and a seccomp profile that "
                         "allows bpf";
  } else if (!is_shortage(error.code)) {
    error.remedy = fmt::format(
        "it needs a kernel with BTF (/sys/kernel/btf/vmlinux){}, and --log.level=debug shows the "
        "details",
        kernel_needs);
  }
  return with_selinux_remedy(std::move(error), paths);
}

Result<uint32_t> count_possible_cpus() {
  const int cpus = ::libbpf_num_possible_cpus();
  if (cpus < 0) return system_error(-cpus, "can't count the possible CPUs");
  return static_cast<uint32_t>(cpus);
}

uint32_t lru_entries_for(uint32_t entries) {
  return entries + 128 * static_cast<uint32_t>(::sysconf(_SC_NPROCESSORS_ONLN));
}

void log_libbpf() {
  last_verifier_reason().clear();
  ::libbpf_set_print(write_libbpf_message);
}

Error load_error(int code) {
  Error error = system_error(code, "can't load the BPF program");
  if (!last_verifier_reason().empty()) error.message += " (" + last_verifier_reason() + ")";
  return error;
}

std::string verifier_reason(std::string_view message) {
  constexpr size_t kMaxLines = 2;
  constexpr size_t kMaxLineBytes = 200;
  const size_t begin = message.find("-- BEGIN PROG LOAD LOG --");
  if (begin == std::string_view::npos) return {};
  message.remove_prefix(begin);
  take_line(message);
  std::vector<std::string> lines;  // since the last instruction or line of source
  while (!message.empty()) {
    const std::string_view line = trim(take_line(message));
    if (line.starts_with("processed ") || line.starts_with("-- END")) break;
    // Linux 7.3 follows the error with a report for the program's author.
    if (!lines.empty() && line.starts_with("Verification failed:")) break;
    if (line.starts_with(';') || parse_unsigned(split_once(line, ':').first)) {
      lines.clear();
    } else if (!line.empty()) {
      if (lines.size() == kMaxLines) lines.erase(lines.begin());
      lines.emplace_back(line.substr(0, kMaxLineBytes));
    }
  }
  return join(lines, ": ");
}

}  // namespace cgmeter
