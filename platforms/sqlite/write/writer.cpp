#include "writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "../row_insert.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "row_identity.h"
#include "schema_change.h"

namespace dalang::sqlite {
namespace {

/// The type that type_from_declaration() will give for the column.
std::optional<Type> stored_type(const Type& type) {
  if (type.is_integer()) return TypeId::Int64;
  if (type.is_floating()) return TypeId::Double;
  if (type.id() >= TypeId::TimestampS && type.id() <= TypeId::TimestampNs) return TypeId::Timestamp;
  if (type.is_nested() || type == TypeId::Interval || type.id() == TypeId::Other) return {};
  return type.carrier();
}

/// Gives converted rows, and refuses the two characters that SQLite replaces on their way into a UTF-16 file.
class StorableRows final : public BatchReader {
 public:
  StorableRows(const CheckedWrite& write, BatchReader& rows, bool is_utf8)
      : write_(write), rows_(write.converted(rows)), is_utf8_(is_utf8) {}

  std::optional<Batch> next() override {
    auto batch = rows_->next();
    for (size_t i = 0; batch && !is_utf8_ && i < write_.columns.size(); ++i) {
      if (write_.columns[i].target.type == TypeId::Text) check(i, *batch);
    }
    return batch;
  }

 private:
  void check(size_t column, const Batch& batch) const {
    const ColumnView view(batch.column(column));
    for (int64_t row = 0; row < batch.rows(); ++row) {
      const std::string_view text = view.is_null(row) ? "" : view.bytes(row);
      if (text.find("\xef\xbf\xbe") == std::string_view::npos && text.find("\xef\xbf\xbf") == std::string_view::npos) {
        continue;
      }
      write_.reject(column, std::string(text), TypeId::Text, "text in a UTF-16 file");
    }
  }

