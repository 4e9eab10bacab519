#include "conversion.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "cells.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

std::optional<WrittenNumber> allowed_number(std::string_view text, const ColumnReading& reading,
                                            const CsvOptions& options) {
  if (reading.mark == '\0' && text.find_first_of(".,") != std::string_view::npos) return std::nullopt;
  auto number = read_number(text, reading.mark == ',' ? ',' : '.', options.thousands);
  if (!number || !number->unit.empty() || (number->is_code && reading.declared.empty()) ||
      (number->is_grouped && !reading.allows_groups) || (number->is_accounting && !reading.allows_accounting) ||
      (!number->currency.empty() && number->currency != reading.currency)) {
    return std::nullopt;
  }
  return number;
}

std::optional<Int128> exact_value(std::string_view text, const ColumnReading& reading, const CsvOptions& options) {
  const auto number = allowed_number(text, reading, options);
  // `2.0` makes a guessed column one of fractions.
  if (!number || (reading.declared.empty() && reading.type.scale() == 0 && (number->has_mark || number->exponent))) {
    return std::nullopt;
  }
  const auto value = number->exact(reading.type.scale());
  return value && range_of(reading.type).contains(*value) ? value : std::nullopt;
}

std::optional<double> real_value(std::string_view text, const ColumnReading& reading, const CsvOptions& options) {
  const auto number = allowed_number(text, reading, options);
  if (!number) return std::nullopt;
  const bool may_round = !reading.declared.empty() || reading.allows_rounding || number->exponent;
  if (!may_round && is_too_precise(number->whole_digits(), number->scale)) return std::nullopt;
  const auto value = number->real();
  const bool overflows = value && reading.type == TypeId::Float && std::isfinite(*value) &&
                         std::abs(*value) > std::numeric_limits<float>::max() * (1 + 0x1p-25);
  return overflows ? std::nullopt : value;
}

std::optional<int64_t> infinite_moment(std::string_view text, const ColumnReading& reading) {
  const bool is_past = text.starts_with('-');
  if (reading.declared.empty() || reading.type == TypeId::Time || text.substr(is_past ? 1 : 0) != "infinity") return {};
  return (reading.type == TypeId::Date ? kInfiniteDate : kInfiniteTimestamp) * (is_past ? -1 : 1);
}

std::optional<int64_t> moment_value(std::string_view text, const ColumnReading& reading, const CsvOptions& options) {
  const TypeId type = reading.type.id();
  const bool is_declared = !reading.declared.empty();
  const auto moment = read_moment(text, options);
  if (!moment) return infinite_moment(text, reading);
  if ((moment->is_finer && !reading.allows_rounding) || (moment->has_short_year && !reading.allows_short_years) ||
      (reading.is_strict && !moment->is_iso)) {
    return std::nullopt;
  }
  if (type == TypeId::Time)
    return moment->has_date() || (moment->is_terse && !is_declared) ? std::nullopt : moment->time;
  const auto day = moment->day(reading.order);
  if (!day || (type == TypeId::TimestampTz ? !moment->offset && !options.is_utc : moment->offset.has_value()))
    return {};
  if (type != TypeId::Date) return *day * kMicrosPerDay + moment->time.value_or(0) - moment->offset.value_or(0);
  // Spreadsheets add midnight to a date.
  return !moment->time || (is_declared && moment->time == 0) ? std::optional<int64_t>(*day) : std::nullopt;
}

bool is_moment(const Type& type) {
  return type == TypeId::Date || type == TypeId::Time || type == TypeId::Timestamp || type == TypeId::TimestampTz;
}

bool fits(std::string_view text, const ColumnReading& reading, const CsvOptions& options) {
  if (reading.type.is_exact_number()) return exact_value(text, reading, options).has_value();
  if (reading.type.is_floating()) return real_value(text, reading, options).has_value();
  return is_moment(reading.type) && moment_value(text, reading, options);
}

/// Whether the first or the last byte could be of padding.
bool may_be_padded(const CsvCell& cell) {
  const auto first = static_cast<unsigned char>(cell.data[0]);
  const auto last = static_cast<unsigned char>(cell.data[cell.size - 1]);
  return first <= ' ' || last <= ' ' || first == 0xC2 || last == 0xA0;
}

