#include "evidence.h"

#include "cells.h"

namespace dalang::duck {
namespace {

/// After so many values of text, a column's other values are of no interest unless they are the most.
constexpr int64_t kEnoughText = 32;

bool allows_mark(const CsvOptions& options, size_t mark) {
  return options.decimal_separator.value_or(kDecimalMarks[mark]) == kDecimalMarks[mark];
}

void add_digits(int whole_digits, int scale, double value, NumberEvidence& evidence) {
  evidence.whole_digits = std::max(evidence.whole_digits, whole_digits);
  evidence.scale = std::max(evidence.scale, scale);
  evidence.has_fractions |= scale > 0;
  evidence.is_too_precise |= is_too_precise(whole_digits, scale);
  evidence.sum += value;
}

/// False unless it is one that needs no closer look.
bool add_plain_number(std::string_view value, int64_t line, const CsvOptions& options, ColumnEvidence& evidence) {
  PlainNumber number;
  for (size_t mark = 0; mark < kDecimalMarks.size(); ++mark) {
    if (!number.read(value, kDecimalMarks[mark])) continue;
    if (number.scale > 0 && (number.scale == 3 || !allows_mark(options, mark))) return false;
    evidence.numbers.note(value, line);
    add_digits(number.digits - number.scale, number.scale, number.real(), evidence.by_mark[mark]);
    if (number.scale > 0) {
      evidence.by_mark[mark].only.note(value, line);
    } else {
      add_digits(number.digits, 0, number.real(), evidence.by_mark[1 - mark]);
    }
    return true;
  }
  return false;
}

bool looks_like_address(const WrittenNumber& number, std::string_view value) {
  return number.is_grouped && !number.has_mark && std::ranges::count(value, '.') == 3 && value.size() <= 15 &&
         value.substr(value.size() - 3) <= "255" && value.substr(value.size() - 7, 3) <= "255";
}

void add_reading(const WrittenNumber& number, NumberEvidence& evidence) {
  evidence.is_grouped |= number.is_grouped;
  evidence.has_fractions |= number.has_mark;
  const double value = number.real().value_or(0);
  if (number.exponent || number.digits.empty()) {
    evidence.is_inexact = true;
    evidence.sum += number.digits.empty() ? 0 : value;
    return;
  }
  add_digits(number.whole_digits(), number.scale, value, evidence);
  if (number.whole_digits() > PlainNumber::kMostDigits) {
    const auto exact = number.exact(0);
    evidence.exceeds_64_bits |= !exact || !range_of(TypeId::Int64).contains(*exact);
  }
}

bool add_number(std::string_view value, int64_t line, const CsvOptions& options, ColumnEvidence& evidence) {
  std::array<std::optional<WrittenNumber>, kDecimalMarks.size()> readings;
  for (size_t mark = 0; mark < readings.size(); ++mark) {
    if (allows_mark(options, mark)) readings[mark] = read_number(value, kDecimalMarks[mark], options.thousands);
    if (readings[mark] && !readings[mark]->real()) readings[mark].reset();
  }
  const std::optional<WrittenNumber>& any = readings[0] ? readings[0] : readings[1];
  if (!any) return false;
  if (!any->unit.empty()) {
    if (!evidence.measured) evidence.unit = any->unit;
    if (any->unit == evidence.unit) evidence.measured.note(value, line);
    return false;
  }
  (any->is_code ? evidence.codes : evidence.numbers).note(value, line);
  for (size_t mark = 0; mark < readings.size(); ++mark) {
    const std::optional<WrittenNumber>& reading = readings[mark];
    if (!reading) continue;
    add_reading(*reading, evidence.by_mark[mark]);
    if (!readings[1 - mark] && value.find_first_of(".,") != std::string_view::npos) {
      evidence.by_mark[mark].only.note(value, line);
    }
  }
  if (readings[0] && readings[1] && readings[0]->scale != readings[1]->scale) {
    evidence.two_way_numbers.note(value, line);
    evidence.has_two_way_zero |= any->digits.ends_with('0');
  }
  if (any->is_accounting) evidence.accounting.note(value, line);
  if (!any->currency.empty()) {
    if (!evidence.priced) evidence.currency = any->currency;
    (any->currency == evidence.currency ? evidence.priced : evidence.other_currency).note(value, line);
  }
  evidence.doubtful_numbers += any->digits.empty() || looks_like_address(*any, value) ? 1 : 0;
  return true;
}

void add_moment(const WrittenMoment& moment, std::string_view value, int64_t line, ColumnEvidence& evidence) {
  (moment.has_date() ? evidence.dates : evidence.times).note(value, line);
  if (moment.is_finer) evidence.finer.note(value, line);
  if (!moment.has_date()) {
    if (moment.is_terse) evidence.terse_times.note(value, line);
    return;
  }
  evidence.with_time += moment.time ? 1 : 0;
  if (moment.offset) evidence.zoned.note(value, line);
  if (moment.has_short_year) evidence.short_years.note(value, line);
  if (moment.separator == '\0') return;
  evidence.ordered_dates.note(value, line);
  if (!moment.day(std::nullopt)) evidence.two_way_dates.note(value, line);
  for (size_t order = 0; order < kDateOrders; ++order) {
    if (!moment.days[order]) evidence.against_order[order].note(value, line);
  }
}

std::optional<WrittenMoment> read_formatted(std::string_view text, const CsvOptions& options) {
  for (const std::string* format : {&options.dateformat, &options.timestampformat}) {
    if (auto moment = format->empty() ? std::nullopt : read_moment(text, *format)) return moment;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WrittenMoment> read_moment(std::string_view text, const CsvOptions& options) {
  auto moment = read_formatted(text, options);
  return moment ? moment : read_moment(text);
}

void ColumnEvidence::add(std::string_view value, int64_t line, const CsvOptions& options) {
  const int64_t plain_text = text.count - measured.count;
  if (plain_text + codes.count > kEnoughText + typed()) return (plain_text > 0 ? text : codes).note(value, line);
  if (const auto moment = read_formatted(value, options)) return add_moment(*moment, value, line, *this);
  if (add_plain_number(value, line, options, *this)) return;
  if (int64_t days = 0; read_iso_date(value, days)) return dates.note(value, line);
  if (!options.nullstr && is_missing_mark(value)) return missing.note(value, line);
  if (read_boolean(value, false).has_value()) return booleans.note(value, line);
  if (const auto moment = read_moment(value)) return add_moment(*moment, value, line, *this);
  if (!add_number(value, line, options, *this)) text.note(value, line);
}

}  // namespace dalang::duck
