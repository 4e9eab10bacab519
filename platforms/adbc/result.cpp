#include "result.h"

#include <fmt/format.h>

#include <charconv>
#include <numeric>
#include <utility>

#include "dalang/plan/column_source.h"
#include "dalang/platform/arrow_ipc.h"
#include "dalang/platform/columns.h"
#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "table.h"

namespace dalang::adbc {
namespace {

template <class T>
std::optional<Value> as_value(const std::optional<T>& number) {
  return number ? std::optional<Value>(Int128{*number}) : std::nullopt;
}

/// A zone in the text would be dropped from a timestamp that has none.
bool has_zone(std::string_view text) {
  constexpr size_t kDateBytes = 10;
  return text.find_first_of("+-Zz", kDateBytes) != std::string_view::npos;
}

std::optional<Value> parsed(const std::string& text, const Type& to) {
  if (to.is_exact_number()) {
    const auto number = parse_decimal(text, to.scale());
    return number && range_of(to).contains(*number) ? as_value(number) : std::nullopt;
  }
  if (to == TypeId::Double) {
    double real = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
    return error == std::errc() && end == text.data() + text.size() ? std::optional<Value>(real) : std::nullopt;
  }
  if (to == TypeId::Date) return as_value(parse_date(text));
  if (to == TypeId::Time) return as_value(parse_time(text));
  if (to == TypeId::TimestampTz || (to == TypeId::Timestamp && !has_zone(text))) return as_value(parse_timestamp(text));
  return to == TypeId::Blob || to.carrier() == TypeId::Text ? std::optional<Value>(text) : std::nullopt;
}

std::optional<Value> converted(const Value& value, const Type& from, const Type& to) {
  if (from == TypeId::Text) return parsed(std::get<std::string>(value), to);
  if (from.is_integer() && to == TypeId::Text) return value_text(value, from);
  if (from.is_integer() && to == TypeId::Boolean) {
    return IntegerRange{0, 1}.contains(std::get<Int128>(value)) ? std::optional(value) : std::nullopt;
  }
  return converts(from, to) ? convert_exactly(value, from, to) : std::nullopt;
}

void add_value(ColumnBuilder& column, const Value& value, const Type& type) {
  if (const auto* bytes = std::get_if<std::string>(&value)) return column.add_bytes(*bytes);
  if (const auto* real = std::get_if<double>(&value)) {
    return type == TypeId::Float ? column.add(static_cast<float>(*real)) : column.add(*real);
  }
  const Int128 number = std::get<Int128>(value);
  if (type == TypeId::Boolean) return column.add_boolean(number != 0);
  std::memcpy(column.add_unwritten(1, type.fixed_bytes()), &number, type.fixed_bytes());  // The low bytes come first.
}

/// The columns of a new batch. Some are its own, and the others are those of a batch that it keeps alive.
struct MixedColumns {
  MixedColumns(Batch lender, size_t count) : lender(std::move(lender)), arrays(count) {
    for (auto& array : arrays) pointers.push_back(&array);
  }

  void borrow(size_t index) {
    static_cast<ArrowArray&>(arrays[index]) = lender.column(index);
    arrays[index].release = [](ArrowArray* self) { self->release = nullptr; };
  }

  static Batch finish(std::unique_ptr<MixedColumns> columns, const std::vector<Type>& types) {
    ArrowArray array{.length = columns->lender.rows(),
                     .n_buffers = 1,
                     .n_children = std::ssize(columns->arrays),
                     .buffers = &columns->no_nulls,
                     .children = columns->pointers.data(),
                     .release =
                         [](ArrowArray* self) {
                           delete static_cast<MixedColumns*>(self->private_data);
                           self->release = nullptr;
                         },
                     .private_data = columns.release()};
    return {std::move(array), types};
  }

  Batch lender;
  std::vector<Released<ArrowArray>> arrays;
  std::vector<ArrowArray*> pointers;
  const void* no_nulls = nullptr;
};

}  // namespace

void ResultConverter::reject(size_t index, const std::string& value, const std::string& wanted) const {
  const auto& stored = query_.stored.at(index);
  if (!stored) {
    throw DataError(printable(fmt::format("source {} gave {} for {}, which is no {}.", quote_name(source_.name), value,
                                          quote_name(columns_[index].name), wanted)));
  }
  const AdbcTable& table = own_table(*stored->first);
  const std::string& column = table.fields[stored->second].name;
  throw DataError(
      printable(fmt::format("cannot read {}: its column {} has {}, which is no {}. Give it another type in "
                            "{}, as in '{}.{} VARCHAR'.",
                            table.name, quote_name(column), value, wanted, source_.key("column_types"),
                            spelled_name(table.place.table), spelled_name(column))));
}

void ResultConverter::check_text(const Batch& batch, size_t index) const {
  const ColumnView texts(batch.column(index));
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (texts.is_null(row) || is_utf8(texts.bytes(row))) continue;
    reject(index, shown_value(mended_utf8(texts.bytes(row)), TypeId::Text), "UTF-8");
  }
}

ArrowArray ResultConverter::convert(const Batch& batch, size_t index, const Type& given) const {
  const Type& wanted = columns_[index].type;
  if (given.is_nested() || wanted.id() == TypeId::Map) reject(index, "a " + given.sql(), wanted.sql());
  const ColumnView values(batch.column(index));
  ColumnBuilder column(wanted);
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (values.is_null(row)) {
      column.add_null();
      continue;
    }
    const Value value = values.value(row, given);
    const auto result = converted(value, given, wanted);
    if (!result) reject(index, shown_value(value, given), wanted.sql());
    add_value(column, *result, wanted);
  }
  return column.finish();
}

Batch ResultConverter::convert(const Batch& batch, const std::vector<Field>& given) const {
  auto mixed = std::make_unique<MixedColumns>(batch, columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Type& wanted = columns_[i].type;
    if (given[i].type.carrier() == TypeId::Text && wanted != TypeId::Blob) check_text(batch, i);
    if (given[i].type.carrier() == wanted.carrier()) {
      mixed->borrow(i);
    } else {
      static_cast<ArrowArray&>(mixed->arrays[i]) = convert(batch, i, given[i].type);
    }
  }
  return MixedColumns::finish(std::move(mixed), types_of(channel_fields(columns_)));
}

void ResultConverter::push(ArrowSchema& schema, ArrowArray& array, BatchSink& sink) const {
  const auto rows = ArrowIpc::get().adopt(std::exchange(schema, {}), std::exchange(array, {}));
  if (rows->fields().size() != std::max<size_t>(columns_.size(), 1)) {
    throw SourceError(fmt::format("source {} gave other columns than its query has.", quote_name(source_.name)));
  }
  std::vector<size_t> all(columns_.size());
  std::iota(all.begin(), all.end(), 0);
  const auto reader = rows->read(all);
  while (const auto batch = reader->next()) sink.push(all.empty() ? *batch : convert(*batch, rows->fields()));
}

}  // namespace dalang::adbc
