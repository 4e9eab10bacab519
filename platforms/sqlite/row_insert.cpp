#include "row_insert.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "representation.h"

namespace dalang::sqlite {
namespace {

/// Starting and ending a statement takes longer than inserting a narrow row.
constexpr size_t kValuesPerInsert = 32;
constexpr int64_t kRunsOfLongInsert = 4;

int bind_bytes(sqlite3_stmt* insert, int parameter, const void* bytes, size_t size) {
  return sqlite3_bind_blob64(insert, parameter, size == 0 ? "" : bytes, size, SQLITE_TRANSIENT);
}

/// `text` must last until the row is inserted.
int bind_text(sqlite3_stmt* insert, int parameter, std::string_view text) {
  return sqlite3_bind_text64(insert, parameter, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

int bind_value(sqlite3_stmt* insert, int parameter, const ColumnView& column, int64_t row, const Type& type) {
  if (type.id() == TypeId::Null || column.is_null(row)) return sqlite3_bind_null(insert, parameter);
  switch (form_of(type)) {
    case Form::None:
      return sqlite3_bind_null(insert, parameter);
    case Form::Integer:
      return sqlite3_bind_int64(insert, parameter, static_cast<int64_t>(std::get<Int128>(column.value(row, type))));
    case Form::Wide: {
      const WideBytes bytes = wide_bytes(std::get<Int128>(column.value(row, type)));
      return bind_bytes(insert, parameter, bytes.data(), bytes.size());
    }
    case Form::Real: {
      const double real = std::get<double>(column.value(row, type));
      return std::isnan(real) ? bind_text(insert, parameter, kNotANumber)
                              : sqlite3_bind_double(insert, parameter, real);
    }
    case Form::Text:
      return bind_text(insert, parameter, column.bytes(row));
    case Form::Blob:
      return bind_bytes(insert, parameter, column.bytes(row).data(), column.bytes(row).size());
    default: {
      const auto interval = std::get<Interval>(column.value(row, type));
      return bind_bytes(insert, parameter, &interval, sizeof interval);
    }
  }
}

/// Binds `count` rows to the parameters of as many. False on failure.
bool bind_rows(sqlite3_stmt* insert, const Batch& batch, const std::vector<Type>& types, int64_t first, int64_t count) {
  const auto width = static_cast<int>(types.size());
  for (int i = 0; i < width; ++i) {
    const ColumnView column(batch.column(i));
    const bool is_plain = types[i] == TypeId::Int64 && !column.may_have_nulls();
    int parameter = i + 1;
    for (int64_t row = first; row < first + count; ++row, parameter += width) {
      const int status = is_plain ? sqlite3_bind_int64(insert, parameter, column.get<int64_t>(row))
                                  : bind_value(insert, parameter, column, row, types[i]);
      if (status != SQLITE_OK) return false;
    }
  }
  return true;
}

}  // namespace

int64_t insert_rows(Connection& connection, const std::string& into, const std::vector<std::string>& values,
                    const std::vector<Type>& types, BatchReader& reader, const std::stop_token& stop) {
  const auto most = static_cast<int64_t>(std::max<size_t>(kValuesPerInsert / types.size(), 1));
  const std::string row = "(" + join(values, ", ") + ")";
  const auto prepare = [&](int64_t count) {
    return connection.prepare(fmt::format("{} VALUES {}", into, join(std::vector(count, row), ", ")));
  };
  int64_t rows = 0;
  while (const std::optional<Batch> batch = reader.next()) {
    if (stop.stop_requested()) throw Cancelled();
    int64_t first = 0;
    // Preparing a long statement pays only if it runs several times.
    for (const int64_t count : {batch->rows() >= kRunsOfLongInsert * most ? most : 1, int64_t{1}}) {
      if (first == batch->rows()) break;
      for (Statement insert = prepare(count); first + count <= batch->rows(); first += count, insert.reset()) {
        if (!bind_rows(insert.handle(), *batch, types, first, count)) connection.fail();
        insert.step();
        rows += sqlite3_changes64(connection.handle());
      }
    }
  }
  return rows;
}

}  // namespace dalang::sqlite
