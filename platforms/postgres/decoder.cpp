#include "decoder.h"

#include <fmt/format.h>

#include <utility>

#include "dalang/error.h"
#include "dalang/text.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr auto kPowers = [] {
  std::array<uint64_t, 15> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

std::vector<Type> column_types(const std::vector<ResultColumn>& columns) {
  std::vector<Type> types;
  types.reserve(columns.size());
  for (const auto& column : columns) types.push_back(column.type);
  return types;
}

/// The units in a numeric's digit whose last figures are below the unit. Nothing unless those are zeros.
[[gnu::always_inline]] inline std::optional<uint32_t> whole_units(uint32_t digit, int exponent) {
  const auto exactly = [&](uint32_t unit) { return digit % unit == 0 ? std::optional(digit / unit) : std::nullopt; };
  // Constant divisors compile to multiplications.
  if (exponent == -1) return exactly(10);
  if (exponent == -2) return exactly(100);
  if (exponent == -3) return exactly(1000);
  return digit == 0 ? std::optional(0U) : std::nullopt;
}

/// Looks at eight bytes at a time, since padding is often most of a value.
[[gnu::always_inline]] inline std::string_view without_padding(std::string_view text) {
  constexpr uint64_t kBlanks = 0x2020'2020'2020'2020;
  for (; text.size() >= sizeof kBlanks; text.remove_suffix(sizeof kBlanks)) {
    const uint64_t others = load<uint64_t>(text.data() + text.size() - sizeof kBlanks) ^ kBlanks;
    if (others != 0) return {text.data(), text.size() - std::countr_zero(others) / 8};
  }
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

void add_uuid(std::string_view bytes, ColumnBuilder& out) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::array<char, 36> text{};
  size_t size = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text[size++] = '-';
    text[size++] = kHex[static_cast<uint8_t>(bytes[i]) >> 4];
    text[size++] = kHex[static_cast<uint8_t>(bytes[i]) & 15];
  }
  out.add_bytes({text.data(), size});
}

}  // namespace

Decoder::Decoder(const std::vector<ResultColumn>& columns, const Source& source, BatchSink& sink)
    : source_(source), builder_(column_types(columns), source.batch_rows, sink) {
  for (const auto& column : columns) targets_.push_back(target_for(column.type, column));
}

Decoder::Target Decoder::target_for(const Type& type, const ResultColumn& column) {
  Target target{type.id(), type.scale(), static_cast<UInt128>(range_of(type).max), column.padded, &column};
  if (type.id() == TypeId::List) target.element.push_back(target_for(type.children()[0], column));
  return target;
}

template <class T>
[[gnu::always_inline]] inline T Decoder::take(std::string_view& bytes) const {
  if (bytes.size() < sizeof(T)) malformed();
  const T value = load<T>(bytes.data());
  bytes.remove_prefix(sizeof(T));
  return value;
}

[[gnu::always_inline]] inline std::optional<std::string_view> Decoder::take_value(std::string_view& bytes) const {
  const auto length = take<int32_t>(bytes);
  if (length == kNullLength) return std::nullopt;
  // Any other negative length becomes too large.
  const auto size = static_cast<size_t>(length);
  if (size > bytes.size()) malformed();
  const std::string_view value(bytes.data(), size);
  bytes.remove_prefix(size);
  return value;
}

template <class T>
[[gnu::always_inline]] inline T Decoder::whole(std::string_view bytes) const {
  if (bytes.size() != sizeof(T)) malformed();
  return load<T>(bytes.data());
}

template <class T>
[[gnu::always_inline]] inline T Decoder::since_1970(const Target& target, std::string_view bytes, T epoch) const {
  constexpr T kInfinity = std::numeric_limits<T>::max();
  const T value = whole<T>(bytes);
  if (value == std::numeric_limits<T>::min()) return -kInfinity;
  if (value < kInfinity - epoch) return value + epoch;
  if (value != kInfinity) unfit(target, Unfit::Year);
  return kInfinity;
}

[[gnu::always_inline]] inline Int128 Decoder::numeric(const Target& target, std::string_view bytes) const {
  const auto count = take<uint16_t>(bytes);
  const auto weight = take<int16_t>(bytes);
  const auto sign = take<uint16_t>(bytes);
  take<uint16_t>(bytes);  // The scale to show.
  if (bytes.size() != count * sizeof(uint16_t)) malformed();
  if ((sign & ~kNumericNegative) != 0) unfit(target, Unfit::NotFinite);

  // Digits that count less than 10^15 units add up within 64 bits. Most numbers have no others.
  UInt128 magnitude = 0;
  uint64_t low = 0;
  int exponent = weight * kNumericBaseDigits + target.scale;
  for (size_t i = 0; i < count; ++i, exponent -= kNumericBaseDigits) {
    const auto digit = load<uint16_t>(bytes.data() + i * sizeof(uint16_t));
    if (exponent < 0) {
      const auto units = whole_units(digit, exponent);
      if (!units) unfit(target, Unfit::Places);
      low += *units;
    } else if (exponent < std::ssize(kPowers)) {
      low += digit * kPowers[exponent];
    } else if (UInt128 high = 0; exponent > Type::kMaxDecimalWidth ||
                                 __builtin_mul_overflow(power_of_ten(exponent), digit, &high) || high > target.limit) {
      unfit(target, Unfit::Digits);
    } else {
      magnitude += high;
    }
  }
  magnitude += low;
  const bool is_least_int128 = sign != 0 && magnitude == UInt128{1} << 127 && target.id == TypeId::Int128;
  if (magnitude > target.limit && !is_least_int128) unfit(target, Unfit::Digits);
  return static_cast<Int128>(sign != 0 ? -magnitude : magnitude);
}

