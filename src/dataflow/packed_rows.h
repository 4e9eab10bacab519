// Elements as plain bytes, which any engine can sort and move without knowing their types. Only processes of one build
// read them, so the form is not fixed.
#pragma once

#include "dalang/platform/columns.h"

namespace dalang::detail {

/// What a value's type means for its bytes.
struct PackedPart {
  enum class Kind : uint8_t { Boolean, Signed, Unsigned, Floating, Bytes, List, Array, Struct };
  Kind kind;
  size_t size = 0;  ///< A number's bytes, or an array's items.
  std::vector<PackedPart> parts;
};

/// The form of rows whose columns have the types of an element's fields.
class RowPacker {
 public:
  explicit RowPacker(const std::vector<Type>& types);

  /// Appends one row. Rows may follow each other with nothing between them.
  void pack(const Batch& batch, int64_t row, std::string& to) const;
  /// Appends bytes that compare as the row's first `columns` do, by the rules of compare.h.
  void pack_key(const Batch& batch, int64_t row, size_t columns, std::string& to) const;
  /// Takes the first row off `rows`, and gives it. Throws DataError if it is cut short.
  std::string_view take_row(std::string_view& rows) const;

  /// Appends the row of a number and another row. With `as_struct`, the other's columns are one struct in it.
  static void pack_numbered(int64_t number, std::string_view row, bool as_struct, std::string& to);

 private:
  std::vector<PackedPart> columns_;
};

/// Makes batches of packed rows.
class RowUnpacker {
 public:
  explicit RowUnpacker(std::vector<Type> types);

  /// Throws DataError if the last row is cut short.
  void add(std::string_view rows);
  bool empty() const { return rows_ == 0; }
  /// Whether it has enough for a batch.
  bool is_full() const;
  /// Gives the rows away, and starts anew.
  Batch finish();

 private:
  std::vector<Type> types_;
  std::vector<PackedPart> columns_;
  std::vector<ColumnBuilder> builders_;
  int64_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace dalang::detail
