// New tables and new rows, through the driver's bulk ingestion.
#include "writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "dalang/platform/columns.h"
#include "dalang/text.h"

namespace dalang::adbc {
namespace {

/// Held rows as an Arrow stream. The driver may keep the stream for as long as its statement.
struct IngestedRows {
  ArrowArrayStream stream() {
    return {.get_schema =
                [](ArrowArrayStream* self, ArrowSchema* out) {
                  return of(self).attempt([&] { *out = make_arrow_schema(of(self).fields); });
                },
            .get_next =
                [](ArrowArrayStream* self, ArrowArray* out) {
                  return of(self).attempt([&] {
                    const auto batch = of(self).reader->next();
                    *out = batch ? batch->view(0, batch->rows()) : ArrowArray{};
                  });
                },
            .get_last_error = [](ArrowArrayStream*) { return "the rows cannot be read"; },
            .release = [](ArrowArrayStream* self) { self->release = nullptr; },
            .private_data = this};
  }

  static IngestedRows& of(ArrowArrayStream* stream) { return *static_cast<IngestedRows*>(stream->private_data); }

  int attempt(const std::function<void()>& step) noexcept {
    try {
      step();
      return 0;
    } catch (...) {
      failure = std::current_exception();
      return EIO;
    }
  }

  std::vector<Field> fields;
  std::unique_ptr<BatchReader> reader;
  std::exception_ptr failure;
};

std::optional<Type> ingested_type(const Type& type) {
  return type.id() == TypeId::Other ? std::nullopt : std::optional(type.carrier());
}

class AdbcWriter final : public Writer {
 public:
  AdbcWriter(const Source& source, Link& link, const WriteRequest& request, DriverName place)
      : source_(source), link_(link), place_(std::move(place)), write_(request, place_.shown(source), ingested_type) {
    if (!link_.connection(source_).has_transaction()) {
      refuse_write(write_.table, "its driver has no transactions, so a write that fails could not be undone.");
    }
    if (std::holds_alternative<DropTable>(write_.what)) return;
    if (const auto* create = std::get_if<CreateRows>(&write_.what)) check(*create);
    if (std::holds_alternative<InsertRows>(write_.what) && !write_.only_adds()) {
      refuse_write(write_.table, "through ADBC, a row needs a value for some column.");
    }
    if (!write_.only_adds()) refuse_changes(write_.table);
    for (const StagedColumn& column : write_.columns) {
      if (!write_.existing || !own_table(*write_.existing).opaque.contains(*column.position)) continue;
      refuse_write(write_.table,
                   fmt::format("its driver has no Arrow type for the column {}. If that is a decimal, say "
                               "so in {}.",
                               quote_name(column.target.name), source_.key("column_types")));
    }
  }

  void write(BatchReader& rows) override {
    if (std::holds_alternative<DropTable>(write_.what)) {
      const std::scoped_lock lock(link_.mutex);
      link_.connection(source_).execute("DROP TABLE " + place_.sql(source_), source_.stop);
      return;
    }
    // ADBC has no savepoints, so nothing is sent while the rows may still be withdrawn.
    std::vector<Field> fields;
    for (const StagedColumn& column : write_.columns) fields.push_back({column.target.name, column.target.type});
    HeldRows held(fields, source_.storage);
    const auto converted = write_.converted(rows);
    while (const auto batch = converted->next()) {
      reject_nans(*batch);
      held.add(*batch);
    }
    const std::scoped_lock lock(link_.mutex);
    Connection& connection = link_.connection(source_);
    if (write_.replaces_rows())
      counts_.deleted = connection.execute("DELETE FROM " + place_.sql(source_), source_.stop);
    ingest(connection, fields, held);
    counts_.inserted = held.rows();
    if (!write_.existing && held.rows() > 0) warn_of_other_types(connection, fields);
  }

  WriteCounts counts() const override { return counts_; }
  std::string table() const override { return write_.table; }
  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  void check(const CreateRows& create) const {
    const auto has_length = [](const auto& entry) { return entry.second != 0; };
    if (!create.primary_key.empty() || !create.not_null.empty() || std::ranges::any_of(create.lengths, has_length)) {
      refuse_write(write_.table, "through ADBC, a new table gets no keys, NOT NULL or lengths.");
    }
    const auto is_kept = [](const StagedColumn& column, const Field& old) {
      return column.target.name == old.name && column.target.type == old.type.carrier();
    };
    if (write_.existing && !std::ranges::equal(write_.columns, write_.existing->fields, is_kept)) {
      refuse_write(write_.table, "it has other columns, and would lose its indexes and grants. Drop it first.");
    }
  }

  /// Some engines store it as NULL without a word.
  void reject_nans(const Batch& batch) const {
    for (size_t i = 0; i < write_.columns.size(); ++i) {
      const Type& type = write_.columns[i].target.type;
      const ColumnView values(batch.column(i));
      for (int64_t row = 0; type.is_floating() && row < batch.rows(); ++row) {
        if (values.is_null(row) || !std::isnan(std::get<double>(values.value(row, type)))) continue;
        write_.reject(i, values.value(row, type), type, type.sql() + ", through ADBC");
      }
    }
  }

  void ingest(Connection& connection, const std::vector<Field>& fields, const HeldRows& held) const {
    IngestedRows rows{.fields = fields};
    connection.with_statement(source_.stop, [&](AdbcStatement* statement, const std::stop_token& stop) {
      const auto set = [&](const char* key, const std::string& value) {
        connection.call([&](AdbcError* error) { return AdbcStatementSetOption(statement, key, value.c_str(), error); });
      };
      set(ADBC_INGEST_OPTION_TARGET_TABLE, place_.table);
      if (!place_.schema.empty()) set(ADBC_INGEST_OPTION_TARGET_DB_SCHEMA, place_.schema);
      if (place_.needs_catalog) set(ADBC_INGEST_OPTION_TARGET_CATALOG, place_.catalog);
      set(ADBC_INGEST_OPTION_MODE, write_.existing ? ADBC_INGEST_OPTION_MODE_APPEND : ADBC_INGEST_OPTION_MODE_CREATE);
      rows.reader = held.reader(stop);
      ArrowArrayStream stream = rows.stream();
      try {
        connection.call([&](AdbcError* error) { return AdbcStatementBindStream(statement, &stream, error); });
        connection.call(
            [&](AdbcError* error) { return AdbcStatementExecuteQuery(statement, nullptr, nullptr, error); });
      } catch (const Error&) {
        if (!rows.failure) throw;
      }
      if (rows.failure) std::rethrow_exception(rows.failure);
    });
  }

  void warn_of_other_types(Connection& connection, const std::vector<Field>& fields) {
    const auto made = load_table(connection, source_, place_);
    for (size_t i = 0; i < std::min(fields.size(), made->fields.size()); ++i) {
      const Type& type = made->fields[i].type;
      if (converts(fields[i].type, type)) continue;
      warnings_.push_back(
          printable(fmt::format("the column {} of {} is {}, but its driver reads it back as {}.",
                                quote_name(fields[i].name), write_.table, fields[i].type.sql(), type.sql())));
    }
  }

  Source source_;
  Link& link_;
  DriverName place_;
  CheckedWrite write_;
  WriteCounts counts_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::shared_ptr<Writer> make_writer(const Source& source, Link& link, const WriteRequest& request, DriverName place) {
  return std::make_shared<AdbcWriter>(source, link, request, std::move(place));
}

void refuse_changes(const std::string& table) {
  refuse_write(table, "through ADBC, rows can be added or all be replaced, but not changed or deleted one by one.");
}

}  // namespace dalang::adbc
