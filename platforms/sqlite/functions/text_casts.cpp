// Casts to and from text.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "../stored.h"
#include "dalang/text.h"
#include "functions.h"

namespace dalang::sqlite {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string real_text(const Invocation& call, const Type& type) {
  constexpr double kLeastPlain = 1e-4;
  constexpr double kLeastScientific = 1e16;
  const double real = call.real(0);
  if (std::isnan(real)) call.state().decline("the text of NaN shows its sign, which SQLite does not keep");
  std::array<char, 32> buffer{};
  const auto shortest = [&](auto number) {
    return std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific).ptr;
  };
  std::string scientific(buffer.data(), type == TypeId::Float ? shortest(static_cast<float>(real)) : shortest(real));
  // A float's digits are those of the double that is nearest to them.
  double shown = 0;
  std::from_chars(scientific.data(), scientific.data() + scientific.size(), shown);
  if (shown != 0 && (std::abs(shown) < kLeastPlain || std::abs(shown) >= kLeastScientific)) return scientific;
  const std::string plain = fmt::format("{}", shown);
  return plain.find('.') == kNowhere ? plain + ".0" : plain;
}

/// value_text() has the era last, and all six digits of a fraction.
std::string temporal_text(Int128 number, const Type& type) {
  std::string text = value_text(number, type);
  if (text.ends_with(" BC")) {
    text.resize(text.rfind(' '));
    text.insert(std::min(text.find(' '), text.size()), " (BC)");
  }
  if (text.find('.') == kNowhere) return text;
  const size_t end = std::min(text.find('+'), text.size());
  const size_t zeros = text.find_last_not_of('0', end - 1) + 1;
  return text.erase(zeros, end - zeros);
}

/// (value, its type)
void to_text(const Invocation& call) {
  const Type type = call.type(1);
  if (type.is_floating()) return call.give_text(real_text(call, type));
  if (!type.is_number()) return call.give_text(temporal_text(call.number(0), type));
  std::string text = decimal_text(call.number(0), type.scale());
  // DuckDB leaves out the zero before the point when the type has no digit there.
  if (type.scale() > 0 && type.scale() == type.width()) text.erase(text.find('0'), 1);
  call.give_text(text);
}

template <class Real>
Value usual_real(std::string_view text) {
  Real real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(real) ? Value(double{real})
                                                                                         : Value();
}

std::optional<Int128> usual_number(std::string_view text, const Type& type) {
  constexpr size_t kLongest = 19;
  if (text.size() > kLongest || (text.starts_with('-') && range_of(type).min == 0)) return {};
  const auto places = static_cast<int>(text.size() - std::min(text.find('.'), text.size() - 1) - 1);
  const auto written = parse_decimal(text, places);
  const auto number = written ? rescale(*written, places, type.scale()) : std::nullopt;
  return number && range_of(type).contains(*number) ? number : std::nullopt;
}

/// Whether `text` is `HH:MM:SS` before midnight, with at most a fraction.
bool is_usual_time(std::string_view text) {
  return std::ranges::count(text, ':') == 2 && !text.ends_with('.') &&
         parse_time(text).value_or(kMicrosPerDay) < kMicrosPerDay;
}

std::optional<Int128> usual_instant(std::string_view text, const Type& type) {
  std::string_view time = text.substr(std::min(text.size(), kDateLength + 1));
  if (time.ends_with('Z')) time.remove_suffix(1);
  const auto micros = text.size() == kDateLength || is_usual_time(time) ? parse_timestamp(text) : std::nullopt;
  if (!micros) return {};
  return type == TypeId::Date ? floor_divide(*micros, kMicrosPerDay) : *micros;
}

/// The value of text in its usual spelling, and NULL for any other text.
Value usual_value(std::string_view text, const Type& type) {
  if (type.is_floating()) return type == TypeId::Float ? usual_real<float>(text) : usual_real<double>(text);
  std::optional<Int128> number;
  if (type == TypeId::Boolean) {
    if (text == "true" || text == "false") number = text == "true" ? 1 : 0;
  } else if (type == TypeId::Time) {
    if (is_usual_time(text)) number = parse_time(text);
  } else {
    number = type.is_number() ? usual_number(text, type) : usual_instant(text, type);
  }
  return number ? Value(*number) : Value();
}

/// Of words, only `inf`, `infinity`, `nan` and `epoch` are numbers or instants.
bool is_other_word(std::string_view text, const Type& type) {
  constexpr std::string_view kOtherInitials = "abcdfghjklmopqrstuvwxyz";
  return type != TypeId::Boolean && (text.empty() || kOtherInitials.find(to_lower(text.substr(0, 1))) != kNowhere);
}

/// (text, the new type)
template <bool kNullOnFailure>
void from_text(const Invocation& call) {
  const std::string_view text = call.text(0);
  const Type type = call.type(1);
  if (kNullOnFailure && is_other_word(text, type)) return;
  Value value = usual_value(text, type);
  if (is_null(value)) {
    // A channel has no room for the greatest HUGEINTs, so numbers come back as digits.
    const std::string cast = fmt::format("{}CAST($1::VARCHAR AS {})", kNullOnFailure ? "TRY_" : "", type.sql());
    value = call.state().ask(type.is_integer() ? cast + "::VARCHAR" : cast, text);
  }
  if (const auto* real = std::get_if<double>(&value)) call.give_real(*real);
  if (const auto* number = std::get_if<Int128>(&value)) call.give_number(*number, type);
  if (const auto* digits = std::get_if<std::string>(&value)) call.give_number(parse_decimal(*digits, 0).value(), type);
}

}  // namespace

void register_text_casts(const Registrar& registrar) {
  registrar.scalar<to_text>("dl_text", 2);
  registrar.scalar<from_text<false>>("dl_parse", 2);
  registrar.scalar<from_text<true>>("dl_try_parse", 2);
}

}  // namespace dalang::sqlite
