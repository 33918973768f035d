// Formats numbers for the sentences of a verdict.
#pragma once

#include <string>

namespace cgmeter {

/// "41%"
std::string say_percent(double share);
/// "41%" or "all"
std::string say_part(double share);
/// "1.5 GiB"
std::string say_bytes(double bytes);
/// "250 ms"
std::string say_duration(double seconds);
/// "0.25 CPUs"
std::string say_cpus(double cpus);
/// "once" or "3 times"
std::string say_times(double count);

}  // namespace cgmeter
