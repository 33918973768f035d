#include "daemon/http/exchange.h"

#include "base/text.h"

namespace cgmeter {

Response streamed(const Request& request, std::string content_type, BodySource body) {
  const ContentCoding coding = negotiate_coding(request.header("accept-encoding"));
  Response response{200,
                    "",
                    {{"Content-Type", std::move(content_type)},
                     {"Cache-Control", "no-store"},
                     {"Vary", "Accept-Encoding"},
                     {"X-Content-Type-Options", "nosniff"}},
                    encode(coding, std::move(body))};
  if (coding != ContentCoding::identity) response.headers["Content-Encoding"] = coding_name(coding);
  return response;
}

Response refusal(unsigned status, std::string_view message) {
  Response response{status, printable(message) + "\n"};
  response.headers["X-Content-Type-Options"] = "nosniff";
  return response;
}

Response failure_response() {
  return {500, "failed; the daemon's log has the cause\n"};
}

}  // namespace cgmeter
