#pragma once

#include <string>
#include <vector>

/// Each command takes the arguments after its name, and returns the exit status. It throws
/// BadInput for status 2, and any other exception for status 1.
namespace cgmeter {

using Arguments = std::vector<std::string>;

inline constexpr int kExitBadInput = 2;

/// `commands` lists the other commands, for --help.
int run_daemon(const Arguments& arguments, const std::string& commands);
int run_why(const Arguments& arguments);
int run_top(const Arguments& arguments);
int run_stat(const Arguments& arguments);
int run_check(const Arguments& arguments);
int run_events(const Arguments& arguments);
int run_list(const Arguments& arguments);
int run_health(const Arguments& arguments);
int run_reload(const Arguments& arguments);
int run_rules(const Arguments& arguments);

}  // namespace cgmeter
