#include "uploads.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/columns.h"
#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "errors.h"
#include "values.h"

namespace dalang::mysql {
namespace {

constexpr size_t kStatementBytes = 512 << 10;
/// Longer strings are blobs, which send the server's own temporary tables to disk.
constexpr size_t kLongestInline = 500;
/// A row may have about so many bytes outside its blobs.
constexpr size_t kInlineRowBytes = 6000;
constexpr size_t kIndexedBytes = 100;
constexpr size_t kMostIndexParts = 8;
constexpr size_t kMostIndexes = 8;

bool is_string(const Type& type) { return cast_type(type) == "BINARY"; }

std::string fixed_declaration(const Type& type) {
  const std::string name = cast_type(type).value();
  return name == "SIGNED" ? "BIGINT" : name == "UNSIGNED" ? "BIGINT UNSIGNED" : name;
}

/// `longest` has the bytes of each column's longest string.
std::string definition(const TempTableShape& shape, const std::vector<size_t>& longest) {
  std::vector<std::string> parts;
  std::vector<std::string> keys;
  size_t inline_bytes = 0;
  for (size_t i = 0; i < shape.types.size(); ++i) {
    const std::string name = StagingSql::column_name(i);
    const size_t bytes = std::max<size_t>(longest[i], 1);
    const bool is_inline = bytes <= kLongestInline && inline_bytes + bytes <= kInlineRowBytes;
    if (is_inline) inline_bytes += bytes;
    if (!is_string(shape.types[i])) {
      parts.push_back(name + " " + fixed_declaration(shape.types[i]));
      keys.push_back(name);
      continue;
    }
    parts.push_back(is_inline ? fmt::format("{} VARBINARY({})", name, bytes) : name + " LONGBLOB");
    keys.push_back(is_inline && bytes <= kIndexedBytes ? name : fmt::format("{}({})", name, kIndexedBytes));
  }
  parts.push_back(fmt::format("{} BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY", kArrival));
  for (size_t i = 0; i < std::min(shape.indexes.size(), kMostIndexes); ++i) {
    std::vector<std::string> listed;
    for (const size_t column : shape.indexes[i]) listed.push_back(keys[column]);
    listed.resize(std::min(listed.size(), kMostIndexParts));
    if (!listed.empty()) parts.push_back("KEY (" + join(listed, ", ") + ")");
  }
  return join(parts, ", ");
}

}  // namespace

UnsendableValue::UnsendableValue(size_t column, Value value, const Type& type)
    : DataError(printable(fmt::format("the server cannot hold the {} {}", type.sql(), shown_value(value, type)))),
      column(column),
      value(std::move(value)) {}

int64_t insert_rows(Connection& connection, const Source& source, const std::string& target,
                    const std::vector<Type>& types, BatchReader& rows, const std::stop_token& stop) {
  const std::string opening = "INSERT INTO " + target + " VALUES ";
  const size_t most = connection.server().max_statement_bytes - 2;
  std::string sql;
  std::string tuple;
  int64_t count = 0;
  const auto flush = [&] {
    if (!sql.empty()) connection.execute(sql, stop);
    sql.clear();
  };
  while (const auto batch = rows.next()) {
    for (int64_t row = 0; row < batch->rows(); ++row, ++count) {
      tuple = "(";
      for (size_t i = 0; i < types.size(); ++i) {
        const Value value = ColumnView(batch->column(i)).value(row, types[i]);
        const Sql literal = inserted_literal(value, types[i]);
        if (!literal) throw UnsendableValue(i, value, types[i]);
        tuple.append(i == 0 ? "" : ",").append(*literal);
      }
      tuple += ')';
      if (opening.size() + tuple.size() > most) {
        throw StatementError(source, 0, "22001", "a row is longer than the server's max_allowed_packet");
      }
      if (sql.size() + tuple.size() >= std::min(kStatementBytes, most)) flush();
      sql.append(sql.empty() ? opening : ",").append(tuple);
    }
  }
  flush();
  return count;
}

void fill_temp_table(Connection& connection, const Source& source, const std::string& name, const TempTableShape& shape,
                     BatchReader& rows, const std::stop_token& stop) {
  std::vector<Field> fields;
  std::vector<std::string> names;
  for (const Type& type : shape.types) {
    fields.push_back({names.emplace_back(StagingSql::column_name(names.size())), type});
  }
  // The widths must be known first, since altering the table would commit the transaction.
  std::vector<size_t> longest(fields.size());
  HeldRows held(fields, source.storage);
  const bool has_strings = std::ranges::any_of(shape.types, is_string);
  while (const auto batch = has_strings ? rows.next() : std::nullopt) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!is_string(fields[i].type)) continue;
      const ColumnView column(batch->column(i));
      for (int64_t row = 0; row < batch->rows(); ++row) longest[i] = std::max(longest[i], column.bytes(row).size());
    }
    held.add(*batch);
  }
  connection.query("DROP TEMPORARY TABLE IF EXISTS " + name, stop);
  connection.query(fmt::format("CREATE TEMPORARY TABLE {} ({}) ENGINE = InnoDB", name, definition(shape, longest)),
                   stop);
  const auto again = held.reader(stop);
  insert_rows(connection, source, fmt::format("{} ({})", name, join(names, ", ")), shape.types,
              has_strings ? *again : rows, stop);
}

}  // namespace dalang::mysql