std::optional<CellMisfit> two_way_number(std::string_view text, const ColumnReading& reading,
                                         const CsvOptions& options) {
  const auto with_point = read_number(text, '.', options.thousands);
  const auto with_comma = read_number(text, ',', options.thousands);
  if (reading.mark != '\0' || !with_point || !with_comma || !with_point->unit.empty()) return std::nullopt;
  return CellMisfit{
      fmt::format("{} in the column {} may be {} or {}", shown_text(text), printable(quote_name(reading.name)),
                  with_point->real().value_or(0), with_comma->real().value_or(0)),
      "Set " + options.advice("decimal_separator", {"'.'", "','"}), true, true};
}

std::optional<CellMisfit> two_way_date(std::string_view text, const ColumnReading& reading, const CsvOptions& options) {
  const auto moment = read_moment(text, options);
  if (reading.order || reading.is_strict || !moment || !moment->has_date() || moment->day(std::nullopt)) return {};
  std::vector<std::string> days;
  std::vector<std::string> formats;
  for (const DateOrder order : {kDayFirst, kMonthFirst, kYearFirst}) {
    const std::optional<int32_t> day = moment->days[order];
    if (!day) continue;
    days.push_back(value_text(Int128{*day}, TypeId::Date));
    formats.push_back(quote_text(date_format_of(*moment, order)));
  }
  return CellMisfit{fmt::format("{} in the column {} may be {}", shown_text(text), printable(quote_name(reading.name)),
                                join(days, " or ")),
                    "Set " + options.advice("dateformat", formats), true, true};
}

}  // namespace

bool is_scanned_type(const Type& type) {
  return type.is_number() || is_moment(type) || type == TypeId::Text || type == TypeId::Boolean;
}

template <class T, class Quick, class Careful>
void CellConverter::convert_all(std::span<const CsvCell> cells, std::vector<T>& values, ScannedColumn& column,
                                std::vector<uint32_t>& misfits, const Quick& quick, const Careful& careful) const {
  values.resize(cells.size());
  T* const into = values.data();
  const auto has_digit = [](const std::string& text) { return std::ranges::any_of(text, is_ascii_digit); };
  const bool may_be_null = options_.nullstr && std::ranges::any_of(*options_.nullstr, has_digit);
  for (uint32_t row = 0; row < cells.size(); ++row) {
    if (!may_be_null && quick(cells[row].text(), into[row])) continue;
    const std::string_view text = cells[row].size > 0 ? without_padding(judge_.value(cells[row]).value_or("")) : "";
    const auto value = text.empty() ? std::nullopt : careful(text);
    into[row] = static_cast<T>(value.value_or(0));
    if (value) continue;
    (text.empty() || (reading_.allows_missing_marks && is_missing_mark(text)) ? column.nulls : misfits).push_back(row);
  }
}

template <class T>
void CellConverter::convert_exact(std::span<const CsvCell> cells, std::vector<T>& values, ScannedColumn& column,
                                  std::vector<uint32_t>& misfits) const {
  const IntegerRange range = range_of(reading_.type);
  const int scale = reading_.type.scale();
  const char mark = scale > 0 ? reading_.mark : '\0';
  const auto least = static_cast<int64_t>(std::max<Int128>(range.min, INT64_MIN));
  const auto most = static_cast<int64_t>(std::min<Int128>(range.max, INT64_MAX));
  const auto quick = [=](std::string_view text, T& value) {
    PlainNumber number;
    if (!number.read(text, mark)) return false;
    const int zeros = scale - number.scale;
    if (zeros < 0 || number.digits + zeros > PlainNumber::kMostDigits) return false;
    const int64_t unscaled = number.unscaled * PlainNumber::kPowers[zeros];
    value = unscaled;
    return unscaled >= least && unscaled <= most;
  };
  convert_all(cells, values, column, misfits, quick,
              [&](std::string_view text) { return exact_value(text, reading_, options_); });
}

void CellConverter::convert_texts(std::span<const CsvCell> cells, ScannedColumn& column,
                                  std::vector<uint32_t>& misfits) {
  column.texts.resize(cells.size());
  std::string_view* const into = column.texts.data();
  const bool is_simple = !options_.nullstr && !reading_.is_unseen;
  for (uint32_t row = 0; row < cells.size(); ++row) {
    const CsvCell& cell = cells[row];
    into[row] = cell.text();
    if (is_simple && cell.size > 0 && (cell.is_quoted || !may_be_padded(cell))) continue;
    const auto text = cell.data != nullptr ? judge_.value(cell) : std::nullopt;
    if (!text && (!reading_.keeps_empty || cell.data == nullptr)) {
      into[row] = {};
      column.nulls.push_back(row);
      continue;
    }
    into[row] = text.value_or(without_padding(cell.text()));
    if (into[row].size() < cell.size && !first_trimmed_) first_trimmed_ = row;
    if (reading_.is_unseen && !into[row].empty() && !is_missing_mark(into[row])) misfits.push_back(row);
  }
}

