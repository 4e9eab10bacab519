// What a record below the header is, as far as it shows by itself.
#pragma once

#include <array>

#include "layout.h"

namespace dalang::duck {

enum class RowKind : uint8_t {
  Values,
  Blank,       ///< A line of spaces at most.
  Delimiters,  ///< Cells that are all empty.
  Comment,
  Header,  ///< The header again, as where files were joined.
  Ragged,
  BadQuotes,
};

/// The first cell that is not empty, and its column. The column is past the last if there is none.
std::pair<std::string_view, size_t> first_value(std::span<const CsvCell> cells);

/// Whether any of them is a word such as `Total`.
bool has_total_label(std::span<const CsvCell> cells);

class RowJudge {
 public:
  RowJudge(const CsvLayout& layout, const CsvOptions& options);

  /// A quick test that most rows of values pass, and no others, nor those that is_total_label().
  bool is_plain(const CsvRecord& record) const {
    const CsvCell& first = record.cells[0];
    return record.cells.size() == plain_width_ && record.fault == CsvRecord::Fault::None && first.size > 0 &&
           !is_telling_[static_cast<unsigned char>(*first.data)];
  }

  /// It cuts off a comment. A row of values may be short of cells only with `null_padding`.
  RowKind kind(CsvRecord& record) const;

  /// What is wrong with a row that is Ragged or has BadQuotes, and then how to settle it.
  std::pair<std::string, std::string> fault(const CsvRecord& record) const;

  /// The text of a cell, or nothing if it is NULL.
  std::optional<std::string_view> value(const CsvCell& cell) const;

 private:
  bool repeats_header(const CsvRecord& record) const;

  const CsvLayout& layout_;
  const CsvOptions& options_;
  size_t plain_width_;
  std::array<bool, 256> is_telling_{};  ///< The first bytes of rows that need a closer look.
};

}  // namespace dalang::duck
