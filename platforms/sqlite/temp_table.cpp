#include "temp_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "representation.h"
#include "row_insert.h"

namespace dalang::sqlite {
namespace {

/// A table that is filled again is analyzed again only when its size has changed by this factor.
constexpr int64_t kChangeToAnalyze = 2;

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
  // OR FAIL needs no journal to undo the statement's earlier rows.
  return insert_rows(connection_, "INSERT OR FAIL INTO temp." + name_, std::vector<std::string>(types.size(), "?"),
                     types, reader, stop);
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
