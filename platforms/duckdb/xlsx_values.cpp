#include "xlsx_values.h"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "csv/cells.h"
#include "csv/dates.h"
#include "csv/numbers.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

using Kind = SheetCell::Kind;

bool is_null(const SheetCell& cell, const SheetOptions& options) {
  return !options.nullstr.empty() && std::ranges::count(options.nullstr, without_padding(cell.text)) > 0;
}

struct CellNumber {
  std::optional<WrittenNumber> number;
  bool is_ambiguous = false;  ///< As the text 1,234 is.
};

CellNumber number_in(const SheetCell& cell, const SheetOptions& options) {
  if (cell.kind == Kind::Integer || cell.kind == Kind::Number) return {read_number(cell.text, '.')};
  if (cell.kind != Kind::Text) return {};
  const auto read = [&](char mark) {
    auto number = read_number(without_padding(cell.text), mark, options.thousands);
    return number && number->unit.empty() ? number : std::nullopt;
  };
  if (options.decimal_separator) return {read(*options.decimal_separator)};
  const auto with_point = read('.');
  const auto with_comma = read(',');
  if (with_point && with_comma && with_point->scale != with_comma->scale) return {std::nullopt, true};
  return {with_point ? with_point : with_comma};
}

std::optional<WrittenMoment> moment_in(const SheetCell& cell, const SheetOptions& options) {
  const std::string_view text = without_padding(cell.text);
  if (cell.kind == Kind::Date || cell.kind == Kind::Timestamp || cell.kind == Kind::Time) return read_moment(text);
  if (cell.kind != Kind::Text) return std::nullopt;
  for (const std::string* format : {&options.timestampformat, &options.dateformat}) {
    if (auto moment = format->empty() ? std::nullopt : read_moment(text, *format)) return moment;
  }
  return read_moment(text);
}

std::string_view significant(std::string_view digits) {
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

/// Whether a double prints as the same digits.
bool is_held_by(double value, const WrittenNumber& number) {
  const std::string_view digits = significant(number.digits);
  if (digits.size() <= PlainNumber::kExactDigits) return true;
  const auto prints = [&](const std::string& text) { return significant(read_number(text, '.')->digits) == digits; };
  return prints(fmt::to_string(value)) || prints(fmt::format("{:.{}e}", value, digits.size() - 1));
}

/// A spreadsheet computes 100.1 - 100 as 0.09999999999999432, and means 0.1. Such noise fills a double's digits, and
/// is far below the last place. A true further place, as in 0.125, is never dropped.
std::optional<Int128> without_noise(const WrittenNumber& number, int scale) {
  constexpr int kFinerPlaces = 6;
  const double value = number.real().value_or(0);
  if (significant(number.digits).size() < PlainNumber::kExactDigits || !is_held_by(value, number)) return std::nullopt;
  const int whole_digits = static_cast<int>(fmt::format("{:.0f}", std::abs(value)).size());
  const int places = std::min(scale + kFinerPlaces, PlainNumber::kExactDigits - whole_digits);
  return places > scale ? read_number(fmt::format("{:.{}f}", value, places), '.')->exact(scale) : std::nullopt;
}

class CellReading {
 public:
  CellReading(const SheetCell& cell, const SheetField& field, const SheetOptions& options)
      : cell_(cell), field_(field), type_(field.type), options_(options) {}

  CellValue value() const {
    if (is_null(cell_, options_)) return {};
    if (cell_.kind >= Kind::Error) return fault();
    if (type_.id() == TypeId::Text) return text();
    if (without_padding(trim(cell_.text)).empty()) return {};
    if (type_.is_number()) return number();
    if (type_.id() == TypeId::Boolean) return boolean();
    if (type_.id() != TypeId::Interval) return moment();
    return cell_.kind == Kind::Time || cell_.kind == Kind::Duration ? CellValue{cell_.text} : misfit();
  }

 private:
  CellValue text() const {
    // Text loses nothing, so a job that expects bad rows has no reason to drop these.
    if (cell_.kind != Kind::Text && !field_.is_declared && !options_.max_rejects) {
      return refuse("is no text, unlike most cells of " + column(), type_advice("VARCHAR") + " or its true type");
    }
    if (!options_.trim) return {cell_.text};
    const std::string_view text = without_padding(trim(cell_.text));
    return text.empty() ? CellValue() : CellValue{std::string(text)};
  }

  CellValue number() const {
    const bool is_plain = type_.id() == TypeId::Int64
                              ? cell_.kind == Kind::Integer
                              : type_.id() == TypeId::Double && cell_.kind != Kind::Text &&
                                    cell_.kind <= Kind::Number && cell_.text.size() <= PlainNumber::kExactDigits;
    if (is_plain) return {cell_.text};
    const auto [number, is_ambiguous] = number_in(cell_, options_);
    if (is_ambiguous)
      return refuse("may have a decimal mark or one between thousands", "decimal_separator = '.' or ','");
    if (!number || (!field_.is_declared && (number->is_code || !number->currency.empty()))) return misfit();
    if (type_.is_floating()) return floating(*number);
    auto unscaled = number->exact(type_.scale());
    if (!unscaled && cell_.kind == Kind::Number) unscaled = without_noise(*number, type_.scale());
    return unscaled && range_of(type_).contains(*unscaled) ? CellValue{decimal_text(*unscaled, type_.scale())}
                                                           : misfit();
  }

  CellValue floating(const WrittenNumber& number) const {
    const auto value = number.real();
    if (!value || (type_.id() == TypeId::Float && std::isfinite(*value) && std::abs(*value) > FLT_MAX)) return misfit();
    if (!field_.is_declared && !is_held_by(*value, number)) {
      return refuse("has more digits than a DOUBLE, the type of " + column(), type_advice("VARCHAR") + " or a DECIMAL");
    }
    return {fmt::to_string(*value)};
  }

  CellValue boolean() const {
    const auto value = read_boolean(without_padding(cell_.text), field_.is_declared);
    return value ? CellValue{*value ? "true" : "false"} : misfit();
  }

  CellValue moment() const {
    const bool is_time = type_.id() == TypeId::Time;
    if (is_time ? cell_.kind == Kind::Time : cell_.kind == Kind::Date) return {cell_.text};
    if (type_.id() != TypeId::Date && !is_time && cell_.kind == Kind::Timestamp) return {cell_.text};
    if (!is_time && (cell_.text == "infinity" || cell_.text == "-infinity")) return {cell_.text};

    const auto moment = moment_in(cell_, options_);
    if (!moment || moment->is_finer || moment->has_date() == is_time) return misfit();
    if (moment->offset && type_.id() != TypeId::TimestampTz) return misfit();
    const Int128 time = moment->time.value_or(0);
    if (is_time) return {value_text(time, type_)};
    const auto day = moment->day(date_order_of(options_.dateformat));
    if (!day) return refuse("may start with the day or the month", "dateformat, such as '%d/%m/%Y'");
    if (type_.id() == TypeId::Date) return time == 0 ? CellValue{value_text(Int128{*day}, type_)} : misfit();
    const Int128 instant = Int128{*day} * kMicrosPerDay + time - moment->offset.value_or(0);
    return {value_text(instant, TypeId::Timestamp) + (moment->offset ? "+00" : "")};
  }

  CellValue fault() const {
    if (cell_.kind == Kind::Uncomputed) {
      return refuse("is a formula that was never computed. Open the workbook in a spreadsheet program and save it",
                    "a range without it");
    }
    return refuse(cell_.kind == Kind::Error ? "is an error" : "is shown as a date, but stands for none", null_advice());
  }

  CellValue misfit() const {
    const std::string cause =
        field_.is_declared ? fmt::format("does not fit {}, the type of {}", type_.sql(), column())
                           : fmt::format("is {}, and most cells of {} are {}",
                                         cell_.kind == Kind::Text ? "text" : "of another kind", column(), type_.sql());
    return refuse(cause, type_advice("VARCHAR") + " to read text, or " + null_advice());
  }

  CellValue refuse(const std::string& cause, std::string advice) const {
    return {std::nullopt, shown_text(cell_.text) + " " + cause, std::move(advice)};
  }
  std::string column() const { return "the column " + printable(quote_name(field_.name)); }
  std::string null_advice() const {
    constexpr size_t kLongestMark = 20;
    return cell_.text.size() > kLongestMark ? "nullstr"
                                            : "nullstr = " + printable(quote_text(without_padding(cell_.text)));
  }
  std::string type_advice(std::string_view type) const {
    if (!options_.columns.empty()) return fmt::format("the column the type {}", type);
    return fmt::format("types = {{{}: '{}'}}", printable(quote_text(field_.name)), type);
  }

  const SheetCell& cell_;
  const SheetField& field_;
  const Type& type_;
  const SheetOptions& options_;
};

}  // namespace

