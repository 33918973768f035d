#include "config/web_config.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "config/tls_algorithms.h"
#include "config/values.h"

namespace cgmeter {
namespace {

using Mapping = std::map<std::string, YAML::Node>;

std::string scalar(const YAML::Node& node) {
  if (!node.IsScalar()) throw BadInput("must be a single value");
  return node.Scalar();
}

/// An empty `allowed` accepts any key.
Mapping mapping(const YAML::Node& node, const std::vector<std::string>& allowed = {}) {
  Mapping members;
  if (node.IsNull()) return members;
  if (!node.IsMap()) throw BadInput("must be a mapping of keys to values");
  for (const auto& member : node) {
    const std::string key = located("a key", [&] { return scalar(member.first); });
    if (!allowed.empty() && std::count(allowed.begin(), allowed.end(), key) == 0) {
      const std::string hint = did_you_mean(key, allowed);
      throw BadInput(fmt::format("the key '{}' is unknown", key),
                     hint.empty() ? "there are " + join(allowed, ", ") : hint);
    }
    if (!members.emplace(key, member.second).second) {
      throw BadInput("the key '" + key + "' is given twice");
    }
  }
  return members;
}

/// Empty if the key is missing or has no value.
std::string scalar_at(const Mapping& members, const std::string& key) {
  const auto found = members.find(key);
  if (found == members.end() || found->second.IsNull()) return "";
  return located(key, [&] { return scalar(found->second); });
}

/// The text given under `key`, or in the file named under `key`_file.
std::string pem(const Mapping& members, const std::string& key, const std::string& directory) {
  const std::string file = scalar_at(members, key + "_file");
  std::string text = scalar_at(members, key);
  if (file.empty()) return text;
  if (!text.empty()) throw BadInput(fmt::format("give {0} or {0}_file, not both", key));
  return located(key + "_file", [&] {
    std::string read = read_user_file(file.starts_with('/') ? file : join_path(directory, file));
    if (read.empty()) throw BadInput(file + " is empty");
    return read;
  });
}

size_t choice_at(const Mapping& members, const std::string& key,
                 const std::vector<std::string>& choices, size_t otherwise) {
  const std::string value = scalar_at(members, key);
  return value.empty() ? otherwise : located(key, [&] { return parse_choice(value, choices); });
}

/// False if the key is missing or has no value.
bool switch_at(const Mapping& members, const std::string& key) {
  const std::string value = scalar_at(members, key);
  bool on = false;  // YAML has yes, no, on and off too
  if (value.empty() || YAML::convert<bool>::decode(members.at(key), on)) return on;
  return located(key, [&] { return parse_switch(value); });
}

std::vector<std::string> scalars(const YAML::Node& node) {
  if (!node.IsSequence()) throw BadInput("must be a list");
  std::vector<std::string> values;
  for (const YAML::Node& value : node) values.push_back(scalar(value));
  return values;
}

/// The list under `key`. Each item must be one of `choices`, and is returned with the spelling in
/// `choices`. Empty if the key has no value.
std::vector<std::string> choices_at(const Mapping& members, const std::string& key,
                                    const std::vector<std::string>& choices) {
  const auto found = members.find(key);
  if (found == members.end() || found->second.IsNull()) return {};
  return located(key, [&] {
    std::vector<std::string> chosen = scalars(found->second);
    for (std::string& name : chosen) name = choices[parse_choice(name, choices)];
    return chosen;
  });
}

std::vector<std::string> cipher_suite_names() {
  std::vector<std::string> names;
  for (const std::string_view prefix : {kEcdsaSuitePrefix, kRsaSuitePrefix}) {
    for (const TlsAlgorithm& cipher : kTls12Ciphers) {
      names.push_back(fmt::format("{}{}", prefix, cipher.name));
    }
  }
  for (const TlsAlgorithm& suite : kTls13Suites) names.emplace_back(suite.name);
  return names;
}

std::vector<std::string> curve_names() {
  std::vector<std::string> names(kTlsCurves.size());
  std::ranges::transform(kTlsCurves, names.begin(), &TlsAlgorithm::name);
  return names;
}

void parse_client_auth(const Mapping& members, TlsConfig& tls) {
  using ClientAuth = TlsConfig::ClientAuth;
  // In the order of the enum, and then an older name of RequireAnyClientCert.
  const std::vector<std::string> types{"NoClientCert",
                                       "RequestClientCert",
                                       "RequireAnyClientCert",
                                       "VerifyClientCertIfGiven",
                                       "RequireAndVerifyClientCert",
                                       "RequireClientCert"};
  const size_t type = choice_at(members, "client_auth_type", types, 0);
  tls.client_auth =
      type == types.size() - 1 ? ClientAuth::require_any : static_cast<ClientAuth>(type);
  if (const auto names = members.find("client_allowed_sans"); names != members.end()) {
    tls.allowed_names = located(names->first, [&] { return scalars(names->second); });
  }
  if (tls.client_auth == ClientAuth::none) {
    if (!tls.client_ca.empty() || (tls.allowed_names && !tls.allowed_names->empty())) {
      throw BadInput("clients would not be verified",
                     "set client_auth_type: RequireAndVerifyClientCert");
    }
    tls.allowed_names.reset();
  }
  if (tls.verifies_certificate() && tls.demands_certificate() && tls.client_ca.empty()) {
    throw BadInput("this client_auth_type needs client_ca_file");
  }
}

std::optional<TlsConfig> parse_tls(const YAML::Node& section, const std::string& directory) {
  const Mapping members =
      mapping(section, {"cert", "cert_file", "key", "key_file", "client_ca", "client_ca_file",
                        "client_auth_type", "client_allowed_sans", "min_version", "max_version",
                        "cipher_suites", "curve_preferences", "prefer_server_cipher_suites"});
  if (members.empty()) return std::nullopt;
  TlsConfig tls{pem(members, "cert", directory), pem(members, "key", directory),
                pem(members, "client_ca", directory)};
  if (tls.certificate.empty() || tls.key.empty()) throw BadInput("needs cert_file and key_file");
  parse_client_auth(members, tls);
  tls.cipher_suites = choices_at(members, "cipher_suites", cipher_suite_names());
  tls.curves = choices_at(members, "curve_preferences", curve_names());
  switch_at(members, "prefer_server_cipher_suites");  // only validated: Go ignores this key too
  const std::vector<std::string> versions{"TLS10", "TLS11", "TLS12", "TLS13"};
  tls.min_version = choice_at(members, "min_version", versions, tls.min_version);
  tls.max_version = choice_at(members, "max_version", versions, tls.max_version);
  if (tls.min_version > tls.max_version) throw BadInput("min_version is above max_version");
  return tls;
}

std::map<std::string, std::string> parse_users(const Mapping& members) {
  std::map<std::string, std::string> users;
  for (const auto& [name, node] : members) {
    users[name] = scalar_at(members, name);
    if (!RE2::FullMatch(users[name], R"(\$2[aby]\$(0[4-9]|[12][0-9]|3[01])\$[./A-Za-z0-9]{53})")) {
      throw BadInput(name + ": not a bcrypt hash", "`htpasswd -nBC 10 NAME` makes one");
    }
  }
  return users;
}

std::map<std::string, std::string> parse_headers(const YAML::Node& section) {
  const Mapping given =
      mapping(section, {"Content-Security-Policy", "Strict-Transport-Security",
                        "X-Content-Type-Options", "X-Frame-Options", "X-XSS-Protection"});
  std::map<std::string, std::string> headers;
  for (const auto& [name, node] : given) {
    const std::string value(trim(scalar_at(given, name)));
    if (value.empty()) continue;
    if (!RE2::FullMatch(value, "[ -~]+")) throw BadInput(name + ": must be one line of ASCII text");
    headers[name] = value;
  }
  return headers;
}

std::optional<RateLimit> parse_rate_limit(const Mapping& members) {
  RateLimit limit;
  if (const std::string interval = scalar_at(members, "interval"); !interval.empty()) {
    limit.interval = located("interval", [&] { return parse_duration(interval); });
  }
  if (const std::string burst = scalar_at(members, "burst"); !burst.empty()) {
    limit.burst = located(
        "burst", [&] { return parse_count(burst, 0, std::numeric_limits<int64_t>::max()); });
  }
  if (limit.interval.count() == 0) return std::nullopt;
  return limit;
}

/// The remedy if a line has a tab in its indentation, or else "".
std::string remedy_for_tab(std::string_view text) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(std::string_view("\uFEFF").size());
  if (trim(text).starts_with('{')) return "";  // as in JSON, where tabs are allowed
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      return fmt::format("line {} has a tab, and YAML is indented with spaces, not tabs", number);
    }
  }
  return "";
}

