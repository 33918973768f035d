#include "daemon/http/security/basic_auth.h"

#include <crypt.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>

#include <memory>
#include <system_error>

#include "base/log.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxQueuedHashes = 16;
/// Right and wrong passwords each have a cache of this size. A full cache is emptied.
constexpr size_t kMaxCachedVerdicts = 1024;

/// "user:password", or nothing if the header is not basic auth.
std::optional<std::string> decode_credentials(std::string_view authorization) {
  if (to_lower(take_word(authorization)) != "basic") return std::nullopt;
  std::string encoded(take_word(authorization));
  const gnutls_datum_t input{reinterpret_cast<unsigned char*>(encoded.data()),
                             static_cast<unsigned>(encoded.size())};
  gnutls_datum_t output{};
  if (encoded.empty() || ::gnutls_base64_decode2(&input, &output) != 0) return std::nullopt;
  const std::unique_ptr<unsigned char, gnutls_free_function> owned(output.data, gnutls_free);
  std::string credentials(reinterpret_cast<const char*>(output.data), output.size);
  if (credentials.find('\0') != std::string::npos) return std::nullopt;  // crypt would stop there
  return credentials;
}

bool bcrypt_matches(const std::string& password, const std::string& hash) {
  const auto work = std::make_unique<crypt_data>();
  const char* computed = ::crypt_rn(password.c_str(), hash.c_str(), work.get(), sizeof *work);
  return computed != nullptr && ::gnutls_memcmp(computed, hash.c_str(), hash.size() + 1) == 0;
}

}  // namespace

void BasicAuth::check(std::string_view authorization,
                      const std::map<std::string, std::string>& users, Reply reply) {
  const auto credentials = decode_credentials(authorization);
  if (!credentials) return reply(Verdict::denied);
  const auto [name, password] = split_once(*credentials, ':');
  const auto user = users.find(std::string(name));
  // An unknown user's password is checked against the first user's hash, so that the response time
  // doesn't reveal which user names exist.
  const bool known = user != users.end();
  const std::string& hash = (known ? user : users.begin())->second;

  const std::string everything = (known ? "1" : "0") + hash + *credentials;
  Digest digest{};
  if (::gnutls_hash_fast(GNUTLS_DIG_SHA256, everything.data(), everything.size(), digest.data()) !=
      0) {
    return reply(Verdict::busy);
  }
  if (accepted_.contains(digest)) return reply(Verdict::allowed);
  if (rejected_.contains(digest)) return reply(Verdict::denied);
  if (!in_progress_.contains(digest)) {
    if (in_progress_.size() >= kMaxQueuedHashes || !start_hashing()) return reply(Verdict::busy);
    hashing_loop_.post([this, digest, known, hash, secret = std::string(password)] {
      const bool matches = bcrypt_matches(secret, hash) && known;
      http_loop_.post([this, digest, matches] { finish(digest, matches); });
    });
  }
  in_progress_[digest].push_back(std::move(reply));
}

bool BasicAuth::start_hashing() {
  try {
    if (!hashing_thread_) hashing_thread_.emplace(hashing_loop_);
  } catch (const std::system_error& failure) {
    if (!std::exchange(start_failed_, true))
      log::warn("can't start checking passwords: {}", failure.what());
  }
  return hashing_thread_.has_value();
}

void BasicAuth::finish(const Digest& digest, bool matches) {
  std::set<Digest>& verdicts = matches ? accepted_ : rejected_;
  if (verdicts.size() >= kMaxCachedVerdicts) verdicts.clear();
  verdicts.insert(digest);
  const auto waiting = in_progress_.extract(digest);
  for (const Reply& reply : waiting.mapped()) reply(matches ? Verdict::allowed : Verdict::denied);
}

}  // namespace cgmeter
