#include "artifacts.h"

#include <fmt/format.h>
#include <zlib.h>

#include <fstream>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::spark {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

void fill(wire::ArtifactRequest::Chunk& chunk, std::string data) {
  chunk.set_crc(static_cast<int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size())));
  chunk.set_data(std::move(data));
}

}  // namespace

void Artifacts::add_file(const std::string& name, const std::filesystem::path& file, const std::stop_token& stop) {
  if (has(name)) return;
  const auto unreadable = [&] {
    return SourceError(fmt::format("cannot read {} to send it to Spark.", quote_text(printable(file.string()))));
  };
  std::error_code error;
  const size_t size = std::filesystem::file_size(file, error);
  std::ifstream stream(file, std::ios::binary);
  if (error || !stream) throw unreadable();
  const auto read = [&](size_t offset, size_t bytes) {
    std::string data(bytes, '\0');
    stream.seekg(static_cast<std::streamoff>(offset));
    if (!stream.read(data.data(), static_cast<std::streamsize>(bytes))) throw unreadable();
    return data;
  };
  add(name, size, read, stop);
}

void Artifacts::add_bytes(const std::string& name, std::string_view bytes, const std::stop_token& stop) {
  add(name, bytes.size(), [&](size_t offset, size_t count) { return std::string(bytes.substr(offset, count)); }, stop);
}

bool Artifacts::has(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return sent_.contains(name);
}

void Artifacts::add(const std::string& name, size_t bytes, const Reader& read, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!sending_ended_.wait(lock, stop, [&] { return !sending_.contains(name); })) throw Cancelled();
  if (sent_.contains(name)) return;
  sending_.insert(name);
  lock.unlock();

  std::exception_ptr failure;
  try {
    session_.keep_trying([&] { return send(name, bytes, read, stop); }, stop);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  sending_.erase(name);
  sending_ended_.notify_all();
  if (failure) std::rethrow_exception(failure);
  sent_.insert(name);
  total_bytes_ += bytes;
}

RpcStatus Artifacts::send(const std::string& name, size_t bytes, const Reader& read, const std::stop_token& stop) {
  const auto rpc = session_.transport().start("AddArtifacts", stop);
  const size_t chunks = std::max<size_t>((bytes + kChunkBytes - 1) / kChunkBytes, 1);
  bool is_open = true;
  for (size_t i = 0; i < chunks && is_open; ++i) {
    auto request = session_.request<wire::ArtifactRequest>();
    std::string data = read(i * kChunkBytes, std::min(kChunkBytes, bytes - i * kChunkBytes));
    if (chunks == 1) {
      auto& whole = *request.mutable_wholes()->add_artifacts();
      whole.set_name(name);
      fill(*whole.mutable_chunk(), std::move(data));
    } else if (i == 0) {
      auto& start = *request.mutable_start();
      start.set_name(name);
      start.set_bytes(static_cast<int64_t>(bytes));
      start.set_chunks(static_cast<int64_t>(chunks));
      fill(*start.mutable_chunk(), std::move(data));
    } else {
      fill(*request.mutable_chunk(), std::move(data));
    }
    is_open = rpc->write(request.SerializeAsString(), /*is_last=*/i + 1 == chunks);
  }
  std::string answer;
  if (is_open) rpc->read(answer);
  RpcStatus status = rpc->finish();
  wire::ArtifactResponse response;
  const bool is_intact =
      response.ParseFromString(answer) && response.artifacts_size() == 1 && response.artifacts(0).intact();
  if (status.ok() && !is_intact) return {RpcStatus::Code::Dropped, "a file arrives damaged"};
  return status;
}

}  // namespace dalang::spark