/// The remedy if the text has a no-break space, or else "".
std::string remedy_for_no_break_space(std::string_view text) {
  return text.find("\u00A0") == std::string_view::npos ? "" : "the file has a no-break space";
}

BadInput syntax_error(std::string message, std::string_view text) {
  const std::string tab = remedy_for_tab(text);
  return BadInput(std::move(message), tab.empty() ? remedy_for_no_break_space(text) : tab);
}

/// Avoids YAML::LoadAll(), which after a stray comma produces empty documents until memory runs
/// out.
bool has_second_document(const std::string& text) {
  struct : YAML::EventHandler {
    void OnDocumentStart(const YAML::Mark&) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  const std::string&) override {}
    void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                         YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                    YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
  } ignore;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  parser.HandleNextDocument(ignore);
  return parser.HandleNextDocument(ignore);
}

WebConfig parse_web_document(const YAML::Node& document, const std::string& directory) {
  WebConfig config;
  for (const auto& entry : mapping(document, {"tls_server_config", "http_server_config",
                                              "basic_auth_users", "rate_limit"})) {
    located(entry.first, [&] {
      if (entry.first == "basic_auth_users") {
        config.users = parse_users(mapping(entry.second));
      } else if (entry.first == "http_server_config") {
        const Mapping http = mapping(entry.second, {"http2", "headers"});
        config.asks_for_http2 = switch_at(http, "http2");
        if (http.contains("headers")) config.headers = parse_headers(http.at("headers"));
      } else if (entry.first == "rate_limit") {
        config.rate_limit = parse_rate_limit(mapping(entry.second, {"interval", "burst"}));
      } else {
        config.tls = parse_tls(entry.second, directory);
      }
    });
  }
  return config;
}

}  // namespace

