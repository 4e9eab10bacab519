// Arrow's IPC formats. The library behind them is slow to load, so it is a module that is loaded on first use.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "dalang/platform/batch.h"

namespace DALANG_API dalang {

/// Takes the bytes that a writer produces, and may throw.
using ByteSink = std::function<void(std::string_view)>;

/// An IPC file or stream. Its batches are converted to the layout of `fields`, which are carrier types.
struct IpcSource {
  std::vector<Field> fields;
  std::shared_ptr<BatchReader> reader;
  double estimated_rows = 0;
};

/// Bytes that lie in several places, in order, and what keeps them there.
struct SharedBytes {
  std::vector<std::string_view> pieces;
  std::shared_ptr<const void> owner;

  static SharedBytes of(std::shared_ptr<const std::string> bytes) {
    if (!bytes) return {};
    const std::string_view all = *bytes;
    return {{all}, std::move(bytes)};
  }
  size_t size() const {
    size_t total = 0;
    for (const auto piece : pieces) total += piece.size();
    return total;
  }
  std::string copy() const {
    std::string all;
    for (const auto piece : pieces) all += piece;
    return all;
  }
};

/// All of an IPC stream.
struct IpcRows {
  std::vector<Field> fields;
  std::vector<Batch> batches;  ///< None is empty.
};

class ColumnSource;

class ArrowIpc {
 public:
  /// Throws Error if the module cannot be loaded.
  static ArrowIpc& get();
  virtual ~ArrowIpc() = default;

  /// Throws SourceError, naming the file, as does its reader.
  virtual IpcSource open(const std::filesystem::path& path) = 0;
  /// Writes all of `reader` in the IPC file format.
  virtual void write_file(const std::vector<Field>& fields, BatchReader& reader, const ByteSink& sink) = 0;

  /// These take over another library's arrays, as Context::from_arrow() describes.
  virtual std::shared_ptr<const ColumnSource> adopt(ArrowArrayStream&& stream) = 0;
  virtual std::shared_ptr<const ColumnSource> adopt(ArrowSchema&& schema, ArrowArray&& array) = 0;

  /// One batch as bytes and back, for spilling.
  virtual std::string serialize(const std::vector<Field>& fields, const Batch& batch) = 0;
  virtual Batch deserialize(const std::vector<Field>& fields, std::string bytes) = 0;

  /// The rows of all the batches, copied into one.
  virtual Batch concatenate(const std::vector<Field>& fields, std::span<const Batch> batches) = 0;
  /// A whole IPC stream, which refers to the batches' large buffers and does not copy them.
  virtual SharedBytes write_stream(const std::vector<Field>& fields, std::span<const Batch> batches) = 0;
  /// The same, with its buffers compressed by zstd at that level.
  virtual SharedBytes write_compressed_stream(const std::vector<Field>& fields, std::span<const Batch> batches,
                                              int level) = 0;
  /// Checks all of a whole IPC stream, and throws DataError if it is damaged. The fields have carrier types, or
  /// those that their metadata notes. A column that has its carrier's layout refers to `bytes`, if they are one piece
  /// that is aligned to 8 bytes.
  virtual IpcRows read_stream(const SharedBytes& bytes) = 0;
  /// The same, and throws DataError unless the columns, by position, have the carrier types of `fields`, and no NULL
  /// where those allow none.
  virtual std::vector<Batch> read_stream(const SharedBytes& bytes, const std::vector<Field>& fields) = 0;
};

}  // namespace DALANG_API dalang
