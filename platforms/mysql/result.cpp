// Results come in the binary protocol, which spares both ends the spelling of numbers and dates.
#include "result.h"

#include <fmt/format.h>

#include <cmath>

#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "errors.h"
#include "table.h"

namespace dalang::mysql {
namespace {

constexpr size_t kFirstTextBytes = 256;
constexpr size_t kShownBytes = 70;

/// One column's value in the current row, in the form in which the server sends it.
struct Cell {
  enum class Form : uint8_t { Integer, Real, Moment, Bytes };

  Form form = Form::Bytes;
  bool is_unsigned = false;
  my_bool is_null = 0;
  my_bool is_cut = 0;
  unsigned long length = 0;
  int64_t integer = 0;
  double real = 0;
  MYSQL_TIME moment{};
  std::string buffer;

  std::string_view bytes() const { return {buffer.data(), length}; }
  Int128 whole() const { return is_unsigned ? Int128{static_cast<uint64_t>(integer)} : Int128{integer}; }
  int64_t micros_of_day() const {
    return ((int64_t{moment.hour} * 60 + moment.minute) * 60 + moment.second) * kMicrosPerSecond +
           static_cast<int64_t>(moment.second_part);
  }
};

Cell::Form form_of(enum_field_types type) {
  switch (type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
      return Cell::Form::Integer;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return Cell::Form::Real;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return Cell::Form::Moment;
    default:
      return Cell::Form::Bytes;
  }
}

MYSQL_BIND binding_of(Cell& cell) {
  MYSQL_BIND bind{};
  bind.is_null = &cell.is_null;
  bind.error = &cell.is_cut;
  bind.length = &cell.length;
  bind.is_unsigned = cell.is_unsigned ? 1 : 0;
  const auto use = [&](enum_field_types type, void* buffer, size_t size) {
    bind.buffer_type = type;
    bind.buffer = buffer;
    bind.buffer_length = size;
  };
  if (cell.form == Cell::Form::Integer) use(MYSQL_TYPE_LONGLONG, &cell.integer, sizeof cell.integer);
  if (cell.form == Cell::Form::Real) use(MYSQL_TYPE_DOUBLE, &cell.real, sizeof cell.real);
  if (cell.form == Cell::Form::Moment) use(MYSQL_TYPE_DATETIME, &cell.moment, sizeof cell.moment);
  if (cell.form == Cell::Form::Bytes) use(MYSQL_TYPE_BLOB, cell.buffer.data(), cell.buffer.size());
  return bind;
}

std::string shown(const Cell& cell) {
  if (cell.form == Cell::Form::Integer) return decimal_text(cell.whole(), 0);
  if (cell.form == Cell::Form::Real) return fmt::format("{}", cell.real);
  if (cell.form == Cell::Form::Bytes) return quote_text(mended_utf8(cell.bytes().substr(0, kShownBytes)));
  const MYSQL_TIME& at = cell.moment;
  if (at.time_type != MYSQL_TIMESTAMP_TIME) return fmt::format("{:04}-{:02}-{:02}", at.year, at.month, at.day);
  return fmt::format("{}{:02}:{:02}:{:02}", at.neg != 0 ? "-" : "", at.hour, at.minute, at.second);
}

/// Adds cells to a column, or says that they are no value of its type.
class CellDecoder {
 public:
  explicit CellDecoder(const Type& type)
      : type_(type),
        width_(type.fixed_bytes()),
        range_(type.is_exact_number() ? range_of(type) : IntegerRange{0, 1}),
        unit_(power_of_ten(type.scale())) {}

  bool add(const Cell& cell, ColumnBuilder& column) const {
    if (cell.is_null != 0) {
      column.add_null();
      return true;
    }
    if (type_.is_exact_number() || type_ == TypeId::Boolean) return add_exact(cell, column);
    if (type_.is_floating()) {
      if (cell.form != Cell::Form::Real || !std::isfinite(cell.real)) return false;
      type_ == TypeId::Float ? column.add(static_cast<float>(cell.real)) : column.add(cell.real);
      return true;
    }
    if (cell.form == Cell::Form::Moment) return add_moment(cell, column);
    if (cell.form != Cell::Form::Bytes || width_ != 0) return false;
    if (type_ != TypeId::Blob && !is_utf8(cell.bytes())) return false;
    column.add_bytes(cell.bytes());
    return true;
  }

 private:
  bool add_exact(const Cell& cell, ColumnBuilder& column) const {
    Int128 number = 0;
    if (cell.form == Cell::Form::Integer) {
      number = cell.whole();
      if (unit_ != 1 && __builtin_mul_overflow(number, unit_, &number)) return false;
    } else {
      const auto parsed = cell.form == Cell::Form::Bytes ? parse_decimal(cell.bytes(), type_.scale()) : std::nullopt;
      if (!parsed) return false;
      number = *parsed;
    }
    if (!range_.contains(number)) return false;
    if (type_ == TypeId::Boolean) {
      column.add_boolean(number != 0);
      return true;
    }
    std::memcpy(column.add_unwritten(1, width_), &number, width_);  // The low bytes come first.
    return true;
  }

