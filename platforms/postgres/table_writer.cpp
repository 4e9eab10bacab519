#include <fmt/format.h>

#include "catalog.h"
#include "copy_rows.h"
#include "dalang/platform/platform.h"
#include "dalang/text.h"
#include "table.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr int kUInt64Digits = 20;

// A key of a partition repeats that of its parent.
constexpr std::string_view kKindAndDependents = R"(
SELECT relkind FROM pg_class WHERE oid = {0}::oid;
SELECT conrelid::regclass FROM pg_constraint
WHERE confrelid = {0}::oid AND conrelid <> confrelid AND conparentid = 0::oid AND confdeltype NOT IN ('a', 'r'))";

constexpr std::string_view kSchemas =
    "SELECT nspname FROM pg_namespace WHERE {} ORDER BY nspname::text = {} DESC, nspname";

/// A table to write: what the server calls it, and what is to be done.
struct Target {
  std::string sql;
  TableWrite write;
  std::vector<WrittenColumn> columns;  ///< All that it had when the job was planned, if it existed.
};

std::optional<Type> stored_type(const Type& type) {
  switch (type.id()) {
    case TypeId::Int128:
      return Type::decimal(Type::kMaxDecimalWidth, 0);
    case TypeId::UInt64:
      return Type::decimal(kUInt64Digits, 0);
    case TypeId::Enum:
      return TypeId::Text;
    case TypeId::TimestampS:
    case TypeId::TimestampMs:
    case TypeId::TimestampNs:
      return TypeId::Timestamp;
    case TypeId::List: {
      const auto element = stored_type(type.children()[0]);
      return element && !element->is_nested() ? std::optional(Type::list(*element)) : std::nullopt;
    }
    default:
      return wire_type(type) != nullptr ? std::optional(type) : std::nullopt;
  }
}

std::string declaration(const Type& type) {
  if (type.id() == TypeId::List) return declaration(type.children()[0]) + "[]";
  if (type.id() == TypeId::Decimal) return fmt::format("numeric({},{})", type.width(), type.scale());
  if (type == TypeId::Text) return "text";
  return type == TypeId::Json ? "json" : std::string(wire_type(type)->name);
}

std::string schema_for(const TableName& name, const Source& source, Pool& pool) {
  const std::string wanted = quote_text(name.schema);
  const std::string condition = name.schema.empty() ? "nspname = current_schema()"
                                                    : "lower(nspname::text) = " + quote_text(to_lower(name.schema));
  const auto results = pool.run(fmt::format(kSchemas, condition, wanted));
  if (results.at(0).rows() > 0) return std::string(results[0].bytes(0, 0));
  if (name.schema.empty()) refuse_write(source.name + "." + name.text, "the search path has no schema. Name one.");
  refuse_write(join({source.name, name.schema, name.text}, "."),
               fmt::format("there is no schema {}.", quote_name(name.schema)));
}

Target new_table(const TableName& name, const std::vector<Field>& fields, const Source& source, Pool& pool) {
  const std::string schema = schema_for(name, source, pool);
  Target target{.sql = quote_name(schema) + "." + quote_name(name.text),
                .write = TableWrite::to_new(join({source.name, schema, name.text}, "."), fields, stored_type)};
  // The server would cut them short.
  const auto check_length = [&](const std::string& text) {
    if (text.size() <= kMaxNameBytes) return;
    refuse_write(target.write.table,
                 fmt::format("the name {} is longer than {} bytes.", quote_name(text), kMaxNameBytes));
  };
  check_length(name.text);
  for (const auto& field : fields) check_length(field.name);
  return target;
}

Target existing_table(const PostgresTable& table, const std::vector<Field>& fields, WriteMode mode, Pool& pool) {
  Target target{.sql = table.sql, .write = TableWrite::to_existing(table, fields, mode)};
  const auto results = pool.run(fmt::format(kKindAndDependents, table.oid) + ";" + written_columns_sql(table.sql));
  if (const auto kind = results.at(0).bytes(0, 0); kind != "r" && kind != "p") {
    refuse_write(table.name, "it is a view or a foreign table.");
  }
  if (mode == WriteMode::Replace && results.at(1).rows() > 0) {
    refuse_write(table.name,
                 fmt::format("replacing its rows would also change those of {}, whose foreign key has an ON "
                             "DELETE action.",
                             results[1].bytes(0, 0)));
  }
  target.columns = read_written_columns(results.at(2));
  return target;
}

class PostgresWrites final : public WriteTransaction {
 public:
  PostgresWrites(const Source& source, Pool& pool) : source_(source), pool_(pool) {}

  void load(const Target& target, BatchReader& rows) {
    const TableWrite& write = target.write;
    try {
      const auto all = prepare(target);
      std::vector<WrittenColumn> columns;
      for (const size_t position : write.positions) columns.push_back(all.at(position));
      copy_rows(target.sql, write, columns, rows, **lease_, {source_.stop});
      // Only now is the table locked for certain. Binary values for another type could have been misread.
      if (columns_of(target) != all) refuse_write(write.table, "it was altered while the job ran. Run the job again.");
    } catch (const Declined& error) {
      throw DataError(error.what());  // No other plan would do better.
    }
  }

 private:
  void begin() override { lease_.emplace(pool_.for_writes()); }
  void verify() override { run("SET CONSTRAINTS ALL IMMEDIATE"); }
  void commit() override { (*lease_)->run("COMMIT", {}); }

  std::vector<Result> run(const std::string& sql) { return (*lease_)->run(sql, {source_.stop}); }

  std::vector<WrittenColumn> columns_of(const Target& target) {
    return read_written_columns(run(written_columns_sql(target.sql)).at(0));
  }

  /// Readies the table for the rows, and gives its columns.
  std::vector<WrittenColumn> prepare(const Target& target) {
    if (target.write.mode == WriteMode::Replace) {
      // After TRUNCATE, a reader with an older snapshot would see no rows at all. The lock holds off other writers.
      run(fmt::format("LOCK TABLE {0} IN SHARE ROW EXCLUSIVE MODE; DELETE FROM {0}", target.sql));
    }
    if (target.write.mode != WriteMode::Create) return target.columns;
    std::vector<std::string> columns;
    for (const auto& column : target.write.columns)
      columns.push_back(quote_name(column.name) + " " + declaration(column.type));
    run(fmt::format("CREATE TABLE {} ({})", target.sql, join(columns, ", ")));
    return columns_of(target);
  }

  const Source& source_;
  Pool& pool_;
  std::optional<Lease> lease_;  ///< Its end undoes what was not committed.
};

}  // namespace

std::unique_ptr<TableWriter> PostgresCatalog::writer(const TableName& name, const std::vector<Field>& fields,
                                                     WriteMode mode) {
  const TablePtr table = find_written_table(*this, name);
  const Target target =
      table ? existing_table(as_postgres(*table), fields, mode, pool_) : new_table(name, fields, source_, pool_);
  const auto writes = WriteTransaction::shared<PostgresWrites>(writes_, source_, pool_);
  return writes->writer(target.write, [writes, target](BatchReader& rows) { writes->load(target, rows); });
}

}  // namespace dalang::postgres
