#include "daemon/http/content_coding.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <array>
#include <map>
#include <memory>
#include <stdexcept>

#include "daemon/http/preferences.h"

namespace cgmeter {
namespace {

constexpr size_t kCompressedPieceBytes = size_t{32} << 10;

/// ISA-L's deflate, which is several times faster than zlib's and libdeflate's fastest levels.
class GzipEncoder {
 public:
  explicit GzipEncoder(BodySource source) : source_(std::move(source)) {
    ::isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = 1;
    stream_.level_buf = tables_.data();
    stream_.level_buf_size = static_cast<uint32_t>(tables_.size());
  }

  std::string_view next() {
    stream_.next_out = reinterpret_cast<uint8_t*>(piece_.data());
    stream_.avail_out = static_cast<uint32_t>(piece_.size());
    while (stream_.avail_out > 0 && stream_.internal_state.state != ZSTATE_END) {
      if (stream_.avail_in == 0 && stream_.end_of_stream == 0) {
        const std::string_view input = source_();
        // ISA-L only reads its input, but doesn't declare it const.
        stream_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));  // NOLINT
        stream_.avail_in = static_cast<uint32_t>(input.size());
        stream_.end_of_stream = input.empty() ? 1 : 0;
      }
      if (::isal_deflate(&stream_) != COMP_OK) throw std::runtime_error("gzip failed");
    }
    return {piece_.data(), piece_.size() - stream_.avail_out};
  }

 private:
  BodySource source_;
  isal_zstream stream_{};
  alignas(16) std::array<uint8_t, ISAL_DEF_LVL1_SMALL> tables_{};
  std::array<char, kCompressedPieceBytes> piece_{};
};

class ZstdEncoder {
 public:
  explicit ZstdEncoder(BodySource source)
      : source_(std::move(source)), context_(::ZSTD_createCCtx(), ::ZSTD_freeCCtx) {
    if (!context_) throw std::runtime_error("no memory for zstd");
    ::ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
  }

  std::string_view next() {
    ZSTD_outBuffer output{piece_.data(), piece_.size(), 0};
    while (output.pos < output.size && !finished_) {
      if (input_.pos == input_.size && !ending_) {
        const std::string_view text = source_();
        input_ = {text.data(), text.size(), 0};
        ending_ = text.empty();
      }
      const size_t left = ::ZSTD_compressStream2(context_.get(), &output, &input_,
                                                 ending_ ? ZSTD_e_end : ZSTD_e_continue);
      if (::ZSTD_isError(left) != 0) throw std::runtime_error(::ZSTD_getErrorName(left));
      finished_ = ending_ && left == 0;
    }
    return {piece_.data(), output.pos};
  }

 private:
  BodySource source_;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_;
  ZSTD_inBuffer input_{};
  bool ending_ = false;
  bool finished_ = false;
  std::array<char, kCompressedPieceBytes> piece_{};
};

/// Creates the encoder when the first piece is read, so that a failure ends only that response.
template <typename Encoder>
BodySource encode_with(BodySource source) {
  return [source = std::move(source), encoder = std::shared_ptr<Encoder>()]() mutable {
    if (!encoder) encoder = std::make_shared<Encoder>(std::move(source));
    return encoder->next();
  };
}

}  // namespace

ContentCoding negotiate_coding(std::string_view accept_encoding) {
  std::map<std::string, double, std::less<>> weights;
  for (const auto& [name, parameters, weight] : parse_preferences(accept_encoding))
    weights.emplace(name == "x-gzip" ? "gzip" : name, weight);
  const auto weight_of = [&](ContentCoding coding) {
    auto found = weights.find(coding_name(coding));
    // Clients that say "*" expect gzip, so zstd has to be asked for by name.
    if (found == weights.end() && coding != ContentCoding::zstd) found = weights.find("*");
    return found == weights.end() ? 0 : found->second;
  };
  ContentCoding best = ContentCoding::identity;
  for (const ContentCoding coding : {ContentCoding::gzip, ContentCoding::zstd}) {
    if (weight_of(coding) > 0 && weight_of(coding) >= weight_of(best)) best = coding;
  }
  return best;
}

std::string_view coding_name(ContentCoding coding) {
  constexpr std::array kNames{"identity", "gzip", "zstd"};
  return kNames.at(static_cast<size_t>(coding));
}

BodySource encode(ContentCoding coding, BodySource source) {
  if (coding == ContentCoding::gzip) return encode_with<GzipEncoder>(std::move(source));
  if (coding == ContentCoding::zstd) return encode_with<ZstdEncoder>(std::move(source));
  return source;
}

}  // namespace cgmeter
