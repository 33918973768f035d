#include "base/http_client.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <new>

namespace cgmeter {
namespace {

/// What libcurl's callbacks find out during one request.
struct Transfer {
  HttpReply reply;
  size_t max_bytes = 0;
  int socket_error = 0;  // libcurl doesn't report the errno of socket()
  std::array<char, CURL_ERROR_SIZE> message{};

  static size_t receive(char* bytes, size_t /*one*/, size_t count, Transfer* transfer) noexcept {
    if (transfer->reply.body.size() + count > transfer->max_bytes) return 0;
    transfer->reply.body.append(bytes, count);
    return count;
  }

  static curl_socket_t open_socket(Transfer* transfer, curlsocktype /*purpose*/,
                                   curl_sockaddr* address) noexcept {
    const int fd = ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    transfer->socket_error = fd < 0 ? errno : 0;
    return fd;
  }
};

void set_if_given(CURL* curl, CURLoption option, const std::string& value) {
  if (!value.empty()) ::curl_easy_setopt(curl, option, value.c_str());
}

void apply_options(CURL* curl, const HttpOptions& options) {
  ::curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  ::curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  ::curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  ::curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(options.timeout.count()));
  if (!options.uses_proxy) ::curl_easy_setopt(curl, CURLOPT_PROXY, "");
  set_if_given(curl, CURLOPT_UNIX_SOCKET_PATH, options.unix_socket);
  set_if_given(curl, CURLOPT_USERAGENT, options.user_agent);
  set_if_given(curl, CURLOPT_USERNAME, options.user);
  set_if_given(curl, CURLOPT_PASSWORD, options.password);
  set_if_given(curl, CURLOPT_SSLCERT, options.certificate_file);
  set_if_given(curl, CURLOPT_SSLKEY, options.key_file);
  set_if_given(curl, CURLOPT_CAINFO, options.ca_file);
  if (!options.ca_file.empty()) ::curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  if (options.checks_certificate) return;
  ::curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
  ::curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
}

Error error_of(CURL* curl, CURLcode code, const Transfer& transfer, const HttpOptions& options) {
  long os_error = 0;
  ::curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &os_error);
  if (transfer.socket_error != 0) os_error = transfer.socket_error;
  switch (code) {
    case CURLE_COULDNT_CONNECT:
      if (os_error == 0) break;
      return system_error(static_cast<int>(os_error), "can't connect");
    case CURLE_OPERATION_TIMEDOUT:
      return {ETIMEDOUT, "no answer in time"};
    case CURLE_WRITE_ERROR:
      return {EFBIG, fmt::format("the answer is longer than {} MiB", options.max_mebibytes)};
    case CURLE_PARTIAL_FILE:
      return {EPIPE, "the answer breaks off"};
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return transfer.reply.status != 0 ? Error{EPIPE, "the answer breaks off"}
                                        : Error{EPROTO, "the answer is not HTTP"};
    default:
      break;
  }
  return {code == CURLE_PEER_FAILED_VERIFICATION ? EKEYREJECTED : EIO,
          transfer.message[0] != '\0' ? transfer.message.data() : ::curl_easy_strerror(code)};
}

}  // namespace

Result<HttpReply> http_request(const std::string& url, const HttpOptions& options,
                               const std::string& form) {
  static const CURLcode kStarted = ::curl_global_init(CURL_GLOBAL_DEFAULT);
  Transfer transfer{.max_bytes = options.max_mebibytes << 20};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, ::curl_slist_free_all);
  for (const std::string& header : options.headers)
    headers.reset(::curl_slist_append(headers.release(), header.c_str()));
  const std::unique_ptr<CURL, void (*)(CURL*)> owned(
      kStarted == CURLE_OK ? ::curl_easy_init() : nullptr, ::curl_easy_cleanup);
  CURL* curl = owned.get();
  if (curl == nullptr) return system_error(ENOMEM, "can't start libcurl");

  apply_options(curl, options);
  ::curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  set_if_given(curl, CURLOPT_POSTFIELDS, form);
  ::curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  ::curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer.message.data());
  ::curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &Transfer::receive);
  ::curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  ::curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, &Transfer::open_socket);
  ::curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, &transfer);

  const CURLcode code = ::curl_easy_perform(curl);
  long status = 0;
  ::curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  transfer.reply.status = static_cast<unsigned>(status);
  if (code != CURLE_OK) return error_of(curl, code, transfer, options);
  const char* location = nullptr;
  ::curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
  if (location != nullptr) transfer.reply.location = location;
  return std::move(transfer.reply);
}

void check_http_url(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(::curl_url(), ::curl_url_cleanup);
  const CURLUcode code =
      ::curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_DISALLOW_USER);
  if (code == CURLUE_OK && (url.starts_with("http://") || url.starts_with("https://"))) return;
  if (url.find('@') != std::string::npos)
    throw BadInput("the URL has credentials, which anyone can read in the list of processes");
  throw BadInput(fmt::format("'{}' is not a URL such as http://localhost:8080", url));
}

std::string encode_parameters(const UrlParameters& parameters) {
  std::string encoded;
  for (const auto& [name, value] : parameters) {
    const std::unique_ptr<char, void (*)(void*)> escaped(
        ::curl_easy_escape(nullptr, value.c_str(), static_cast<int>(value.size())), ::curl_free);
    if (!escaped) throw std::bad_alloc();
    encoded += fmt::format("{}{}={}", encoded.empty() ? "" : "&", name, escaped.get());
  }
  return encoded;
}

}  // namespace cgmeter