void CellTally::add(const SheetCell& cell, const SheetOptions& options) {
  if (cell.kind >= Kind::Error || is_null(cell, options)) return;
  has_fractions_ = has_fractions_ || cell.kind == Kind::Number;
  has_times_of_day_ = has_times_of_day_ || cell.kind == Kind::Timestamp;
  has_durations_ = has_durations_ || cell.kind == Kind::Duration;
  if (cell.kind == Kind::Integer || cell.kind == Kind::Number) {
    ++counts_[Numbers];
  } else if (cell.kind == Kind::Boolean) {
    ++counts_[Booleans];
  } else if (cell.kind == Kind::Date || cell.kind == Kind::Timestamp) {
    ++counts_[Dates];
  } else if (cell.kind != Kind::Text) {
    ++counts_[Times];
  } else if (const auto [number, is_ambiguous] = number_in(cell, options); number && !number->is_code) {
    has_fractions_ = has_fractions_ || number->has_mark || !number->exact(0);
  } else if (const auto moment = moment_in(cell, options)) {
    has_times_of_day_ = has_times_of_day_ || moment->time;
  } else if (!is_ambiguous && !trim(cell.text).empty() && !cell.text.ends_with("infinity")) {
    ++counts_[Words];
  }
}

Type CellTally::type() const {
  const auto most = std::ranges::max_element(counts_);
  switch (*most > 0 ? static_cast<Family>(most - counts_.begin()) : Words) {
    case Numbers:
      return has_fractions_ ? TypeId::Double : TypeId::Int64;
    case Booleans:
      return TypeId::Boolean;
    case Dates:
      return has_times_of_day_ ? TypeId::Timestamp : TypeId::Date;
    case Times:
      return has_durations_ ? TypeId::Interval : TypeId::Time;
    default:
      return TypeId::Text;
  }
}

bool can_read_cells_as(const Type& type) {
  using enum TypeId;
  constexpr std::array kOthers = {Text, Boolean, Date, Time, Timestamp, TimestampTz, Interval};
  return type.is_number() || std::ranges::count(kOthers, type.id()) > 0;
}

CellValue cell_value(const SheetCell& cell, const SheetField& field, const SheetOptions& options) {
  return CellReading(cell, field, options).value();
}

}  // namespace dalang::duck