WebConfig parse_web_config(std::string text, const std::string& directory) {
  if (trim(text).empty()) throw BadInput("the file is empty");  // as after a failed copy
  // Normalise line ends. YAML ends a line at a bare CR but yaml-cpp does not, so a comment would
  // otherwise swallow the rest of the file.
  RE2::GlobalReplace(&text, "\r\n?", "\n");
  try {
    if (has_second_document(text)) {
      throw syntax_error("holds more than one YAML document, or a comma that belongs to nothing",
                         text);
    }
    return parse_web_document(YAML::Load(text), directory);
  } catch (const BadInput& bad) {
    const std::string remedy = remedy_for_no_break_space(text);
    if (remedy.empty() || remedy == bad.error().remedy) throw;
    throw BadInput(bad.what(), remedy);
  } catch (const YAML::DeepRecursion&) {
    throw BadInput("the YAML is nested too deeply");
  } catch (const YAML::Exception& error) {
    throw syntax_error(fmt::format("broken YAML at line {}: {}", error.mark.line + 1, error.msg),
                       text);
  }
}

WebConfig load_web_config(const std::string& path) {
  const std::string text = read_user_file(path);
  const size_t slash = path.rfind('/');
  return located(path, [&] {
    return parse_web_config(text, slash == std::string::npos ? "." : path.substr(0, slash + 1));
  });
}

}  // namespace cgmeter
