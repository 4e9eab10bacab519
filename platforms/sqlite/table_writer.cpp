#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "catalog.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "declared_type.h"
#include "stored.h"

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

std::string declaration(const Type& type) { return type == TypeId::Text ? "TEXT" : type.sql(); }

/// ISO 8601, as SQLite's date functions take it. Nothing if it would not be read back, as for a year after 9999.
std::optional<std::string> time_text(const Value& value, const Type& type) {
  const std::string text = value_text(value, type) + (type == TypeId::TimestampTz ? ":00" : "");
  const bool readable = type == TypeId::Time || parse_timestamp(text).has_value();
  return readable ? std::optional(text) : std::nullopt;
}

/// Inserts rows with their values as applications store them: decimals as numbers and dates as text.
class Inserter {
 public:
  Inserter(Connection& connection, const std::string& table, const TableWrite& write)
      : connection_(connection), write_(write) {
    std::vector<std::string> returned;
    for (size_t i = 0; i < write.columns.size(); ++i) {
      const Field& column = write.columns[i];
      const char* declared = nullptr;
      sqlite3_table_column_metadata(connection.handle(), "main", table.c_str(), column.name.c_str(), &declared, nullptr,
                                    nullptr, nullptr, nullptr);
      declarations_.emplace_back(declared != nullptr ? declared : "");
      if (column.type != TypeId::Text || declarations_[i].empty() || has_text_affinity(declarations_[i])) continue;
      numeric_texts_.push_back(i);
      returned.push_back(quote_name(column.name));
    }
    // OR ABORT overrides a table's ON CONFLICT clauses, which would drop or change rows without a word.
    sql_ = fmt::format("INSERT OR ABORT INTO main.{} ({}) VALUES ({}){}", quote_name(table), write.column_list(),
                       join(std::vector<std::string>(write.columns.size(), "?"), ", "),
                       returned.empty() ? "" : " RETURNING " + join(returned, ", "));
  }

  void insert(const Batch& batch) {
    Statement statement = connection_.prepare(sql_);
    for (int64_t row = 0; row < batch.rows(); ++row) {
      for (size_t i = 0; i < write_.columns.size(); ++i) {
        if (bind(statement.handle(), i, ColumnView(batch.column(i)), row) != SQLITE_OK) connection_.fail();
      }
      while (statement.step()) check_returned(statement, batch, row);
      statement.reset();
    }
  }

 private:
  [[noreturn]] void reject(size_t column, const Value& value) const {
    write_.reject(column, value, write_.columns[column].type, declarations_[column] + " in SQLite");
  }

  int bind(sqlite3_stmt* statement, size_t column, const ColumnView& view, int64_t row) const {
    const int parameter = static_cast<int>(column) + 1;
    const auto bind_text = [&](std::string_view text, sqlite3_destructor_type lifetime) {
      return sqlite3_bind_text64(statement, parameter, text.empty() ? "" : text.data(), text.size(), lifetime,
                                 SQLITE_UTF8);
    };
    const Type& type = write_.columns[column].type;
    if (view.is_null(row)) {
      // For a NULL in an INTEGER PRIMARY KEY, SQLite would make up a number.
      if (!write_.columns[column].nullable) reject(column, {});
      return sqlite3_bind_null(statement, parameter);
    }
    switch (type.id()) {
      case TypeId::Boolean:
        return sqlite3_bind_int(statement, parameter, view.boolean(row) ? 1 : 0);
      case TypeId::Int64:
        return sqlite3_bind_int64(statement, parameter, view.get<int64_t>(row));
      case TypeId::Double: {
        const auto real = view.get<double>(row);
        return std::isnan(real) ? bind_text(kNotANumber, SQLITE_STATIC)
                                : sqlite3_bind_double(statement, parameter, real);
      }
      case TypeId::Decimal:
        return bind_decimal(statement, column, view.get<Int128>(row));
      case TypeId::Text:
        return bind_text(view.bytes(row), SQLITE_STATIC);
      case TypeId::Blob: {
        const std::string_view bytes = view.bytes(row);
        return sqlite3_bind_blob64(statement, parameter, bytes.empty() ? "" : bytes.data(), bytes.size(),
                                   SQLITE_STATIC);
      }
      default: {
        const Value value = view.value(row, type);
        const auto text = time_text(value, type);
        if (!text) reject(column, value);
        return bind_text(*text, SQLITE_TRANSIENT);
      }
    }
  }

