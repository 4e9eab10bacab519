#include "writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "../statement.h"
#include "dalang/text.h"
#include "exact_cast.h"
#include "schema_change.h"

namespace dalang::duck {
namespace {

constexpr const char* kStagedTable = "temp.main.dalang_staged";
constexpr const char* kRowid = "rowid";
/// What a column called rowid is called while rows are changed, which DuckDB finds by their real rowids.
constexpr const char* kRenamedColumn = "dalang: the column rowid";

/// The type itself, unless it has a struct whose members have no names, as `(1, 2)` is.
std::optional<Type> stored_type(const Type& type) {
  if (type.id() == TypeId::Struct && std::ranges::count(type.names(), "") > 0) return {};
  const auto is_stored = [](const Type& child) { return stored_type(child).has_value(); };
  return std::ranges::all_of(type.children(), is_stored) ? std::optional(type) : std::nullopt;
}

class DuckDbStaging final : public StagingSql {
 public:
  DuckDbStaging(const CheckedWrite& write, const std::string& table)
      : StagingSql(write, {table, kStagedTable, kRowid, {kRowid}}) {}

 private:
  std::string comparable(size_t column, const std::string& value) const override {
    return write_.columns[column].target.type == TypeId::Text ? "(" + value + " COLLATE \"C\")" : value;
  }

