#include "layout.h"

#include <arrow/array.h>
#include <arrow/array/builder_time.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

namespace dalang::ipc {
namespace {

using Id = arrow::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;
using MonthDayNanos = arrow::MonthDayNanoIntervalType::MonthDayNanos;

const std::map<Id::type, TypeId> kPlainTypes = {
    {Id::NA, TypeId::Int32},
    {Id::BOOL, TypeId::Boolean},
    {Id::INT8, TypeId::Int8},
    {Id::INT16, TypeId::Int16},
    {Id::INT32, TypeId::Int32},
    {Id::INT64, TypeId::Int64},
    {Id::UINT8, TypeId::UInt8},
    {Id::UINT16, TypeId::UInt16},
    {Id::UINT32, TypeId::UInt32},
    {Id::UINT64, TypeId::UInt64},
    {Id::HALF_FLOAT, TypeId::Float},
    {Id::FLOAT, TypeId::Float},
    {Id::DOUBLE, TypeId::Double},
    {Id::STRING, TypeId::Text},
    {Id::LARGE_STRING, TypeId::Text},
    {Id::STRING_VIEW, TypeId::Text},
    {Id::BINARY, TypeId::Blob},
    {Id::LARGE_BINARY, TypeId::Blob},
    {Id::BINARY_VIEW, TypeId::Blob},
    {Id::FIXED_SIZE_BINARY, TypeId::Blob},
    {Id::DATE32, TypeId::Date},
    {Id::DATE64, TypeId::Date},
    {Id::TIME32, TypeId::Time},
    {Id::TIME64, TypeId::Time},
    {Id::DURATION, TypeId::Interval},
    {Id::INTERVAL_MONTHS, TypeId::Interval},
    {Id::INTERVAL_DAY_TIME, TypeId::Interval},
    {Id::INTERVAL_MONTH_DAY_NANO, TypeId::Interval},
};

/// These are indexed by Arrow's time units, from seconds to nanoseconds.
constexpr TypeId kTimestamps[] = {TypeId::TimestampS, TypeId::TimestampMs, TypeId::Timestamp, TypeId::TimestampNs};
constexpr int64_t kNanosPerUnit[] = {1'000'000'000, 1'000'000, 1'000, 1};

MonthDayNanos interval_at(const arrow::Array& array, int64_t row) {
  if (array.type_id() == Id::INTERVAL_MONTHS) {
    return {static_cast<const arrow::MonthIntervalArray&>(array).Value(row), 0, 0};
  }
  if (array.type_id() == Id::INTERVAL_DAY_TIME) {
    const auto value = static_cast<const arrow::DayTimeIntervalArray&>(array).Value(row);
    return {0, value.days, value.milliseconds * kNanosPerUnit[arrow::TimeUnit::MILLI]};
  }
  const int64_t unit = kNanosPerUnit[static_cast<const arrow::DurationType&>(*array.type()).unit()];
  int64_t nanos = 0;
  if (__builtin_mul_overflow(static_cast<const arrow::DurationArray&>(array).Value(row), unit, &nanos)) {
    throw DataError("a duration is longer than 292 years");
  }
  return {0, 0, nanos};
}

/// Arrow has no casts between its kinds of interval.
ArrayPtr to_intervals(const arrow::Array& array) {
  arrow::MonthDayNanoIntervalBuilder builder;
  for (int64_t row = 0; row < array.length(); ++row) {
    check(array.IsNull(row) ? builder.AppendNull() : builder.Append(interval_at(array, row)));
  }
  return check(builder.Finish());
}

ArrayPtr cast(const arrow::Array& array, const TypePtr& target) {
  auto options = arrow::compute::CastOptions::Safe();
  options.allow_time_truncate = true;  // Nanoseconds become microseconds, as they do in DuckDB.
  return check(arrow::compute::Cast(array, target, options));
}

/// A list with 32-bit offsets and the same elements, if `array` is another kind of list.
ArrayPtr to_plain_list(const ArrayPtr& array) {
  auto* pool = arrow::default_memory_pool();
  switch (array->type_id()) {
    case Id::LIST_VIEW:
      return check(arrow::ListArray::FromListView(static_cast<const arrow::ListViewArray&>(*array), pool));
    case Id::LARGE_LIST_VIEW:
      return to_plain_list(
          check(arrow::LargeListArray::FromListView(static_cast<const arrow::LargeListViewArray&>(*array), pool)));
    case Id::LARGE_LIST:
      return cast(*array, arrow::list(array->type()->field(0)));
    default:
      return array;
  }
}

ArrayPtr convert(const ArrayPtr& array, const TypePtr& target) {
  if (array->type()->Equals(target)) return array;
  if (array->type_id() == Id::NA) return check(arrow::MakeArrayOfNull(target, array->length()));
  if (array->type_id() == Id::EXTENSION) {
    return convert(static_cast<const arrow::ExtensionArray&>(*array).storage(), target);
  }
  if (array->type_id() == Id::DICTIONARY) {
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
    return check(arrow::compute::Take(*convert(encoded.dictionary(), target), *encoded.indices()));
  }
  if (target->id() == Id::INTERVAL_MONTH_DAY_NANO) return to_intervals(*array);
  if (target->num_fields() == 0) return cast(*array, target);

  auto data = to_plain_list(array)->data()->Copy();
  data->type = target;
  for (int i = 0; i < target->num_fields(); ++i) {
    data->child_data[i] = convert(arrow::MakeArray(data->child_data[i]), target->field(i)->type())->data();
  }
  return arrow::MakeArray(data);
}

}  // namespace

Type carrier_for(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  if (const auto plain = kPlainTypes.find(type.id()); plain != kPlainTypes.end()) return plain->second;
  std::vector<std::string> names;
  std::vector<Type> children;
  for (const auto& child : type.fields()) {
    names.push_back(child->name());
    children.push_back(carrier_for(*child));
  }
  switch (type.id()) {
    case Id::DICTIONARY:
      return carrier_for(*field.WithType(static_cast<const arrow::DictionaryType&>(type).value_type()));
    case Id::EXTENSION:
      return carrier_for(*field.WithType(static_cast<const arrow::ExtensionType&>(type).storage_type()));
    case Id::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      return timestamp.timezone().empty() ? kTimestamps[timestamp.unit()] : TypeId::TimestampTz;
    }
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256: {
      // A wider column is read for as long as its values fit.
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      const int scale = std::max(decimal.scale(), 0);
      if (scale > Type::kMaxDecimalWidth) break;
      const int64_t width = std::max<int64_t>(int64_t{decimal.precision()} + scale - decimal.scale(), scale);
      return Type::decimal(static_cast<int>(std::min<int64_t>(width, Type::kMaxDecimalWidth)), scale);
    }
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::LIST_VIEW:
    case Id::LARGE_LIST_VIEW:
      return Type::list(children[0]);
    case Id::FIXED_SIZE_LIST: {
      constexpr int kMaxArraySize = 100'000;  // DuckDB's limit.
      const int size = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      if (size < 1 || size > kMaxArraySize) break;
      return Type::array(children[0], size);
    }
    case Id::MAP:
      return Type::map(children[0].children()[0], children[0].children()[1]);
    case Id::STRUCT:
      if (children.empty()) break;
      return Type::structure(std::move(names), std::move(children));
    default:
      break;
  }
  throw DataError("\"" + field.name() + "\" has the type " + type.ToString() + ", which is not supported");
}

