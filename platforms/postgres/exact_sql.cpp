#include "exact_sql.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "guards.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr int kFirstVersionWithTrimScale = 130'000;
constexpr int kFirstVersionWithInputTests = 160'000;

constexpr std::string_view kLastDayOfTimestamps = "'294247-01-10'";
constexpr std::string_view kUuid = "'^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$'";
constexpr std::string_view kPlainNumber = R"('^\s*[-+]?(\d+\.?\d*|\.\d+)\s*$')";

/// Whether some of its numbers are beyond 64 bits.
bool is_wide(const Type& exact) {
  return range_of(exact).max / power_of_ten(exact.scale()) > std::numeric_limits<int64_t>::max();
}

/// Whether each of its numbers is what the nearest float prints as.
bool is_short(const Type& exact, const Type& floating) {
  const int digits =
      floating == TypeId::Float ? std::numeric_limits<float>::digits10 : std::numeric_limits<double>::digits10;
  return range_of(exact).max < power_of_ten(digits);
}

bool needs_wide_floats(const Type& from, const Type& to) {
  return (from.is_floating() && to.is_exact_number() && is_wide(to)) ||
         (to.is_floating() && from.is_exact_number() && is_wide(from));
}

}  // namespace

std::string staged_type(const Type& type) {
  return wire_name(innermost(type)).value() + (type.is_nested() ? "[]" : "");
}

ExactSql::ExactSql(const WritePlan& plan, size_t column, const Source& source, const Server& server)
    : write_(plan.write),
      index_(column),
      column_(plan.columns[column]),
      type_(write_.columns[column].target.type),
      source_(source),
      server_(server) {}

std::string ExactSql::digits_of(const std::string& real, const Type& type, const Type& exact) const {
  // From there on floats are whole numbers, of which the server prints only the first digits.
  const int64_t whole =
      int64_t{1} << (type == TypeId::Float ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits);
  const std::string wide = is_wide(exact) ? fmt::format(" WHEN abs({}) < 1e39 THEN {}", real,
                                                        declining(feature::kWideFloats, {real, "numeric"}))
                                          : "";
  return fmt::format(
      "(CASE WHEN abs({0}) < {1} THEN {0}::text::numeric "
      "WHEN {0} >= -(2::float8 ^ 63) AND {0} < 2::float8 ^ 63 THEN {0}::int8::numeric{2} END)",
      real, whole, wide);
}

ExactSql::Form ExactSql::as_exact_number(const std::string& value, const Type& from, const Type& to) const {
  const std::string number = from.is_floating() ? digits_of(value, from, to) : value;
  const IntegerRange range = range_of(to);
  Form form{fmt::format("{}::{}", number, staged_type(to))};
  if (from.is_floating() || from.scale() > to.scale()) {
    form.conditions.push_back(fmt::format("{0} = trunc({0}, {1})", number, to.scale()));
  }
  // A numeric that the server has computed may be beyond even its own type.
  const bool is_within = from.is_integer() && staged_type(from) != "numeric" &&
                         range_of(from).min >= range.min / power_of_ten(to.scale()) &&
                         range_of(from).max <= range.max / power_of_ten(to.scale());
  if (!is_within) {
    form.conditions.push_back(fmt::format("{} BETWEEN {} AND {}", number, decimal_text(range.min, to.scale()),
                                          decimal_text(range.max, to.scale())));
  }
  if (to.id() != TypeId::Decimal) return form;
  const int places = column_.least_scale(from, to);
  const bool trims = places < std::min(from.scale(), to.scale()) && server_.version >= kFirstVersionWithTrimScale;
  if (trims) {
    form.value = fmt::format("trim_scale({})", form.value);
  } else if (!from.is_floating() || places == to.scale()) {
    form.value = fmt::format("round({}, {})", form.value, std::max(places, std::min(from.scale(), to.scale())));
  }
  return form;
}

ExactSql::Form ExactSql::as_float(const std::string& value, const Type& from, const Type& to) const {
  Form form{fmt::format("{}::{}", value, staged_type(to))};
  if (from.is_exact_number() && !is_short(from, to)) {
    form.conditions.push_back(fmt::format("{} = {}", digits_of(form.value, to, from), value));
  } else if (from == TypeId::Double && to == TypeId::Float) {
    form.conditions.push_back(
        fmt::format("CASE WHEN abs({0}) BETWEEN 1e-45 AND {2} THEN {0} IN ({1}::float8, {1}::text::float8) "
                    "ELSE abs({0}) IN (0, 'Infinity', 'NaN') END",
                    value, form.value, double{std::numeric_limits<float>::max()}));
  }
  return form;
}

ExactSql::Form ExactSql::form_of(const std::string& value, const Type& from, const Type& to) const {
  // Only a NULL converts from any other type.
  if (!converts(from, to)) return {"NULL::" + staged_type(to), {"false"}};
  if (to.is_exact_number()) return as_exact_number(value, from, to);
  if (to.is_floating()) return as_float(value, from, to);
  Form form{fmt::format("{}::{}", value, staged_type(to))};
  if (from == to) return form;
  if (to == TypeId::Date) form.conditions.push_back(fmt::format("{} = {}::timestamp", value, form.value));
  if (from == TypeId::Date && to == TypeId::Timestamp) {
    form.conditions.push_back(fmt::format("({0} <= {1} OR {0} = 'infinity')", value, kLastDayOfTimestamps));
  }
  if (to == TypeId::Uuid) form.conditions.push_back(fmt::format("{} COLLATE \"C\" ~ {}", value, kUuid));
  if (to.id() == TypeId::Enum) {
    std::vector<std::string> labels;
    std::ranges::transform(to.names(), std::back_inserter(labels), quote_text);
    form.conditions.push_back(fmt::format("{}::text IN ({})", value, join(labels, ", ")));
  }
  return form;
}

