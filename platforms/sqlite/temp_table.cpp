#include "temp_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/plan/properties.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "representation.h"

namespace dalang::sqlite {
namespace {

/// A table that is filled again is analyzed again only when its size has changed by this factor.
constexpr int64_t kChangeToAnalyze = 2;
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

/// The positions of those among `columns` that are keys of the join.
std::set<size_t> key_positions(const Node& join, const std::vector<Column>& columns) {
  std::set<size_t> positions;
  for (const ExprPtr& key : join_keys(join)) {
    for (const ExprPtr& side : key->args) {
      const auto* ref = side->as<ColumnRef>();
      const auto found = ref != nullptr ? std::ranges::find(columns, ref->id, &Column::id) : columns.end();
      if (found != columns.end()) positions.insert(found - columns.begin());
    }
  }
  return positions;
}

}  // namespace

TempTable::TempTable(Connection& connection, std::string name, const std::vector<Column>& columns, NodePtr root)
    : connection_(connection), name_(std::move(name)), columns_(columns), root_(std::move(root)) {
  // Without a type a column keeps each value in its form, and its index serves comparisons with computed values.
  std::vector<std::string> names;
  for (size_t i = 0; i < channel_fields(columns).size(); ++i) names.push_back(fmt::format("c{}", i));
  connection_.execute("DROP TABLE IF EXISTS temp." + name_);
  connection_.execute(fmt::format("CREATE TABLE temp.{} ({})", name_, join(names, ", ")));
}

TempTable::~TempTable() {
  try {
    connection_.execute("DROP TABLE temp." + name_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the table still goes with the connection
  }
}

void TempTable::fill(BatchReader& reader, const std::stop_token& stop) {
  connection_.execute("DELETE FROM temp." + name_);
  const int64_t rows = insert(reader, stop);
  if (!analyzed_rows_) {
    index_join_keys();
  } else if (std::max(rows, *analyzed_rows_) <= kChangeToAnalyze * std::min(rows, *analyzed_rows_)) {
    return;
  }
  connection_.execute("ANALYZE temp." + name_);
  analyzed_rows_ = rows;
}

int64_t TempTable::insert(BatchReader& reader, const std::stop_token& stop) {
  const std::vector<Type> types = types_of(channel_fields(columns_));
  const auto most = static_cast<int64_t>(std::max<size_t>(kValuesPerInsert / types.size(), 1));
  const auto prepare = [&](int64_t count) {
    const std::string row = "(" + join(std::vector<std::string>(types.size(), "?"), ", ") + ")";
    // OR FAIL needs no journal to undo the statement's earlier rows.
    return connection_.prepare(
        fmt::format("INSERT OR FAIL INTO temp.{} VALUES {}", name_, join(std::vector(count, row), ", ")));
  };
  int64_t rows = 0;
  while (const std::optional<Batch> batch = reader.next()) {
    if (stop.stop_requested()) throw Cancelled();
    rows += batch->rows();
    int64_t first = 0;
    // Preparing a long statement pays only if it runs several times.
    for (const int64_t count : {batch->rows() >= kRunsOfLongInsert * most ? most : 1, int64_t{1}}) {
      if (first == batch->rows()) break;
      for (Statement insert = prepare(count); first + count <= batch->rows(); first += count, insert.reset()) {
        if (!bind_rows(insert.handle(), *batch, types, first, count)) connection_.fail();
        insert.step();
      }
    }
  }
  return rows;
}

Value TempTable::end(std::string_view function, size_t column) const {
  Statement row = connection_.prepare(fmt::format("SELECT {}(c{}) FROM temp.{}", function, column, name_));
  if (!row.step() || sqlite3_value_type(row.value(0)) == SQLITE_NULL) return {};
  const Form form = form_of(columns_[column].type);
  if (form == Form::Text) return row.text(0);
  return form == Form::Real ? Value(real_of(row.value(0))) : Value(number_of(row.value(0)));
}

void TempTable::index_join_keys() {
  std::set<std::set<size_t>> keys;
  for (const NodePtr& node : post_order(root_)) {
    if (node->is<Join>()) keys.insert(key_positions(*node, columns_));
  }
  keys.erase(std::set<size_t>());
  for (const std::set<size_t>& key : keys) {
    std::vector<std::string> names;
    for (const size_t position : key) names.push_back(fmt::format("c{}", position));
    connection_.execute(
        fmt::format("CREATE INDEX temp.{0}_{1} ON {0} ({2})", name_, join(names, "_"), join(names, ", ")));
  }
}

}  // namespace dalang::sqlite