  /// Text would not help a long decimal, since the column turns it into a double too.
  int bind_decimal(sqlite3_stmt* statement, size_t column, Int128 unscaled) const {
    const int parameter = static_cast<int>(column) + 1;
    const Type& type = write_.columns[column].type;
    if (const auto whole = convert_exactly(unscaled, type, TypeId::Int64)) {
      return sqlite3_bind_int64(statement, parameter, static_cast<int64_t>(std::get<Int128>(*whole)));
    }
    const std::string digits = decimal_text(unscaled, type.scale());
    double real = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), real);
    // The column stores a whole double as an integer, which would have lost the fraction.
    const bool looks_whole = real == std::trunc(real) && std::abs(real) < 0x1p63;
    if (looks_whole || decimal_from_real(real, type.scale()) != unscaled) reject(column, unscaled);
    return sqlite3_bind_double(statement, parameter, real);
  }

  void check_returned(const Statement& stored, const Batch& batch, int64_t row) const {
    int position = 0;
    for (const size_t column : numeric_texts_) {
      const ColumnView view(batch.column(column));
      const std::string_view text = text_of(stored.value(position++));
      if (!view.is_null(row) && text != view.bytes(row)) reject(column, std::string(view.bytes(row)));
    }
  }

  Connection& connection_;
  const TableWrite& write_;
  std::vector<std::string> declarations_;
  /// The columns of text, such as those declared UUID or JSON, in which SQLite turns '007' into 7.
  std::vector<size_t> numeric_texts_;
  std::string sql_;
};

class SqliteWrites final : public WriteTransaction {
 public:
  explicit SqliteWrites(Connection& connection) : connection_(connection) {}
  ~SqliteWrites() override { connection_.end_write(); }

  void load(const std::string& name, const TableWrite& write, BatchReader& rows) {
    const std::string table = "main." + quote_name(name);
    if (write.mode == WriteMode::Create) {
      std::vector<std::string> columns;
      for (const auto& column : write.columns)
        columns.push_back(quote_name(column.name) + " " + declaration(column.type));
      connection_.execute(fmt::format("CREATE TABLE {} ({})", table, join(columns, ", ")));
    } else {
      check_unaltered(name, write);
      if (write.mode == WriteMode::Replace) connection_.execute("DELETE FROM " + table);
    }
    Inserter inserter(connection_, name, write);
    while (const auto batch = rows.next()) inserter.insert(*batch);
  }

 private:
  void begin() override { connection_.begin_write(); }
  void commit() override { connection_.commit(); }

  /// Others could write between the end of the job's snapshot and the start of this transaction.
  void check_unaltered(const std::string& name, const TableWrite& write) {
    const auto table = load_table(connection_, name, false, {});
    for (size_t i = 0; i < write.columns.size(); ++i) {
      if (write.positions[i] < table->fields.size() &&
          table->fields[write.positions[i]].type == write.columns[i].type) {
        continue;
      }
      refuse_write(write.table, "it was altered while the job ran. Run the job again.");
    }
  }

  Connection& connection_;
};

}  // namespace

std::unique_ptr<TableWriter> SqliteCatalog::writer(const TableName& name, const std::vector<Field>& fields,
                                                   WriteMode mode) {
  const auto table = std::static_pointer_cast<const SqliteTable>(find_written_table(*this, name));
  if (!name.schema.empty() && !equals_ignoring_case(name.schema, "main")) {
    refuse_write(join({connection_.source(), name.schema, name.text}, "."),
                 "the only schema of a SQLite file is main.");
  }
  if (table && table->is_computed) refuse_write(table->name, "it is a view or a virtual table.");
  const TableWrite write = table ? TableWrite::to_existing(*table, fields, mode)
                                 : TableWrite::to_new(connection_.source() + ".main." + name.text, fields, stored_type);
  const auto writes = WriteTransaction::shared<SqliteWrites>(writes_, connection_);
  return writes->writer(write, [writes, write, stored_name = table ? table->stored_name : name.text](
                                   BatchReader& rows) { writes->load(stored_name, write, rows); });
}

}  // namespace dalang::sqlite
