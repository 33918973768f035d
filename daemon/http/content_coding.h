#pragma once

#include <functional>
#include <string_view>

namespace cgmeter {

enum class ContentCoding { identity, gzip, zstd };

/// The coding with the highest q-value in an Accept-Encoding header. On a tie, zstd is preferred to
/// gzip, which costs more CPU, and either is preferred to identity.
ContentCoding negotiate_coding(std::string_view accept_encoding);

/// For Content-Encoding.
std::string_view coding_name(ContentCoding coding);

/// Returns a body's next piece, which is valid until the next call. Empty at the end.
using BodySource = std::function<std::string_view()>;

/// Compresses piece by piece. The returned source throws std::runtime_error if that fails.
BodySource encode(ContentCoding coding, BodySource source);

}  // namespace cgmeter
