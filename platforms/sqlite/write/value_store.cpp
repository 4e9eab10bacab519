#include "value_store.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "../stored.h"
#include "dalang/text.h"

namespace dalang::sqlite {
namespace {

bool looks_whole(double real) { return real == std::trunc(real) && std::abs(real) < 0x1p63; }

std::optional<Value> encode_integer(Int128 number, Affinity affinity) {
  if (affinity == Affinity::Text) return decimal_text(number, 0);
  if (affinity == Affinity::Real && static_cast<Int128>(static_cast<double>(number)) != number) return {};
  return number;
}

Value encode_real(double real, Affinity affinity) {
  if (std::isnan(real)) return std::string(kNotANumber);
  return affinity == Affinity::Text ? Value(fmt::format("{}", real)) : Value(real);
}

std::optional<Value> encode_decimal(Int128 unscaled, int scale, Affinity affinity) {
  std::string digits = decimal_text(unscaled, scale);
  if (affinity == Affinity::Text) return digits;
  const Int128 unit = power_of_ten(scale);
  if (unscaled % unit == 0 && range_of(TypeId::Int64).contains(unscaled / unit)) {
    return encode_integer(unscaled / unit, affinity);
  }
  double real = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), real);
  // The column stores a whole double as an integer, which would have lost the fraction.
  if (!looks_whole(real) && decimal_from_real(real, scale) == unscaled) return real;
  // Any other column would turn the text into that double.
  return affinity == Affinity::None ? std::optional<Value>(digits) : std::nullopt;
}

/// ISO 8601, as SQLite's date functions take it. Nothing if it would not be read back, as for a year after 9999.
std::optional<Value> encode_time(const Value& value, const Type& type) {
  std::string text = value_text(value, type) + (type == TypeId::TimestampTz ? ":00" : "");
  const bool is_readable = (type == TypeId::Time ? parse_time(text) : parse_timestamp(text)).has_value();
  return is_readable ? std::optional<Value>(std::move(text)) : std::nullopt;
}

/// A column of numbers, such as one declared UUID or JSON, turns '007' into 7.
bool survives_affinity(sqlite3_value* text, Affinity affinity) {
  if (affinity == Affinity::None || affinity == Affinity::Text) return true;
  const std::unique_ptr<sqlite3_value, decltype(&sqlite3_value_free)> copy(sqlite3_value_dup(text), sqlite3_value_free);
  if (!copy) throw std::bad_alloc();
  const int storage = sqlite3_value_numeric_type(copy.get());
  if (storage == SQLITE_TEXT) return true;
  const bool is_whole = storage == SQLITE_INTEGER || looks_whole(sqlite3_value_double(copy.get()));
  if (is_whole && (storage == SQLITE_INTEGER) != (affinity == Affinity::Numeric)) return false;
  return text_of(copy.get()) == text_of(text);
}

Value given_value(sqlite3_value* value, const Type& type) {
  switch (form_of(type)) {
    case Form::Real:
      return real_of(value);
    case Form::Text:
      return std::string(text_of(value));
    case Form::Blob:
      return std::string(blob_of(value));
    default:
      return number_of(value);
  }
}

std::optional<Value> read_value(sqlite3_value* value, const Type& type, bool takes_anything) {
  if (type == TypeId::Double) return stored_real(value);
  if (type != TypeId::Text && type != TypeId::Blob) return stored_number(value, type);
  const auto bytes = takes_anything ? any_bytes(value) : stored_bytes(value, type);
  return bytes ? std::optional<Value>(std::string(*bytes)) : std::nullopt;
}

const ValueStore& store_of(const Invocation& call) {
  if (call.state().store == nullptr) throw InternalError("a value is stored outside a write");
  return *call.state().store;
}

/// (value, column)
void store_value(const Invocation& call) { store_of(call).store(call.integer(1), call); }
void respell_value(const Invocation& call) { store_of(call).respell(call.integer(1), call); }
/// (column)
void reject_null(const Invocation& call) { store_of(call).reject(call.integer(0), {}, TypeId::Int64); }

/// A stored value's class, and then its bytes.
void to_identity(const Invocation& call) {
  sqlite3_value* value = call.value(0);
  const int storage = sqlite3_value_type(value);
  std::string bytes(1, static_cast<char>(storage));
  const auto append = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); };
  if (storage == SQLITE_INTEGER) append(sqlite3_value_int64(value));
  if (storage == SQLITE_FLOAT) append(sqlite3_value_double(value));
  if (storage == SQLITE_TEXT) bytes += text_of(value);
  if (storage == SQLITE_BLOB) bytes += blob_of(value);
  call.give_blob(bytes);
}