Type noted_type(const arrow::Field& field, const Type& carrier) {
  const std::string noted = field.metadata() ? field.metadata()->Get("dalang.type").ValueOr("") : "";
  if (carrier == TypeId::Text && (noted == "UUID" || noted == "JSON")) return type_from_name(noted);
  if (carrier == Type::decimal(Type::kMaxDecimalWidth, 0) && noted == "HUGEINT") return TypeId::Int128;
  if (!carrier.is_nested() || field.type()->num_fields() == 0) return carrier;
  const auto& members = carrier.id() == TypeId::Map ? field.type()->field(0)->type()->fields() : field.type()->fields();
  std::vector<Type> children;
  for (const auto& member : members) children.push_back(noted_type(*member, carrier.children()[children.size()]));
  if (carrier.id() == TypeId::List) return Type::list(children[0]);
  if (carrier.id() == TypeId::Array) return Type::array(children[0], carrier.array_size());
  return carrier.id() == TypeId::Map ? Type::map(children[0], children[1]) : Type::structure(carrier.names(), children);
}

ArrayPtr to_layout(const ArrayPtr& array, const TypePtr& target) {
  if (array->type()->Equals(target)) return array;
  // A copy leaves behind what lies outside a slice, which would be converted again for each slice.
  return convert(check(arrow::Concatenate({array})), target);
}

}  // namespace dalang::ipc