void CellConverter::convert(std::span<const CsvCell> cells, ScannedColumn& column, std::vector<uint32_t>& misfits) {
  column.nulls.clear();
  const Type& type = reading_.type;
  if (type == TypeId::Text) return convert_texts(cells, column, misfits);
  if (ScannedColumn::is_wide(type)) return convert_exact(cells, column.wide, column, misfits);
  if (type.is_exact_number()) return convert_exact(cells, column.integers, column, misfits);
  if (type.is_floating()) {
    const auto quick = [mark = reading_.mark](std::string_view text, double& value) {
      PlainNumber number;
      if (!number.read(text, mark)) return false;
      value = number.real();
      return number.digits <= PlainNumber::kExactDigits ||
             (mark == '.' && !is_too_precise(number.digits - number.scale, number.scale) &&
              std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc());
    };
    return convert_all(cells, column.reals, column, misfits, quick,
                       [&](std::string_view text) { return real_value(text, reading_, options_); });
  }
  if (type == TypeId::Boolean) {
    const auto quick = [](std::string_view text, int64_t& value) {
      value = text == "true" ? 1 : 0;
      return value == 1 || text == "false";
    };
    const bool lenient = !reading_.declared.empty() && !reading_.is_strict;
    return convert_all(cells, column.integers, column, misfits, quick,
                       [&](std::string_view text) { return read_boolean(text, lenient); });
  }
  const bool has_formats = !options_.dateformat.empty() || !options_.timestampformat.empty();
  const bool is_date = type == TypeId::Date;
  const bool is_timestamp = type == TypeId::Timestamp;
  const auto quick = [=](std::string_view text, int64_t& value) {
    if (has_formats) return false;
    return is_date ? read_iso_date(text, value) : is_timestamp && read_iso_timestamp(text, value);
  };
  convert_all(cells, column.integers, column, misfits, quick,
              [&](std::string_view text) { return moment_value(text, reading_, options_); });
}

CellMisfit CellConverter::explain(const CsvCell& cell) const {
  const std::string_view text = without_padding(cell.text());
  const Type& type = reading_.type;
  if (auto misfit = type.is_number() ? two_way_number(text, reading_, options_) : std::nullopt) return *misfit;
  if (auto misfit = is_moment(type) ? two_way_date(text, reading_, options_) : std::nullopt) return *misfit;

  CellMisfit misfit{fmt::format("the {} column {} cannot hold {}",
                                reading_.declared.empty() ? type.sql() : printable(reading_.declared),
                                printable(quote_name(reading_.name)), shown_text(text)),
                    "Mend the value, or declare another type"};
  if (reading_.is_strict) return misfit;
  const auto moment = is_moment(type) ? read_moment(text, options_) : std::nullopt;
  if (moment && moment->offset && type != TypeId::TimestampTz) misfit.cause += ", which has a time zone";
  if (moment && !moment->offset && type == TypeId::TimestampTz) misfit.cause += ", which has no time zone";
  if (is_moment(type) && type != TypeId::Time && !moment) {
    const char* option = type == TypeId::Date ? "dateformat" : "timestampformat";
    misfit.advice = "Mend the value, or set " + options_.advice(option, {"'FORMAT'"});
  }
  if (is_missing_mark(text)) misfit.advice = "If it means NULL, set " + options_.advice("nullstr", {quote_text(text)});

  ColumnReading other = reading_;
  other.allows_groups = other.allows_accounting = other.allows_short_years = true;
  for (const char mark : kDecimalMarks) {
    other.mark = options_.decimal_separator.value_or(mark);
    other.order = mark == '.' ? kDayFirst : kMonthFirst;
    if (const auto number = read_number(text, other.mark)) other.currency = number->currency;
    misfit.is_spelling |= fits(text, other, options_);
  }
  if (misfit.is_spelling) misfit.cause += ", which is spelled unlike its other values";
  return misfit;
}

}  // namespace dalang::duck
