#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zstd.h>

#include <boost/hash2/xxhash.hpp>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "dalang/platform/file_version.h"
#include "dalang/text.h"
#include "dalang/worker/outfit.h"
#include "executable.h"

namespace dalang::worker {
namespace {

namespace fs = std::filesystem;

/// A job waits for the packing, and higher levels save less time on the way than they take.
constexpr int kLevel = 1;
constexpr int kMostThreads = 8;
constexpr int64_t kBlockBytes = 1 << 20;

[[noreturn]] void fail(const fs::path& path, const std::string& problem) {
  throw SourceError(fmt::format(R"(a worker cannot be packed: "{}": {}.)", printable(path.string()), problem));
}

std::string hash_text(boost::hash2::xxhash_64& hash) { return fmt::format("{:016x}", hash.result()); }

LoadedPart part_to_send(const std::string& place, const fs::path& path) {
  // An executable may keep data of its own past what is loaded.
  if (auto part = place.starts_with(Outfit::kLibraries) ? loaded_part(path) : std::nullopt) return *std::move(part);
  std::error_code error;
  const auto bytes = static_cast<int64_t>(fs::file_size(path, error));
  if (error) fail(path, error.message());
  return {bytes, ""};
}

std::shared_ptr<std::FILE> nameless_file(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  std::string path = folder / "dalang-package-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail(folder, std::strerror(errno));
  ::unlink(path.c_str());
  std::FILE* file = ::fdopen(descriptor, "w");
  if (file == nullptr) throw std::bad_alloc();
  return {file, [](std::FILE* open) { std::fclose(open); }};
}

class PackageWriter {
 public:
  PackageWriter(std::FILE* file, const fs::path& folder, int threads) : file_(file), folder_(folder) {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
    // A build of the library without threads refuses this, and goes on with one.
    if (threads > 1) ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_nbWorkers, std::min(threads, kMostThreads));
  }

  void add(std::string_view bytes) {
    hash_.update(bytes.data(), bytes.size());
    for (ZSTD_inBuffer input{bytes.data(), bytes.size(), 0}; input.pos < input.size;) step(input, ZSTD_e_continue);
  }

  void add_file(const fs::path& path, const LoadedPart& part, const std::stop_token& stop) {
    std::ifstream file(path, std::ios::binary);
    if (!file) fail(path, std::strerror(errno));
    add(part.header);
    file.seekg(static_cast<std::streamoff>(part.header.size()));
    for (int64_t left = part.bytes - std::ssize(part.header); left > 0; left -= kBlockBytes) {
      if (stop.stop_requested()) throw Cancelled();
      const int64_t count = std::min(left, kBlockBytes);
      if (!file.read(read_.data(), count)) fail(path, "it is cut short, or changed while it was read");
      add({read_.data(), static_cast<size_t>(count)});
    }
  }

  /// Gives the digest.
  std::string finish() {
    for (ZSTD_inBuffer none{}; step(none, ZSTD_e_end) != 0;) {
    }
    if (std::fflush(file_) != 0) fail(folder_, std::strerror(errno));
    return hash_text(hash_);
  }

 private:
  size_t step(ZSTD_inBuffer& input, ZSTD_EndDirective directive) {
    ZSTD_outBuffer output{packed_.data(), packed_.size(), 0};
    const size_t left = ZSTD_compressStream2(context_.get(), &output, &input, directive);
    if (ZSTD_isError(left) != 0) fail(folder_, ZSTD_getErrorName(left));
    if (std::fwrite(packed_.data(), 1, output.pos, file_) != output.pos) fail(folder_, std::strerror(errno));
    return left;
  }

  std::FILE* file_;
  const fs::path& folder_;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  boost::hash2::xxhash_64 hash_;
  std::vector<char> read_ = std::vector<char>(kBlockBytes);
  std::vector<char> packed_ = std::vector<char>(kBlockBytes);
};

}  // namespace

int64_t outfit_bytes(const Outfit& outfit) {
  int64_t bytes = 0;
  for (const auto& [place, path] : outfit.files) bytes += part_to_send(place, path).bytes;
  return bytes;
}

std::optional<std::string> outfit_version(const Outfit& outfit) {
  std::string versions;
  for (const auto& [place, path] : outfit.files) {
    const auto version = file_version(path);
    if (!version) return std::nullopt;
    versions += place + '\0' + *version + '\0';
  }
  return digest_of(versions);
}

Package::Package(const Outfit& outfit, const fs::path& folder, int threads, const std::stop_token& stop)
    : file_(nameless_file(folder)) {
  std::vector<LoadedPart> parts;
  auto listed = nlohmann::json::array();
  for (const auto& [place, path] : outfit.files) {
    if (!is_utf8(place)) fail(mended_utf8(path.string()), "its name is not UTF-8");
    parts.push_back(part_to_send(place, path));
    listed.push_back({place, parts.back().bytes, ::access(path.c_str(), X_OK) == 0});
  }
  const std::string list = listed.dump();
  const uint64_t length = htole64(list.size());

  PackageWriter writer(file_.get(), folder, threads);
  writer.add({reinterpret_cast<const char*>(&length), sizeof length});
  writer.add(list);
  auto part = parts.begin();
  for (const auto& [place, path] : outfit.files) writer.add_file(path, *part++, stop);
  digest_ = writer.finish();
}

fs::path Package::path() const { return fmt::format("/proc/self/fd/{}", ::fileno(file_.get())); }

std::string digest_of(std::string_view bytes) {
  boost::hash2::xxhash_64 hash;
  hash.update(bytes.data(), bytes.size());
  return hash_text(hash);
}

}  // namespace dalang::worker
