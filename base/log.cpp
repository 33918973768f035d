#include "base/log.h"

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <memory>

#include "base/text.h"

namespace cgmeter::log {
namespace {

constexpr const char* kTextPattern = "%Y-%m-%dT%H:%M:%S.%eZ %l %v";
constexpr const char* kJsonPattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","msg":"%v"})";

struct Output {
  Output() {
    logger.set_pattern(kTextPattern, spdlog::pattern_time_type::utc);
    logger.set_error_handler([](const std::string&) {});  // nowhere to report a closed stderr
  }
  spdlog::logger logger{"cgmeter", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<Format> format = Format::text;
  std::atomic<bool> stalled = false;
};

Output& output() {
  static Output instance;
  return instance;
}

/// Waits up to 500 ms for stderr to accept data. After a timeout, later calls don't wait until
/// stderr is writable again, because a stalled log reader must not block the daemon.
bool stderr_is_writable() {
  constexpr int kTimeoutMs = 500;
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  const bool stalled = ::poll(&stream, 1, output().stalled ? 0 : kTimeoutMs) == 0;
  output().stalled = stalled;
  return !stalled;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(static_cast<size_t>(level));
}

}  // namespace

void configure(Level level, Format format) {
  output().format = format;
  output().logger.set_level(to_spdlog(level));
  output().logger.set_pattern(format == Format::json ? kJsonPattern : kTextPattern,
                              spdlog::pattern_time_type::utc);
}

void silence() {
  output().logger.set_level(spdlog::level::off);
}

void write(Level level, std::string_view message) {
  if (!output().logger.should_log(to_spdlog(level)) || !stderr_is_writable()) return;
  const bool json = output().format == Format::json;
  std::string line;
  for (const char c : printable(message)) {
    if (json && (c == '"' || c == '\\')) line += '\\';
    line += c;
  }
  output().logger.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace cgmeter::log