void from_identity(const Invocation& call) {
  const std::string_view bytes = blob_of(call.value(0));
  const auto read = [&](auto number) {
    std::memcpy(&number, bytes.data() + 1, sizeof number);
    return number;
  };
  if (bytes.at(0) == SQLITE_INTEGER) call.give_integer(read(int64_t{0}));
  if (bytes[0] == SQLITE_FLOAT) call.give_real(read(0.0));
  if (bytes[0] == SQLITE_TEXT) call.give_text(bytes.substr(1));
  if (bytes[0] == SQLITE_BLOB) call.give_blob(bytes.substr(1));
}

}  // namespace

void register_storing(const Registrar& registrar) {
  registrar.volatile_scalar<store_value>("dl_store", 2);
  registrar.scalar<respell_value>("dl_respell", 2);
  registrar.volatile_scalar<reject_null>("dl_reject_null", 1);
  registrar.scalar<to_identity>("dl_identity", 1);
  registrar.scalar<from_identity>("dl_identified", 1);
}

ValueStore::ValueStore(HelperState& helpers, const CheckedWrite& write, std::vector<DeclaredColumn> declared,
                       std::vector<Type> given)
    : helpers_(helpers), write_(write), declared_(std::move(declared)), given_(std::move(given)) {
  helpers_.store = this;
}

std::string ValueStore::stored(size_t column, const std::string& given) const {
  const Type& from = given_[column];
  const Type& to = write_.columns[column].target.type;
  const Affinity affinity = declared_[column].affinity;
  const bool keeps_integers = affinity == Affinity::None || affinity == Affinity::Numeric;
  const bool keeps_text = (affinity == Affinity::None || affinity == Affinity::Text) && !declared_[column].length;
  const bool is_stored_as_given =
      (to == TypeId::Int64 && from.is_integer() && form_of(from) == Form::Integer && keeps_integers) ||
      (from == to && (to == TypeId::Blob || (to == TypeId::Boolean && keeps_integers) ||
                      (to == TypeId::Double && affinity != Affinity::Text) || (to == TypeId::Text && keeps_text)));
  return is_stored_as_given ? given : fmt::format("dl_store({}, {})", given, column);
}

std::string ValueStore::respelled(size_t column, const std::string& stored) {
  return fmt::format("dl_respell({}, {})", stored, column);
}

std::string ValueStore::not_null(size_t column, const std::string& stored) {
  return fmt::format("coalesce({}, dl_reject_null({}))", stored, column);
}

void ValueStore::store(size_t column, const Invocation& call) const {
  const Type& from = given_[column];
  const Type& to = write_.columns[column].target.type;
  const Value given = given_value(call.value(0), from);
  const auto converted = convert_exactly(given, from, to);
  const auto encoded = converted ? encode(column, *converted) : std::nullopt;
  if (!encoded || (to == TypeId::Text && !survives_affinity(call.value(0), declared_[column].affinity))) {
    reject(column, given, from);
  }
  give(column, *encoded, call);
}

void ValueStore::respell(size_t column, const Invocation& call) const {
  const auto value = read_value(call.value(0), write_.columns[column].target.type, declared_[column].takes_anything);
  const auto encoded = value ? encode(column, *value) : std::nullopt;
  // A value that does not fit equals no other, so an update can mend it.
  encoded ? give(column, *encoded, call) : sqlite3_result_value(call.context(), call.value(0));
}

void ValueStore::reject(size_t column, const Value& value, const Type& type) const {
  const std::string& declaration = declared_[column].declaration;
  write_.reject(column, value, type,
                (declaration.empty() ? write_.columns[column].target.type.sql() : declaration) + " in SQLite");
}

std::optional<Value> ValueStore::encode(size_t column, const Value& value) const {
  const Type& type = write_.columns[column].target.type;
  const DeclaredColumn& declared = declared_[column];
  switch (type.id()) {
    case TypeId::Boolean:
    case TypeId::Int64:
      return encode_integer(std::get<Int128>(value), declared.affinity);
    case TypeId::Double:
      return encode_real(std::get<double>(value), declared.affinity);
    case TypeId::Decimal:
      return encode_decimal(std::get<Int128>(value), type.scale(), declared.affinity);
    case TypeId::Text:
      if (declared.length && utf8_length(std::get<std::string>(value)) > *declared.length) return {};
      return value;
    case TypeId::Blob:
      return value;
    default:
      return encode_time(value, type);
  }
}

void ValueStore::give(size_t column, const Value& encoded, const Invocation& call) const {
  if (const auto* number = std::get_if<Int128>(&encoded)) return call.give_integer(static_cast<int64_t>(*number));
  if (const auto* real = std::get_if<double>(&encoded)) return call.give_real(*real);
  const auto& bytes = std::get<std::string>(encoded);
  write_.columns[column].target.type == TypeId::Blob ? call.give_blob(bytes) : call.give_text(bytes);
}

}  // namespace dalang::sqlite
