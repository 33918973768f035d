#include "daemon/remote/server.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "base/version.h"
#include "config/values.h"

namespace cgmeter {
namespace {

constexpr const char* kSecretsRemedy =
    "anyone can read a command's arguments, so use --password-file, --token-file or --header @FILE";

/// The lines that aren't blank, without the white space around them or a byte order mark.
std::vector<std::string> lines_of_file(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_user_file(path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> lines = split_list(text, '\n');
  if (lines.empty()) throw BadInput(path + ": the file is empty");
  return lines;
}

std::string secret_in_file(const std::string& path) {
  std::vector<std::string> lines = lines_of_file(path);
  if (lines.size() > 1) throw BadInput(path + ": the file has more than one line");
  return std::move(lines.front());
}

bool is_authorization(const std::string& header) {
  return to_lower(split_once(header, ':').first).ends_with("authorization");
}

/// Extracts the error message from the body of an error response: the `error` member of
/// Prometheus's JSON, or else the first line of text. Returns "" for HTML.
std::string reason_in(const std::string& body) {
  constexpr size_t kLongestReason = 300;
  const auto json = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  const bool has_error = json.is_object() && json.contains("error") && json["error"].is_string();
  const std::string text = has_error ? json["error"].get<std::string>() : body;
  const std::string_view line = trim(split_once(text, '\n').first);
  return line.starts_with('<') ? "" : std::string(truncated(line, kLongestReason));
}

}  // namespace

void RemoteServer::add_url_flag(CommandLine& command_line, const std::string& name,
                                const std::string& help) {
  command_line.add_value(name, "URL", help, [this, name](const std::string& value) {
    if (!url_flag_.empty() && url_flag_ != name) throw BadInput("it doesn't go with " + url_flag_);
    url_flag_ = name;
    url_ = trim(value);
    if (url_.find("://") == std::string::npos)
      url_.insert(0, url_.starts_with(':') ? "http://localhost" : "http://");
    if (url_.find_first_of("?#") != std::string::npos)
      throw BadInput("the URL must end before its ? or #");
    check_http_url(url_);
    http_.uses_proxy = !RE2::PartialMatch(url_, R"(^\w+://(localhost|127[.\d]+|\[::1\])([:/]|$))");
    url_.erase(url_.find_last_not_of('/') + 1);
  });
}

void RemoteServer::add_connection_flags(CommandLine& command_line) {
  http_.user_agent = fmt::format("cgmeter/{}", version());
  const auto add = [&](const char* name, const char* placeholder, const char* help,
                       const std::function<void(const std::string&)>& handle) {
    command_line.add_value(name, placeholder, help, [this, handle](const std::string& value) {
      has_connection_flags_ = true;
      handle(value);
    });
  };
  const auto add_file = [&](const char* name, const char* help, std::string& path) {
    add(name, "FILE", help, [&path](const std::string& value) {
      read_user_file(value);  // for a clearer message than libcurl's
      path = value;
    });
  };
  command_line.begin_group("Reaching the server");
  add("--user", "NAME", "For basic authentication", [this](const std::string& name) {
    if (name.find(':') != std::string::npos)
      throw BadInput("it must be a name alone", kSecretsRemedy);
    http_.user = name;
  });
  add("--password-file", "FILE", "That user's password",
      [this](const std::string& path) { http_.password = secret_in_file(path); });
  add("--token-file", "FILE", "A bearer token", [this](const std::string& path) {
    add_header("Authorization: Bearer " + secret_in_file(path), /*is_from_file=*/true);
  });
  add("--header", "HEADER", "Such as 'X-Scope-OrgID: shop', or @FILE with one on each line",
      [this](const std::string& value) {
        if (!value.starts_with('@')) return add_header(value, /*is_from_file=*/false);
        for (const std::string& line : lines_of_file(value.substr(1))) {
          if (!line.starts_with('#')) add_header(line, /*is_from_file=*/true);
        }
      });
  add_file("--ca-file", "The authorities to trust, in place of the system's", http_.ca_file);
  add_file("--cert-file", "A client certificate", http_.certificate_file);
  add_file("--key-file", "That certificate's key", http_.key_file);
  command_line.add_switch("--insecure", "Accept any certificate", [this] {
    has_connection_flags_ = true;
    http_.checks_certificate = false;
  });
  add("--timeout", "DURATION", "How long to wait for each answer (30s)",
      [this](const std::string& value) { http_.timeout = parse_timeout(value); });
  command_line.refuse("--password,--token,--bearer-token", kSecretsRemedy);
}

// The error messages never quote the header, because it may hold a secret.
void RemoteServer::add_header(const std::string& header, bool is_from_file) {
  static const RE2 kHeader(R"([-!#$%&'*+.^_`|~0-9A-Za-z]+:[ \t]*[!-~][ -~\t]*)");
  if (!RE2::FullMatch(header, kHeader))
    throw BadInput("a header must be like 'Name: value', in printable ASCII");
  if (!is_from_file && is_authorization(header))
    throw BadInput("that header has credentials", kSecretsRemedy);
  http_.headers.push_back(header);
}

void RemoteServer::check() const {
  if (url_.empty() && has_connection_flags_)
    throw BadInput("the flags for reaching a server need its URL");
  if (http_.user.empty() != http_.password.empty())
    throw BadInput("--user and --password-file need each other");
  if (!http_.key_file.empty() && http_.certificate_file.empty())
    throw BadInput("--key-file needs --cert-file");
  if (!http_.user.empty() && std::ranges::any_of(http_.headers, [](const std::string& header) {
        return to_lower(header).starts_with("authorization:");
      }))
    throw BadInput("--user doesn't go with a token");
}

nlohmann::ordered_json RemoteServer::ask(Method method, const std::string& path,
                                         const UrlParameters& parameters,
                                         std::chrono::milliseconds extra_timeout) const {
  HttpOptions http = http_;
  http.timeout += extra_timeout;
  const std::string encoded = encode_parameters(parameters);
  const auto reply = method == Method::post ? http_request(url_ + path, http, encoded)
                                            : http_request(url_ + path + "?" + encoded, http);
  if (!reply) {
    const int code = reply.error().code;
    const char* remedy = "";
    if (code == ETIMEDOUT) remedy = "--timeout waits for longer";
    if (code == EKEYREJECTED) remedy = "give its authority's certificate with --ca-file";
    if (code == EPROTO && url_.starts_with("http:")) remedy = "it may want https";
    fail(reply.error().message, remedy);
  }
  if (reply->status != 200) reject(path, *reply);
  auto json = nlohmann::ordered_json::parse(reply->body, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object())
    fail("the answer is not the JSON of " + path, "see whether that URL leads to a login page");
  return json;
}

void RemoteServer::fail(const std::string& message, std::string remedy) const {
  throw Failure({0, url_ + ": " + message, std::move(remedy)});
}

void RemoteServer::reject(const std::string& path, const HttpReply& reply) const {
  const std::string status = fmt::format("status {}", reply.status);
  if (reply.status == 401 || reply.status == 403) {
    const bool has_sent =
        !http_.user.empty() || std::ranges::any_of(http_.headers, is_authorization);
    fail(status + (has_sent ? ": it refuses these credentials" : ": it wants credentials"),
         "see --user, --token-file, --cert-file and --header");
  }
  if (reply.status == 404 || reply.status == 405)
    fail(fmt::format("{}: it has no {}", status, path),
         "give the URL up to that path, with any prefix");
  // Omit the redirect's query string: for a login page it may hold a secret.
  if (!reply.location.empty())
    fail(fmt::format("{}: it redirects to {}", status, split_once(reply.location, '?').first));
  const std::string reason = reason_in(reply.body);
  if (reply.status == 422 && url_flag_ == "--url") throw BadInput(reason);
  fail(reason.empty() ? status : status + ": " + reason);
}

}  // namespace cgmeter
