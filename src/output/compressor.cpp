#include "output/compressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "dalang/error.h"

namespace dalang {
namespace {

constexpr size_t kBlockBytes = size_t{64} << 10;

class Gzip : public Compressor {
 public:
  explicit Gzip(ByteSink sink) : sink_(std::move(sink)) {
    constexpr int kWithGzipHeader = MAX_WBITS + 16;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWithGzipHeader, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() override { deflateEnd(&stream_); }

  void write(std::string_view bytes) override {
    // zlib counts in 32 bits.
    for (size_t start = 0; start < bytes.size(); start += kBlockBytes)
      run(bytes.substr(start, kBlockBytes), Z_NO_FLUSH);
  }
  void finish() override { run({}, Z_FINISH); }

 private:
  void run(std::string_view bytes, int mode) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = block_.size();
      if (deflate(&stream_, mode) == Z_STREAM_ERROR) throw InternalError("zlib refused its input");
      sink_(std::string_view(block_).substr(0, block_.size() - stream_.avail_out));
    } while (stream_.avail_out == 0);
  }

  ByteSink sink_;
  z_stream stream_{};
  std::string block_ = std::string(kBlockBytes, '\0');
};

class Zstd : public Compressor {
 public:
  explicit Zstd(ByteSink sink) : sink_(std::move(sink)) {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::string_view bytes) override {
    for (ZSTD_inBuffer input{bytes.data(), bytes.size(), 0}; input.pos < input.size;) run(input, ZSTD_e_continue);
  }
  void finish() override {
    ZSTD_inBuffer nothing{};
    while (run(nothing, ZSTD_e_end) > 0) {
    }
  }

 private:
  /// Returns how many bytes wait to be sent.
  size_t run(ZSTD_inBuffer& input, ZSTD_EndDirective mode) {
    ZSTD_outBuffer output{block_.data(), block_.size(), 0};
    const size_t left = ZSTD_compressStream2(context_.get(), &output, &input, mode);
    if (ZSTD_isError(left) != 0) throw InternalError(ZSTD_getErrorName(left));
    sink_(std::string_view(block_).substr(0, output.pos));
    return left;
  }

  ByteSink sink_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string block_ = std::string(kBlockBytes, '\0');
};

}  // namespace

std::unique_ptr<Compressor> make_compressor(Compression compression, ByteSink sink) {
  if (compression == Compression::Gzip) return std::make_unique<Gzip>(std::move(sink));
  if (compression == Compression::Zstd) return std::make_unique<Zstd>(std::move(sink));
  return nullptr;
}

}  // namespace dalang
