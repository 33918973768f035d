#pragma once

#include <optional>
#include <string_view>

#include "collectors/kernel/net_parse.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {

/// The totals of "tcp", "tcp6", "udp" or "udp6" in the network namespace of a process.
std::optional<SocketTable> read_socket_table(ProcFiles& proc, int pid, std::string_view protocol);

}  // namespace cgmeter
