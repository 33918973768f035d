#include "config/web_config.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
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
      throw BadInput(fmt::format("the key '{}' is unknown or not implemented", key),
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

TlsConfig parse_tls(const Mapping& members, const std::string& directory) {
  using ClientAuth = TlsConfig::ClientAuth;
  TlsConfig tls{pem(members, "cert", directory), pem(members, "key", directory),
                pem(members, "client_ca", directory)};
  if (tls.certificate.empty() || tls.key.empty()) throw BadInput("needs cert_file and key_file");
  tls.client_auth = static_cast<ClientAuth>(
      choice_at(members, "client_auth_type",
                {"NoClientCert", "RequestClientCert", "RequireAnyClientCert",
                 "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"},
                0));
  const bool verifies = tls.verifies_certificate();
  if (verifies && tls.client_ca.empty())
    throw BadInput("this client_auth_type needs client_ca_file");
  if (const auto names = members.find("client_allowed_sans"); names != members.end()) {
    located(names->first, [&] {
      if (!names->second.IsSequence()) throw BadInput("must be a list");
      for (const YAML::Node& name : names->second) tls.allowed_names.push_back(scalar(name));
    });
  }
  if (!verifies && (!tls.client_ca.empty() || !tls.allowed_names.empty())) {
    throw BadInput("clients would not be verified",
                   "set client_auth_type: RequireAndVerifyClientCert");
  }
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

std::map<std::string, std::string> parse_http(const Mapping& members) {
  if (const std::string http2 = scalar_at(members, "http2");
      !http2.empty() && parse_switch(http2)) {
    throw BadInput("http2 is not implemented", "remove it or set it to false");
  }
  std::map<std::string, std::string> headers;
  if (!members.contains("headers")) return headers;
  const Mapping given = mapping(members.at("headers"),
                                {"Content-Security-Policy", "Strict-Transport-Security",
                                 "X-Content-Type-Options", "X-Frame-Options", "X-XSS-Protection"});
  for (const auto& [name, node] : given) {
    headers[name] = scalar_at(given, name);
    if (!RE2::FullMatch(headers[name], "[ -~]+"))
      throw BadInput(name + ": must be one line of text");
  }
  return headers;
}

/// Avoids YAML::LoadAll(), which at a stray comma makes empty documents until memory runs out.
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
  for (const auto& entry :
       mapping(document, {"tls_server_config", "http_server_config", "basic_auth_users"})) {
    located(entry.first, [&] {
      if (entry.first == "basic_auth_users") {
        config.users = parse_users(mapping(entry.second));
      } else if (entry.first == "http_server_config") {
        config.headers = parse_http(mapping(entry.second, {"http2", "headers"}));
      } else if (const Mapping tls =
                     mapping(entry.second, {"cert", "cert_file", "key", "key_file", "client_ca",
                                            "client_ca_file", "client_auth_type",
                                            "client_allowed_sans", "min_version", "max_version"});
                 !tls.empty()) {
        config.tls = parse_tls(tls, directory);
      }
    });
  }
  return config;
}

}  // namespace

WebConfig parse_web_config(std::string text, const std::string& directory) {
  if (trim(text).empty()) throw BadInput("the file is empty");  // as after a failed copy
  // YAML ends a line at a bare CR. yaml-cpp does not, and a comment would swallow the whole file.
  RE2::GlobalReplace(&text, "\r\n?", "\n");
  try {
    if (has_second_document(text)) {
      throw BadInput("holds more than one YAML document, or a comma that belongs to nothing");
    }
    return parse_web_document(YAML::Load(text), directory);
  } catch (const BadInput& bad) {
    if (text.find("\u00A0") == std::string::npos) throw;
    throw BadInput(bad.what(), "the file has a no-break space");
  } catch (const YAML::DeepRecursion&) {
    throw BadInput("the YAML is nested too deeply");
  } catch (const YAML::Exception& error) {
    const bool tabs = text.find("\n\t") != std::string::npos;
    throw BadInput(fmt::format("broken YAML at line {}: {}", error.mark.line + 1, error.msg),
                   tabs ? "YAML is indented with spaces, not tabs" : "");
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