void ExactSql::add_column_conditions(Form& form, const Type& to) const {
  const auto add = [&](const std::string& test) { form.conditions.push_back(replace_all(test, "{}", form.value)); };
  if (to == TypeId::Text) {
    if (column_.scalar == type_oid::kChar) add("octet_length({}) <= 1");
    if (column_.scalar == type_oid::kName) add("octet_length({}) <= " + std::to_string(kMaxNameBytes));
    if (column_.scalar == type_oid::kPadded) add("right({}, 1) <> ' '");
    if (const auto most = column_.most_characters()) add("length({}::text) <= " + std::to_string(*most));
  } else if (to.id() == TypeId::Decimal) {
    if (const int scale = column_.declared_scale().value_or(0); scale < 0) {
      add("{} = round({}, " + std::to_string(scale) + ")");
    }
  } else if (column_.modifier >= 0 && column_.is_native(type_)) {
    add("{} = {}::" + column_.sized_name);
  }
}

std::string ExactSql::guarded(const std::string& value, const Type& type, const Form& form) const {
  if (form.conditions.empty()) return form.value;
  const auto [before, after] = write_.rejection(index_, column_.declaration);
  const std::string shown = type.carrier() != TypeId::Text
                                ? value + "::text"
                                : fmt::format(
                                      "'''' || replace(left({0}::text, {1}), '''', '''''') || "
                                      "CASE WHEN length({0}::text) > {1} THEN '''...' ELSE '''' END",
                                      value, kShownCharacters);
  return fmt::format("(CASE WHEN {} IS NULL THEN NULL WHEN {} THEN {} WHEN {} THEN NULL END)", value,
                     join(form.conditions, " AND "), form.value,
                     refusing(fmt::format("{} || {} || {}", quote_text(before), shown, quote_text(after))));
}

std::optional<std::string> ExactSql::converted(const std::string& value) const {
  const Type& from = write_.fields[write_.columns[index_].field].type;
  const Type& scalar = innermost(from);
  if (from == TypeId::Null) return "NULL::" + staged_type(type_);
  if (wire_type(scalar) == nullptr) return std::nullopt;
  if (needs_wide_floats(scalar, innermost(type_)) && !source_.allows(feature::kWideFloats)) return std::nullopt;

  std::string own = fmt::format("{}::{}", value, staged_type(from));
  const std::string each = from.is_nested() ? "element" : own;
  const Type& to = from.is_nested() ? innermost(type_) : type_;
  Form form = form_of(each, scalar, to);
  if (converts(scalar, to)) add_column_conditions(form, to);
  std::string exact = guarded(each, scalar, form);
  if (!from.is_nested()) return exact;
  if (from == type_ && form.conditions.empty()) return own;
  // Lists of lists are never converted, and unnest() would flatten them.
  const std::string elements = fmt::format("FROM unnest({}) element", own);
  if (from == type_) return fmt::format("(CASE WHEN (SELECT count({}) {}) >= 0 THEN {} END)", exact, elements, own);
  return fmt::format("(CASE WHEN {} IS NOT NULL THEN ARRAY(SELECT {} {}) END)", own, exact, elements);
}

std::string ExactSql::stored(const std::string& staged) const {
  if (column_.is_native(type_)) return staged;
  const std::string brackets = column_.element != 0 ? "[]" : "";
  const std::string sized = column_.sized_name + brackets;
  // A cast of a double to numeric keeps only 15 digits.
  const bool is_text = innermost(type_).carrier() == TypeId::Text;
  const std::string value = type_ == TypeId::Double ? staged + "::text::numeric" : staged;
  const std::string unsized = fmt::format("{}::{}{}", value, column_.scalar_name, brackets);
  Form form{fmt::format("{}::{}", value, sized)};
  if (column_.needs_server_check(type_)) {
    if (column_.scalar == type_oid::kNumeric) {
      form.conditions.push_back(fmt::format("{} = {}", unsized, form.value));
    } else if (column_.scalar != type_oid::kMoney) {
      form.conditions.push_back(fmt::format("{}::text = {}::text", unsized, form.value));
    } else if (column_.element == 0) {
      form.conditions.push_back(fmt::format("CASE WHEN {0}::text ~ {1} THEN {0}::numeric = {2}::numeric ELSE true END",
                                            value, kPlainNumber, form.value));
    }
  }
  // The server's own error would not name the column.
  if (is_text && !type_.is_nested() && type_.id() != TypeId::Enum && server_.version >= kFirstVersionWithInputTests) {
    const std::string rest = form.conditions.empty() ? "true" : form.conditions[0];
    form.conditions = {fmt::format("CASE WHEN pg_input_is_valid({}, {}) THEN {} END", value, quote_text(sized), rest)};
  }
  return guarded(staged, type_, form);
}

}  // namespace dalang::postgres