  bool add_moment(const Cell& cell, ColumnBuilder& column) const {
    const MYSQL_TIME& at = cell.moment;
    if (type_ == TypeId::Time) {
      if (at.neg != 0 || cell.micros_of_day() > kMicrosPerDay) return false;
      column.add(cell.micros_of_day());
      return true;
    }
    const CivilDate date{at.year, static_cast<int>(at.month), static_cast<int>(at.day)};
    if (date.year == 0 || date.month < 1 || date.month > 12 || date.day < 1) return false;
    if (date.day > days_in_month(date.year, date.month)) return false;
    const int64_t days = days_from_civil(date);
    if (type_ == TypeId::Date) {
      column.add(static_cast<int32_t>(days));
      return true;
    }
    if (type_ != TypeId::Timestamp && type_ != TypeId::TimestampTz) return false;
    column.add(days * kMicrosPerDay + cell.micros_of_day());
    return true;
  }

  Type type_;
  size_t width_;
  IntegerRange range_;
  Int128 unit_;
};

[[noreturn]] void reject_stored(const Source& source, const MysqlTable& table, size_t field, const Cell& cell) {
  const ServerColumn& column = table.columns[field];
  std::string remedy;
  if (column.type != TypeId::Text) {
    remedy = fmt::format(" To read it, set {} to '{}.{} {}'", source.key("column_types"), spelled_name(table.path.name),
                         spelled_name(column.name), column.type == TypeId::Boolean ? "BIGINT" : "VARCHAR");
    const MYSQL_TIME& at = cell.moment;
    const bool is_zero = column.kind == ServerColumn::Kind::Date && at.year * at.month * at.day == 0;
    remedy += is_zero ? fmt::format(", or {} to null.", source.key("zero_dates")) : ".";
  }
  throw DataError(printable(fmt::format("cannot read {}: its column {} ({}) has {}, which is no {}.{}", table.name,
                                        quote_name(column.name), column.declaration, shown(cell),
                                        column.type == TypeId::Text ? "UTF-8" : column.type.sql(), remedy)));
}

/// The cells that a statement fetches into.
class BoundRow {
 public:
  explicit BoundRow(MYSQL_STMT* statement) : statement_(statement), cells_(mysql_stmt_field_count(statement)) {
    const MYSQL_FIELD* fields = mariadb_stmt_fetch_fields(statement);
    for (size_t i = 0; i < cells_.size(); ++i) {
      cells_[i].form = form_of(fields[i].type);
      cells_[i].is_unsigned = (fields[i].flags & UNSIGNED_FLAG) != 0;
      if (cells_[i].form == Cell::Form::Bytes) cells_[i].buffer.resize(kFirstTextBytes);
    }
    bind();
  }

  /// As mysql_stmt_fetch(), but long values are whole.
  int fetch() {
    const int status = mysql_stmt_fetch(statement_);
    if (status != MYSQL_DATA_TRUNCATED) return status;
    for (unsigned i = 0; i < cells_.size(); ++i) {
      Cell& cell = cells_[i];
      if (cell.form != Cell::Form::Bytes || cell.is_null != 0 || cell.length <= cell.buffer.size()) continue;
      cell.buffer.resize(cell.length + cell.length / 2);
      MYSQL_BIND longer = binding_of(cell);
      if (mysql_stmt_fetch_column(statement_, &longer, i, 0) != 0) return 1;
    }
    bind();
    return 0;
  }

  const std::vector<Cell>& cells() const { return cells_; }

 private:
  void bind() {
    std::vector<MYSQL_BIND> bindings;
    for (Cell& cell : cells_) bindings.push_back(binding_of(cell));
    if (mysql_stmt_bind_result(statement_, bindings.data()) != 0) throw InternalError(mysql_stmt_error(statement_));
  }

  MYSQL_STMT* statement_;
  std::vector<Cell> cells_;
};

}  // namespace

void stream_result(Connection& connection, const Source& source, const WrittenQuery& query,
                   const std::vector<Field>& fields, BatchSink& sink, const std::stop_token& stop) {
  BatchBuilder builder(types_of(fields), source.batch_rows, sink);
  std::vector<CellDecoder> decoders;
  for (const Field& field : fields) decoders.emplace_back(field.type);
  const auto reject = [&](size_t i, const Cell& cell) {
    if (i < query.stored.size() && query.stored[i]) {
      reject_stored(source, own_table(*query.stored[i]->first), query.stored[i]->second, cell);
    }
    throw StatementError(source, 0, "22003", fmt::format("{} is no {}", shown(cell), fields[i].type.sql()));
  };
  connection.stream(query.sql, stop, [&](MYSQL_STMT* statement) {
    if (mysql_stmt_field_count(statement) != fields.size()) {
      throw StatementError(source, 0, "HY000", "a result has other columns than its query");
    }
    BoundRow row(statement);
    for (int status = 0; (status = row.fetch()) != MYSQL_NO_DATA; builder.end_row()) {
      if (status != 0) connection.fail(statement, stop);
      for (size_t i = 0; i < decoders.size(); ++i) {
        if (!decoders[i].add(row.cells()[i], builder.column(i))) reject(i, row.cells()[i]);
      }
    }
  });
  builder.flush();
}

}  // namespace dalang::mysql