[[gnu::always_inline]] inline void Decoder::add_value(const Target& target, std::string_view bytes,
                                                      ColumnBuilder& out) const {
  switch (target.id) {
    case TypeId::Int32:
    case TypeId::Float:
      return out.add(whole<int32_t>(bytes));
    case TypeId::Int64:
    case TypeId::Double:
    case TypeId::Time:
      return out.add(whole<int64_t>(bytes));
    case TypeId::Decimal:
    case TypeId::Int128:
      return out.add(numeric(target, bytes));
    case TypeId::Date:
      return out.add(since_1970(target, bytes, kEpochDays));
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return out.add(since_1970(target, bytes, kEpochMicros));
    case TypeId::Text:
    case TypeId::Blob:
    case TypeId::Json:
    case TypeId::Enum:
      return out.add_bytes(target.padded ? without_padding(bytes) : bytes);
    default:
      return add_uncommon_value(target, bytes, out);
  }
}

void Decoder::add_uncommon_value(const Target& target, std::string_view bytes, ColumnBuilder& out) const {
  switch (target.id) {
    case TypeId::Boolean:
      return out.add_boolean(whole<uint8_t>(bytes) != 0);
    case TypeId::Int8:
    case TypeId::UInt8:
      return out.add(static_cast<uint8_t>(whole<int16_t>(bytes)));
    case TypeId::Int16:
      return out.add(whole<int16_t>(bytes));
    case TypeId::UInt16:
      return out.add(static_cast<uint16_t>(whole<int32_t>(bytes)));
    case TypeId::UInt32:
      return out.add(static_cast<uint32_t>(whole<int64_t>(bytes)));
    case TypeId::UInt64:
      return out.add(static_cast<uint64_t>(numeric(target, bytes)));
    case TypeId::Interval: {
      ArrowInterval interval{};
      if (__builtin_mul_overflow(take<int64_t>(bytes), 1000, &interval.nanos)) {
        unfit(target, Unfit::Hours);
      }
      interval.days = take<int32_t>(bytes);
      interval.months = whole<int32_t>(bytes);
      return out.add(interval);
    }
    case TypeId::Uuid:
      if (bytes.size() != 16) malformed();
      return add_uuid(bytes, out);
    case TypeId::List:
      return add_list(target, bytes, out);
    default:
      malformed();
  }
}

void Decoder::add_list(const Target& target, std::string_view bytes, ColumnBuilder& out) const {
  const auto dimensions = take<uint32_t>(bytes);
  take<uint64_t>(bytes);  // Whether it has NULLs, and the elements' type.
  if (dimensions == 0) return out.end_list();
  if (std::cmp_not_equal(dimensions, list_depth(target.column->type))) unfit(target, Unfit::Dimensions);
  std::array<uint32_t, kMostDimensions> sizes{};
  for (size_t i = 0; i < dimensions; ++i) {
    sizes.at(i) = take<uint32_t>(bytes);
    take<int32_t>(bytes);  // The first subscript. A list always starts at 1.
  }
  add_dimension(target, std::span(sizes).first(dimensions), bytes, out);
}

void Decoder::add_dimension(const Target& target, std::span<const uint32_t> sizes, std::string_view& bytes,
                            ColumnBuilder& out) const {
  if (sizes[0] == 0) malformed();
  for (uint32_t i = 0; i < sizes[0]; ++i) {
    if (sizes.size() > 1) {
      add_dimension(target.element[0], sizes.subspan(1), bytes, out.elements());
    } else if (const auto value = take_value(bytes)) {
      add_value(target.element[0], *value, out.elements());
    } else {
      out.elements().add_null();
    }
  }
  out.end_list();
}

// The server sends each row as one message, with the header before the first.
void Decoder::add_copy_message(std::string_view message) {
  if (std::exchange(expects_header_, false)) {
    if (!message.starts_with(kCopyHeader)) malformed();
    message.remove_prefix(kCopyHeader.size());
  }
  while (!message.empty()) {
    const auto count = take<int16_t>(message);
    if (count == kCopyTrailer) return;
    if (count != std::ssize(targets_)) malformed();
    size_t index = 0;
    for (const Target& target : targets_) {
      ColumnBuilder& out = builder_.column(index++);
      if (const auto value = take_value(message)) {
        add_value(target, *value, out);
      } else {
        out.add_null();
      }
    }
    builder_.end_row();
  }
}

void Decoder::copy(Connection& connection, const std::string& query, const Patience& patience) {
  expects_header_ = true;
  connection.copy_out(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", query), patience,
                      [this](std::string_view message) { add_copy_message(message); });
}

void Decoder::add_rows(const Result& rows) {
  if (rows.columns() != std::ssize(targets_)) malformed();
  for (int row = 0; row < rows.rows(); ++row) {
    for (int column = 0; column < std::ssize(targets_); ++column) {
      if (rows.is_null(row, column)) {
        builder_.column(column).add_null();
      } else {
        add_value(targets_[column], rows.bytes(row, column), builder_.column(column));
      }
    }
    builder_.end_row();
  }
}

void Decoder::malformed() const {
  throw SourceError(
      fmt::format("source {} sent rows in an unexpected form. If a table was altered, run the query again.",
                  quote_name(source_.name)));
}

void Decoder::unfit(const Target& target, Unfit fault) const {
  const ResultColumn& column = *target.column;
  if (column.is_stored || (fault == Unfit::NotFinite && !column.origins.empty())) {
    throw_unfit(source_, column.origins, fault, fault == Unfit::Dimensions ? column.type : innermost(column.type));
  }
  throw DataError(fmt::format("overflow: column {} has a value that is out of range for {}.", printable(column.label),
                              column.type.sql()));
}

}  // namespace dalang::postgres
