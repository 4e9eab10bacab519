// Arrow's IPC formats. The library behind them is slow to load, so it is a module that is loaded on first use.
#pragma once

#include <filesystem>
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

class ArrowIpc {
 public:
  /// Throws Error if the module cannot be loaded.
  static ArrowIpc& get();
  virtual ~ArrowIpc() = default;

  /// Throws SourceError, naming the file, as does its reader.
  virtual IpcSource open(const std::filesystem::path& path) = 0;
  /// Writes all of `reader` in the IPC file format.
  virtual void write_file(const std::vector<Field>& fields, BatchReader& reader, const ByteSink& sink) = 0;

  /// One batch as bytes and back, for spilling.
  virtual std::string serialize(const std::vector<Field>& fields, const Batch& batch) = 0;
  virtual Batch deserialize(const std::vector<Field>& fields, std::string bytes) = 0;
};

}  // namespace DALANG_API dalang
