#include "result.h"

#include "dalang/platform/columns.h"
#include "stored.h"
#include "table.h"

namespace dalang::sqlite {
namespace {

/// Keeps a slow consumer from using up the statement's time.
class UntimedSink final : public BatchSink {
 public:
  UntimedSink(Connection& connection, BatchSink& sink) : connection_(connection), sink_(sink) {}

  void push(Batch batch) override {
    const auto start = Connection::Clock::now();
    sink_.push(std::move(batch));
    connection_.excuse(Connection::Clock::now() - start);
  }
  void declare(std::vector<Field> fields) override { sink_.declare(std::move(fields)); }

 private:
  Connection& connection_;
  BatchSink& sink_;
};

/// Adds a value that is not NULL to its column. False if it is a stored value that does not fit.
using Append = bool (*)(sqlite3_value* value, const Type& type, ColumnBuilder& column);

template <class Layout, bool kStored>
bool append_number(sqlite3_value* value, const Type& type, ColumnBuilder& column) {
  const std::optional<Int128> number = kStored ? stored_number(value, type) : number_of(value);
  if (!number) return false;
  if constexpr (std::is_same_v<Layout, bool>) {
    column.add_boolean(*number != 0);
  } else {
    column.add(static_cast<Layout>(*number));
  }
  return true;
}

template <class Layout, bool kStored>
bool append_real(sqlite3_value* value, const Type& /*type*/, ColumnBuilder& column) {
  const std::optional<double> real = kStored ? stored_real(value) : real_of(value);
  if (real) column.add(static_cast<Layout>(*real));
  return real.has_value();
}

template <std::string_view (*bytes_of)(sqlite3_value*), bool kStored>
bool append_bytes(sqlite3_value* value, const Type& type, ColumnBuilder& column) {
  const std::optional<std::string_view> bytes = kStored ? stored_bytes(value, type) : bytes_of(value);
  if (bytes) column.add_bytes(*bytes);
  return bytes.has_value();
}

bool append_interval(sqlite3_value* value, const Type& /*type*/, ColumnBuilder& column) {
  const Interval interval = interval_of(value);
  ArrowInterval carried{interval.months, interval.days, 0};
  if (__builtin_mul_overflow(interval.micros, 1000, &carried.nanos))
    throw DataError("an interval is too long for Arrow");
  column.add(carried);
  return true;
}

template <bool kStored>
Append appender_for(const Type& type) {
  switch (type.id()) {
    case TypeId::Boolean:
      return append_number<bool, kStored>;
    case TypeId::Float:
      return append_real<float, kStored>;
    case TypeId::Double:
      return append_real<double, kStored>;
    case TypeId::Text:
      return append_bytes<text_of, kStored>;
    case TypeId::Blob:
      return append_bytes<blob_of, kStored>;
    case TypeId::Interval:
      return append_interval;
    default:
      break;
  }
  // Signed and unsigned numbers in range have the same low bytes.
  switch (type.carrier().fixed_bytes()) {
    case sizeof(uint8_t):
      return append_number<uint8_t, kStored>;
    case sizeof(uint16_t):
      return append_number<uint16_t, kStored>;
    case sizeof(uint32_t):
      return append_number<uint32_t, kStored>;
    case sizeof(uint64_t):
      return append_number<uint64_t, kStored>;
    default:
      return append_number<Int128, kStored>;
  }
}

/// The commonest values, which need no conversion and little checking.
enum class Shortcut : uint8_t { None, Integer, Ascii };

Shortcut shortcut_for(const Type& type, bool is_utf8) {
  if (type == TypeId::Int64) return Shortcut::Integer;
  return type == TypeId::Text && is_utf8 ? Shortcut::Ascii : Shortcut::None;
}

bool is_ascii(const char* text, size_t size) {
  constexpr uint64_t kHighBits = 0x8080'8080'8080'8080;
  uint64_t seen = 0;
  const auto add_word = [&](size_t start) {
    uint64_t word = 0;
    std::memcpy(&word, text + start, sizeof word);
    seen |= word;
  };
  if (size < sizeof seen) {
    for (size_t i = 0; i < size; ++i) seen |= static_cast<uint8_t>(text[i]);
  } else {
    for (size_t i = 0; i + sizeof seen < size; i += sizeof seen) add_word(i);
    add_word(size - sizeof seen);
  }
  return (seen & kHighBits) == 0;
}

/// False if the value needs its column's Append.
bool take_shortcut(Shortcut shortcut, sqlite3_value* value, int storage, ColumnBuilder& column) {
  if (shortcut == Shortcut::Integer && storage == SQLITE_INTEGER) {
    column.add(static_cast<int64_t>(sqlite3_value_int64(value)));
    return true;
  }
  if (shortcut != Shortcut::Ascii || storage != SQLITE_TEXT) return false;
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  const auto size = static_cast<size_t>(sqlite3_value_bytes(value));
  if (text == nullptr || !is_ascii(text, size)) return false;
  column.add_bytes({text, size});
  return true;
}

struct ResultColumn {
  Append append;
  Type type;
  std::string label;  ///< For a stored column.
  Shortcut shortcut = Shortcut::None;
};

std::vector<ResultColumn> result_columns(const WrittenQuery& query, const std::vector<Field>& fields) {
  std::vector<ResultColumn> columns;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Type& type = fields[i].type;
    if (i < query.stored.size() && query.stored[i]) {
      const auto [table, field] = *query.stored[i];
      const auto& stored = static_cast<const SqliteTable&>(*table);
      const Append append =
          stored.storage[field].takes_anything ? append_bytes<any_bytes, false> : appender_for<true>(type);
      columns.push_back({append, type, stored.label(field)});
    } else {
      columns.push_back({appender_for<false>(type), type, ""});
    }
  }
  return columns;
}

}  // namespace

void stream_result(Connection& connection, const WrittenQuery& query, const std::vector<Field>& fields,
                   size_t batch_rows, StageIo& io) {
  std::vector<ResultColumn> columns = result_columns(query, fields);
  const bool is_utf8 = connection.is_utf8();
  for (ResultColumn& column : columns) column.shortcut = shortcut_for(column.type, is_utf8);
  UntimedSink sink(connection, io.output);
  BatchBuilder batch(types_of(fields), batch_rows, sink);
  for (Statement row = connection.prepare(query.sql, io.stop); row.step(); batch.end_row()) {
    int position = 0;
    for (const ResultColumn& column : columns) {
      ColumnBuilder& builder = batch.column(position);
      sqlite3_value* value = row.value(position++);
      const int storage = sqlite3_value_type(value);
      if (take_shortcut(column.shortcut, value, storage, builder)) continue;
      if (storage == SQLITE_NULL) {
        builder.add_null();
      } else if (!column.append(value, column.type, builder)) {
        reject_stored(value, column.type, column.label);
      }
    }
  }
  batch.flush();
}

}  // namespace dalang::sqlite