  std::string insert_defaults(const std::string& from) const override {
    return fmt::format(
        "MERGE INTO {} AS t USING (SELECT 1 FROM {}) AS s ON false WHEN NOT MATCHED THEN INSERT DEFAULT "
        "VALUES",
        names_.table, from);
  }
};

/// Runs a statement that gives a number, as one that changes rows does.
int64_t counted(EmbeddedConnection& connection, const std::string& sql) {
  return static_cast<int64_t>(std::get<Int128>(connection.rows(sql).at(0).at(0)));
}

/// A write of ChangeRows, for the table once the column has kRenamedColumn for its name.
CheckedWrite with_renamed_column(CheckedWrite write, const std::string& column) {
  const auto rename = [&](std::string& name) {
    if (name == column) name = kRenamedColumn;
  };
  auto table = std::make_shared<SourceTable>(*write.existing);
  for (Field& field : table->fields) rename(field.name);
  write.existing = std::move(table);
  for (StagedColumn& staged : write.columns) rename(staged.target.name);
  auto& change = std::get<ChangeRows>(write.what);
  std::ranges::for_each(change.keys, rename);
  for (auto& action : change.actions) {
    for (Assignment& assignment : action.columns) rename(assignment.column);
  }
  return write;
}

}  // namespace

DatabaseWriter::DatabaseWriter(DatabaseTransaction& transaction, const WriteRequest& request, DatabaseRelation relation)
    : transaction_(transaction),
      relation_(std::move(relation)),
      write_(request, join({transaction.file().source, relation_.schema, relation_.name}, "."), stored_type),
      existing_(static_cast<const DatabaseTable*>(write_.existing.get())) {
  if (existing_ == nullptr || !std::holds_alternative<CreateRows>(write_.what)) return;
  if (reshaping_.emplace(relation_.sql, write_).is_kept()) reshaping_.reset();
}

bool DatabaseWriter::takes(const Fragment& fragment) {
  return !write_.fields.empty() && fragment.root->columns.size() == write_.fields.size();
}

void DatabaseWriter::write(BatchReader& rows) {
  const auto converted = write_.converted(rows);
  ShieldedInputs inputs(transaction_.file().database);
  if (std::holds_alternative<DropTable>(write_.what)) {
    return run(inputs, [&](EmbeddedConnection& connection) { drop_table(connection, *existing_); });
  }
  const std::vector<Type> types = write_.staged_types();
  std::vector<std::string> values;
  for (size_t i = 0; i < types.size(); ++i) {
    const std::string name = StagingSql::column_name(i);
    // The conversion has checked all but the syntax of JSON.
    values.push_back(types[i] == TypeId::Json ? exact_cast(name, TypeId::Text, write_, i)
                                              : dialect().input(name, types[i]));
  }
  load(values, inputs.add(*converted, types, 0, /*ordered=*/true), /*reads_file=*/false, inputs);
}

void DatabaseWriter::write_query(const std::string& sql, const std::vector<Column>& columns,
                                 const ShieldedInputs& inputs) {
  std::vector<std::string> names;
  std::vector<std::string> restored;
  for (const Column& column : columns) {
    names.push_back(StagingSql::column_name(names.size()));
    const std::string value = dialect().input(names.back(), column.type == TypeId::Null ? TypeId::Int32 : column.type);
    restored.push_back(fmt::format("{} AS {}", value, names.back()));
  }
  std::vector<std::string> values;
  for (const StagedColumn& column : write_.columns) {
    const std::string& name = names[column.field];
    std::string value = column.position ? exact_cast(name, columns[column.field].type, write_, values.size()) : name;
    if (column.action && value != name) {
      value = fmt::format("CASE WHEN {} = {} THEN {} END", names[std::get<ChangeRows>(write_.what).identity_fields],
                          *column.action, value);
    }
    values.push_back(std::move(value));
  }
  load(values, fmt::format("(SELECT {} FROM ({}) AS given({}))", join(restored, ", "), sql, join(names, ", ")),
       /*reads_file=*/true, inputs);
}

void DatabaseWriter::load(const std::vector<std::string>& values, const std::string& from, bool reads_file,
                          const ShieldedInputs& inputs) {
  std::vector<std::string> columns;
  for (const std::string& value : values) {
    columns.push_back(fmt::format("{} AS {}", value, StagingSql::column_name(columns.size())));
  }
  const std::string query = fmt::format("SELECT {} FROM {}", join(columns, ", "), from);
  // A query may read the rows that it replaces. And if an input fails, only a first write can be taken back.
  const bool is_direct =
      write_.only_adds() && !(reads_file && write_.replaces_rows()) && (inputs.empty() || !transaction_.has_written());
  run(inputs, [&](EmbeddedConnection& connection) {
    is_direct ? insert(connection, query, inputs) : stage_and_apply(connection, query, inputs);
  });
}

void DatabaseWriter::run(const ShieldedInputs& inputs, const std::function<void(EmbeddedConnection&)>& write) {
  const auto placed = [&](const Error& error) {
    const std::string prefix = printable(fmt::format("cannot write {}: ", write_.table));
    const std::string message = printable(error.what());
    return message.starts_with(prefix) ? message : prefix + message;
  };
  counts_ = {};
  try {
    write(*transaction_.connection());
  } catch (const DataError& error) {
    throw DataError(placed(error));
  } catch (const QueryError& error) {
    throw QueryError(placed(error));
  }
  inputs.throw_if_failed();
  transaction_.note_write();
}

void DatabaseWriter::insert(EmbeddedConnection& connection, const std::string& query, const ShieldedInputs& inputs) {
  prepare_table(connection);
  try {
    counts_.inserted =
        counted(connection, fmt::format("INSERT INTO {} ({}) {}", relation_.quoted(), write_.column_list(), query));
  } catch (const DataError&) {
    if (!inputs.has_failed()) throw;
  }
  if (inputs.has_failed()) transaction_.start_again();
}

void DatabaseWriter::stage_and_apply(EmbeddedConnection& connection, const std::string& query,
                                     const ShieldedInputs& inputs) {
  connection.execute(fmt::format("CREATE TEMP TABLE {} AS {}", kStagedTable, query));
  if (!inputs.has_failed()) {
    // The steps of other writes empty the table themselves.
    if (std::holds_alternative<CreateRows>(write_.what)) prepare_table(connection);
    apply_staged(connection);
  }
  connection.execute(fmt::format("DROP TABLE {}", kStagedTable));
}

void DatabaseWriter::apply_staged(EmbeddedConnection& connection) {
  const auto hides_rowid = [](const Field& field) { return equals_ignoring_case(field.name, kRowid); };
  if (!std::holds_alternative<ChangeRows>(write_.what) || std::ranges::none_of(existing_->fields, hides_rowid)) {
    return run_steps(connection, write_);
  }
  const auto rename = [&](const std::string& from, const std::string& to) {
    connection.execute(
        fmt::format("ALTER TABLE {} RENAME {} TO {}", relation_.quoted(), quote_name(from), quote_name(to)));
  };
  const std::string& column = std::ranges::find_if(existing_->fields, hides_rowid)->name;
  try {
    rename(column, kRenamedColumn);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    refuse_write(write_.table, fmt::format("its column {} hides the numbers of its rows, and an index or a foreign key "
                                           "keeps DuckDB from renaming it meanwhile. Use INSERT ... ON CONFLICT.",
                                           quote_name(column)));
  }
  run_steps(connection, with_renamed_column(write_, column));
  rename(kRenamedColumn, column);
}

void DatabaseWriter::run_steps(EmbeddedConnection& connection, const CheckedWrite& write) {
  const DuckDbStaging staging(write, relation_.quoted());
  if (const auto query = staging.repeat_query()) {
    for (const auto& found : connection.rows(*query)) {
      std::vector<std::optional<std::string>> row;
      for (const Value& value : found) {
        row.push_back(is_null(value) ? std::nullopt : std::optional(std::get<std::string>(value)));
      }
      write_.reject_repeat(row);
    }
  }
  for (const StagingSql::Step& step : staging.steps()) counts_.*step.count += counted(connection, step.sql);
}

void DatabaseWriter::prepare_table(EmbeddedConnection& connection) {
  if (existing_ == nullptr) {
    connection.execute(fmt::format("CREATE TABLE {} ({})", relation_.quoted(), write_.definition(declaration_of)));
  } else if (reshaping_) {
    counts_.deleted = counted(connection, "SELECT count(*) FROM " + relation_.quoted());
    reshape_table(connection, *existing_, *reshaping_);
  } else if (write_.replaces_rows()) {
    counts_.deleted = counted(connection, "DELETE FROM " + relation_.quoted());
  }
}

}  // namespace dalang::duck
