#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/event_loop.h"

namespace cgmeter {

/// Checks passwords against bcrypt hashes. bcrypt is slow by design, so it runs on a separate
/// thread and its results are cached: wrong guesses never delay a scraper that has already
/// authenticated. Use it on the HTTP thread only.
class BasicAuth {
 public:
  enum class Verdict { allowed, denied, busy };
  using Reply = std::function<void(Verdict)>;

  explicit BasicAuth(EventLoop& http_loop) : http_loop_(http_loop) {}

  /// `users` must not be empty. Calls `reply` at once or later, on the HTTP thread.
  void check(std::string_view authorization, const std::map<std::string, std::string>& users,
             Reply reply);

 private:
  using Digest = std::array<unsigned char, 32>;  // of user, password and hash

  bool start_hashing();
  void finish(const Digest& digest, bool matches);

  EventLoop& http_loop_;
  std::set<Digest> accepted_;
  std::set<Digest> rejected_;
  std::map<Digest, std::vector<Reply>> in_progress_;
  bool start_failed_ = false;
  EventLoop hashing_loop_;
  std::optional<LoopThread> hashing_thread_;  // started when it is first needed
};

}  // namespace cgmeter