  const CheckedWrite& write_;
  std::unique_ptr<BatchReader> rows_;
  bool is_utf8_;
};

}  // namespace

SqliteWriter::SqliteWriter(Connection& connection, const WriteRequest& request,
                           const std::vector<ColumnOverride>& column_types)
    : connection_(connection),
      write_(request, connection.source() + ".main." + request.name.text, stored_type),
      existing_(static_cast<const SqliteTable*>(write_.existing.get())),
      destination_{.from = existing_ != nullptr ? existing_->from() : "main." + quote_name(request.name.text)} {
  if (!request.name.schema.empty() && !equals_ignoring_case(request.name.schema, "main")) {
    refuse_write(join({connection.source(), request.name.schema, request.name.text}, "."),
                 "the only schema of a SQLite file is main.");
  }
  if (to_lower(request.name.text).starts_with("sqlite_")) {
    refuse_write(write_.table, "SQLite keeps the names that start with sqlite_ for itself.");
  }
  if (std::holds_alternative<CreateRows>(write_.what)) take_column_types(column_types);
  if (existing_ != nullptr) describe_existing();
}

/// A new column is read as the setting says, so it is stored as that.
void SqliteWriter::take_column_types(const std::vector<ColumnOverride>& column_types) {
  for (const ColumnOverride& entry : column_types) {
    for (StagedColumn& column : write_.columns) {
      Field& target = column.target;
      if (!equals_ignoring_case(entry.table, write_.name.text) || !equals_ignoring_case(entry.column, target.name)) {
        continue;
      }
      if (!converts(target.type, entry.type)) {
        refuse_write(write_.table,
                     fmt::format("sources.{}.column_types reads its column {} as {}, but the rows have {}. Cast it.",
                                 connection_.source(), quote_name(target.name), entry.type.sql(), target.type.sql()));
      }
      target.type = entry.type;
    }
  }
}

void SqliteWriter::describe_existing() {
  require_stored(*existing_);
  const std::string sql = table_sql(connection_, *existing_);
  is_strict_ = is_strict(connection_, *existing_);
  destination_.overrides_conflicts = has_keyword(sql, "conflict");
  if (write_.replaces_rows()) refuse_cascades(connection_, *existing_);
  if (std::holds_alternative<CreateRows>(write_.what) && reshaping_.emplace(sql, write_).is_kept()) reshaping_.reset();
  for (size_t i = 0; i < write_.columns.size(); ++i) {
    const StagedColumn& column = write_.columns[i];
    if (!column.position) continue;
    if (write_.stores(i) && !reshaping_ && existing_->storage[*column.position].generated) {
      refuse_write(write_.table,
                   fmt::format("its column {} is generated. Leave it out.", quote_name(column.target.name)));
    }
    // A key that is added may become the rowid too.
    const bool is_new_key =
        reshaping_ && std::get<CreateRows>(write_.what).primary_key == std::vector{column.target.name};
    const auto& rowid = existing_->rowid_field;
    if (is_new_key || (rowid && equals_ignoring_case(column.target.name, existing_->fields[*rowid].name))) {
      destination_.rowid_position = column.position;
    }
  }
  if (!reshaping_) destination_.kept = existing_;
  if (std::holds_alternative<ChangeRows>(write_.what)) {
    RowIdentity identity = row_identity(connection_, *existing_);
    destination_.identity = std::move(identity.columns);
    identity_is_rowid_ = identity.is_rowid;
  }
}

std::string SqliteWriter::fresh_declaration(const StagedColumn& column) const {
  const Type& type = column.target.type;
  if (type == TypeId::Text) {
    if (column.length.value_or(0) == 0) return "TEXT";
    if (!is_strict_) return fmt::format("VARCHAR({})", *column.length);
    refuse_write(write_.table,
                 fmt::format("it is STRICT, so its column {} cannot have a length.", quote_name(column.target.name)));
  }
  // A STRICT table knows few names. With INTEGER, a primary key would become the rowid.
  if (is_strict_ && type == TypeId::Int64) return "INT";
  return is_strict_ && type == TypeId::Double ? "REAL" : type.sql();
}

std::vector<DeclaredColumn> SqliteWriter::declared_columns() const {
  std::vector<DeclaredColumn> columns(write_.columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const StagedColumn& column = write_.columns[i];
    if (!column.position) continue;
    if (destination_.kept != nullptr) {
      columns[i].declaration = destination_.kept->storage[*column.position].declaration;
      columns[i].takes_anything = destination_.kept->storage[*column.position].takes_anything;
    } else if (reshaping_) {
      columns[i].declaration = reshaping_->declaration(i, std::bind_front(&SqliteWriter::fresh_declaration, this));
    } else {
      columns[i].declaration = fresh_declaration(column);
    }
    columns[i].affinity = affinity_of(columns[i].declaration, is_strict_);
    columns[i].length = declared_length(columns[i].declaration);
  }
  return columns;
}

bool SqliteWriter::takes(const Fragment& fragment) {
  return !write_.fields.empty() && fragment.root->columns.size() == write_.fields.size();
}

void SqliteWriter::write(BatchReader& rows) {
  if (std::holds_alternative<DropTable>(write_.what)) {
    return connection_.write_or_undo([&] { drop_table(connection_, *existing_); });
  }
  StorableRows converted(write_, rows, connection_.is_utf8());
  const std::vector<Type> types = write_.staged_types();
  const auto load = [&](const std::string& into, const std::vector<std::string>& values) {
    return insert_rows(connection_, into, values, types, converted);
  };
  run(std::vector<std::string>(types.size(), "?"), types, /*reads_file=*/false, load, {});
}

void SqliteWriter::write_query(const std::string& sql, const std::vector<Column>& columns,
                               const std::stop_token& stop) {
  std::vector<std::string> names;
  while (names.size() < columns.size()) names.push_back(StagingSql::column_name(names.size()));
  std::vector<std::string> given;
  std::vector<Type> types;
  for (const StagedColumn& column : write_.columns) {
    given.push_back(column.action ? fmt::format("CASE {} WHEN {} THEN {} END",
                                                names[std::get<ChangeRows>(write_.what).identity_fields],
                                                *column.action, names[column.field])
                                  : names[column.field]);
    types.push_back(columns[column.field].type);
  }
  const auto load = [&](const std::string& into, const std::vector<std::string>& values) {
    // With OFFSET, SQLite computes each of the query's values once, however often it is used.
    return connection_.execute(
        fmt::format("WITH dalang_rows({}) AS (SELECT * FROM ({}) LIMIT -1 OFFSET 0) {} SELECT {} FROM dalang_rows",
                    join(names, ", "), sql, into, join(values, ", ")),
        stop);
  };
  run(given, std::move(types), /*reads_file=*/true, load, stop);
}

void SqliteWriter::run(const std::vector<std::string>& given, std::vector<Type> types, bool reads_file,
                       const Load& load, const std::stop_token& stop) {
  const ValueStore store(connection_.helpers(), write_, declared_columns(), std::move(types));
  // A query may read the rows that it replaces. And SQLite's own error would not name a key that comes twice.
  const bool makes_key = existing_ == nullptr && write_.key_constraint();
  const bool is_direct = write_.only_adds() && !(reads_file && write_.replaces_rows()) && !makes_key;
  std::vector<std::string> values;
  for (size_t i = 0; i < given.size(); ++i) {
    if (write_.columns[i].position) {
      const std::string stored = store.stored(i, given[i]);
      values.push_back(is_direct ? destination_.guarded(write_, i, stored) : stored);
    } else {
      const bool is_key = !identity_is_rowid_ && i < destination_.identity.size();
      values.push_back(is_key ? "dl_identified(" + given[i] + ")" : given[i]);
    }
  }
  WriteCounts counts;
  connection_.write_or_undo([&] {
    if (is_direct) {
      counts.deleted = prepare_table(stop);
      counts.inserted =
          load(fmt::format("{} INTO {} ({})", destination_.opening("INSERT"), destination_.from, write_.column_list()),
               values);
      return;
    }
    create_staged_table(connection_, write_);
    load(fmt::format("INSERT OR FAIL INTO {}", kStagedTable), values);
    // The steps of other writes empty the table themselves.
    const int64_t deleted = std::holds_alternative<CreateRows>(write_.what) ? prepare_table(stop) : 0;
    counts = apply_staged(connection_, write_, destination_, stop);
    counts.deleted += deleted;
    connection_.execute(fmt::format("DROP TABLE {}", kStagedTable));
  });
  counts_ = counts;
}

int64_t SqliteWriter::prepare_table(const std::stop_token& stop) {
  const auto declaration = std::bind_front(&SqliteWriter::fresh_declaration, this);
  if (existing_ == nullptr) {
    connection_.execute(fmt::format("CREATE TABLE {} ({})", destination_.from, write_.definition(declaration)));
    return 0;
  }
  const int64_t deleted = write_.replaces_rows() ? connection_.execute("DELETE FROM " + destination_.from, stop) : 0;
  if (reshaping_) reshape_table(connection_, *existing_, *reshaping_, declaration);
  return deleted;
}

}  // namespace dalang::sqlite
