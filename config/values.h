#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Parsers of the values of flags. All of these throw BadInput.
namespace cgmeter {

/// As Go spells them: 1, t, true, 0, f, false, in any case.
bool parse_switch(std::string_view text);

using FractionalSeconds = std::chrono::duration<double>;

/// A duration as Go writes it ("500ms", "1m30s", "1.5h"), in days or weeks ("2d", "1w"), or in
/// words ("90 minutes", "an hour"). Nullopt for any other text.
std::optional<FractionalSeconds> duration_in(std::string_view text);
/// As duration_in(), or "0". At most a year.
std::chrono::nanoseconds parse_duration(std::string_view text);
/// As above, but a number without a unit is taken to be in `bare_unit`, such as "s".
std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view bare_unit);
/// Above 0. A number without a unit is seconds.
std::chrono::milliseconds parse_timeout(std::string_view text);

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most);

/// The index of `text` in `choices`.
size_t parse_choice(std::string_view text, const std::vector<std::string>& choices);

/// Returns `pattern` if it is valid RE2.
std::string checked_pattern(std::string_view pattern);

struct ListenAddress {
  std::string host;  ///< empty for every address; IPv6 without its brackets
  uint16_t port = 0;
};

/// ":8080", "127.0.0.1:8080", "[::1]:8080" or "localhost:8080".
ListenAddress parse_listen_address(std::string_view text);

/// The reverse of parse_listen_address(). Puts brackets around an IPv6 host that lacks them.
std::string join_host_port(std::string_view host, std::string_view port);

/// The text of a file that a flag names. Fails if it is unreadable, over 1 MiB, UTF-16 or binary.
std::string read_user_file(const std::string& path);

}  // namespace cgmeter
