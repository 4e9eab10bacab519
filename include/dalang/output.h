// Where a job's result goes, and in what form.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "dalang/argument.h"

namespace DALANG_API dalang {

/// Arrow is its IPC file format. Text is one line for each row, with no header: its only value, or `[a, b]`.
enum class Format : uint8_t { Table, Csv, Json, JsonLines, Parquet, Arrow, Text, Xlsx };

/// Reads `table`, `csv`, `json`, `jsonl`, `parquet`, `arrow`, `text` or `xlsx`. Throws UsageError.
Format format_named(std::string_view name);
/// The format that the path's extension stands for, if any.
std::optional<Format> format_of(const std::filesystem::path& path);

struct Output {
  Format format = Format::Csv;
  /// A file is replaced only when the job succeeds; a device or a pipe is written directly. Empty is standard output.
  std::filesystem::path path;
  /// Optional. Called once, on any thread, before the first byte goes to a terminal.
  std::function<void()> before_terminal_write;
  /// Those of `COPY ... TO`, such as `delimiter` and `partition_by`.
  Arguments options;
};

/// What a write does with a database's table.
enum class WriteMode : uint8_t {
  Create,   ///< It must not exist.
  Append,   ///< Adds to its rows, by column name. Creates it if it does not exist.
  Replace,  ///< Replaces its rows, and keeps its indexes and grants. Creates it if it does not exist.
  Upsert,   ///< Updates the rows whose keys it has, and adds the others. Creates it if it does not exist.
};

/// Writes text, such as an explanation, to a path as Output::path describes. Throws SourceError.
void write_text(std::string_view text, const std::filesystem::path& path = {});

}  // namespace DALANG_API dalang
