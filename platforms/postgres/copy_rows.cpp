#include "copy_rows.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "dialect.h"
#include "encoder.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr size_t kMessageBytes = 128 << 10;
/// An array has its elements' type after its length, its dimensions and its flags.
constexpr size_t kElementTypeOffset = 3 * sizeof(int32_t);

std::string scalar_text(const Value& value, const Type& type) {
  if (const auto* interval = std::get_if<Interval>(&value)) return interval_text(*interval);
  return (type == TypeId::Blob ? "\\x" : "") + value_text(value, type);
}

/// A value that is not NULL, as the input function of its type takes it.
std::string input_text(const ArrowArray& array, int64_t row, const Type& type) {
  const ColumnView view(array);
  if (type.id() != TypeId::List) return scalar_text(view.value(row, type), type);
  std::vector<std::string> elements;
  for (auto i = view.get<int32_t>(row); i < view.get<int32_t>(row + 1); ++i) {
    if (ColumnView(*array.children[0]).is_null(i)) {
      elements.emplace_back("NULL");
      continue;
    }
    const std::string text = input_text(*array.children[0], i, type.children()[0]);
    const bool is_nested = type.children()[0].is_nested();
    elements.push_back(is_nested ? text : '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"');
  }
  return "{" + join(elements, ",") + "}";
}

class RowEncoder {
 public:
  RowEncoder(const TableWrite& write, const std::vector<WrittenColumn>& columns)
      : write_(write), columns_(columns), types_(types_of(write.columns)) {
    for (size_t i = 0; i < types_.size(); ++i) binary_ = binary_ && columns[i].takes_binary(types_[i]);
  }

  bool is_binary() const { return binary_; }

  void check(const Batch& batch) const {
    for (size_t i = 0; i < types_.size(); ++i) {
      if (columns_[i].is_picky(innermost(types_[i]))) check(i, batch.column(i), 0, batch.rows(), types_[i]);
    }
  }

  void append_row(std::string& out, const Batch& batch, int64_t row) const {
    binary_ ? append_binary(out, batch, row) : append_csv(out, batch, row);
  }

 private:
  void check(size_t column, const ArrowArray& array, int64_t first, int64_t end, const Type& type) const {
    const ColumnView view(array);
    for (int64_t row = first; row < end; ++row) {
      if (view.is_null(row)) continue;
      if (type.id() == TypeId::List) {
        check(column, *array.children[0], view.get<int32_t>(row), view.get<int32_t>(row + 1), type.children()[0]);
      } else if (const Value value = view.value(row, type); !columns_[column].keeps(value, type)) {
        write_.reject(column, value, type, columns_[column].declaration);
      }
    }
  }

  void append_binary(std::string& out, const Batch& batch, int64_t row) const {
    append(out, static_cast<int16_t>(types_.size()));
    for (size_t i = 0; i < types_.size(); ++i) {
      const size_t element_type = out.size() + kElementTypeOffset;
      append_value(out, batch.column(i), row, types_[i]);
      if (columns_[i].element != 0 && out.size() > element_type) store(out.data() + element_type, columns_[i].element);
    }
  }

  void append_csv(std::string& out, const Batch& batch, int64_t row) const {
    for (size_t i = 0; i < types_.size(); ++i) {
      if (!ColumnView(batch.column(i)).is_null(row)) out += quote_name(input_text(batch.column(i), row, types_[i]));
      out += i + 1 < types_.size() ? ',' : '\n';
    }
  }

  const TableWrite& write_;
  const std::vector<WrittenColumn>& columns_;
  std::vector<Type> types_;
  bool binary_ = true;
};

}  // namespace

void copy_rows(const std::string& table, const TableWrite& write, const std::vector<WrittenColumn>& columns,
               BatchReader& rows, Connection& connection, const Patience& patience) {
  const RowEncoder encoder(write, columns);
  connection.begin_copy_in(fmt::format("COPY {} ({}) FROM STDIN (FORMAT {})", table, write.column_list(),
                                       encoder.is_binary() ? "binary" : "csv"),
                           patience);
  std::string data(encoder.is_binary() ? kCopyHeader : "");
  while (const auto batch = rows.next()) {
    encoder.check(*batch);
    for (int64_t row = 0; row < batch->rows(); ++row) {
      encoder.append_row(data, *batch, row);
      if (data.size() < kMessageBytes) continue;
      connection.copy_in(data, patience);
      data.clear();
    }
  }
  if (encoder.is_binary()) append(data, kCopyTrailer);
  connection.copy_in(data, patience);
  connection.end_copy_in(patience);
}

}  // namespace dalang::postgres
