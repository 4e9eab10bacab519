#include "table_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"

namespace dalang::duck {
namespace {

/// The input's column as the table's type. The batches have been converted, so only the carrier differs.
std::string restored(const std::string& input, const Field& column) {
  std::string cast = fmt::format("CAST({} AS {})", input, column.type.sql());
  if (column.type != TypeId::Json) return cast;
  // The cast's own error would not name the column.
  return fmt::format("CASE WHEN NOT json_valid({}) THEN error({}) ELSE {} END", input,
                     quote_text(fmt::format("a value for its column {} is not JSON", quote_name(column.name))), cast);
}

}  // namespace

std::optional<Type> stored_type(const Type& type) {
  if (type.id() == TypeId::Struct && std::ranges::count(type.names(), "") > 0) return {};
  const auto is_stored = [](const Type& child) { return stored_type(child).has_value(); };
  return std::ranges::all_of(type.children(), is_stored) ? std::optional(type) : std::nullopt;
}

DatabaseWrites::~DatabaseWrites() {
  if (!follow_job_) return;
  connection_.reset();  // It rolls back.
  use_.end();
}

void DatabaseWrites::begin() {
  follow_job_.emplace(use_.stop(), [this] { stop_.request_stop(); });
  use_.write();
  connection_ = use_.attachment().database().connect("", stop_.get_token());
  connection_->execute("BEGIN");
}

void DatabaseWrites::prepare(const std::string& table, const TableWrite& write) {
  if (write.mode == WriteMode::Create) {
    std::vector<std::string> columns;
    for (const auto& column : write.columns) columns.push_back(quote_name(column.name) + " " + column.type.sql());
    return connection_->execute(fmt::format("CREATE TABLE {} ({})", table, join(columns, ", ")));
  }
  if (types_of(connection_->describe(fmt::format("SELECT {} FROM {}", write.column_list(), table))) !=
      types_of(write.columns)) {
    throw QueryError("it was altered while the job ran. Run the job again.");
  }
  if (write.mode == WriteMode::Replace) connection_->execute("DELETE FROM " + table);
}

void DatabaseWrites::load(const std::string& table, const TableWrite& write, BatchReader& rows) {
  EmbeddedInput input{.open = [&rows] { return std::shared_ptr<BatchReader>(std::shared_ptr<void>(), &rows); },
                      .ordered = true};
  std::vector<std::string> values;
  for (const auto& column : write.columns) {
    input.fields.push_back({fmt::format("c{}", values.size()), column.type.carrier()});
    values.push_back(restored(input.fields.back().name, column));
  }
  const auto handle = use_.attachment().database().add_input(std::move(input));
  const auto placed = [&](const Error& error) {
    const std::string prefix = printable(fmt::format("cannot write {}: ", write.table));
    return std::string_view(error.what()).starts_with(prefix) ? error.what() : prefix + printable(error.what());
  };
  try {
    prepare(table, write);
    connection_->execute(fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}", table, write.column_list(),
                                     join(values, ", "), handle->sql()));
  } catch (const DataError& error) {
    throw DataError(placed(error));
  } catch (const QueryError& error) {
    throw QueryError(placed(error));
  }
}

void DatabaseWrites::commit() {
  follow_job_.emplace(std::stop_token(), [] {});
  connection_->execute("COMMIT");
  connection_.reset();
  use_.end();
}

}  // namespace dalang::duck
