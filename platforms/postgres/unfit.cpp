#include "unfit.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "column_types.h"
#include "dalang/error.h"
#include "dalang/text.h"
#include "types.h"

namespace dalang::postgres {
namespace {

using Excess = StoredColumn::Excess;

constexpr int kMaxWidth = Type::kMaxDecimalWidth;

// SQL cannot raise an error of its own, but a failed cast quotes its text, in any language. That text is
// `dalang: unfit KIND in PATH: NUMBER`, where KIND is `number,WIDTH,SCALE`, `array,DEPTH` or `interval`.
constexpr std::string_view kMarker = "dalang: unfit ";
constexpr std::string_view kBeforePath = " in ";
constexpr std::string_view kAfterPath = ": ";

std::string finding(Unfit unfit, const Type& type) {
  switch (unfit) {
    case Unfit::NotFinite:
      return "NaN or an infinity, which a DECIMAL cannot hold";
    case Unfit::Places:
      return "a number with too many decimal places for " + type.sql();
    case Unfit::Digits:
      return "a number with too many digits for " + type.sql();
    case Unfit::Dimensions:
      if (list_depth(type) == 1) return "an array of several dimensions, which its list cannot hold";
      return fmt::format("an array without the {} dimensions that it declares", list_depth(type));
    case Unfit::Hours:
      return "an interval that is infinite or has over 2,562,047 hours, which INTERVAL cannot hold";
    case Unfit::Year:
      break;
  }
  return "a value after the year 294246, which a timestamp cannot hold";
}

std::string other_ways_out(const Source& source, Unfit unfit, const Type& type) {
  if (unfit == Unfit::NotFinite) return " DOUBLE in place of VARCHAR reads it rounded.";
  if (unfit != Unfit::Places && unfit != Unfit::Digits) return "";
  std::string advice = " In place of VARCHAR, DOUBLE reads it rounded, and a DECIMAL(p,s) that is wide enough exactly.";
  if (type != Type::decimal(kMaxWidth, source.numeric_scale)) return advice;
  return fmt::format("{} For all such columns, set {} or {}.", advice, source.key("numeric_scale"),
                     source.key("numeric_as"));
}

Unfit fault_of_number(std::string_view text, const Type& type) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find_first_not_of("0123456789"));
  if (whole.empty()) return Unfit::NotFinite;
  return whole != "0" && std::ssize(whole) > type.width() - type.scale() ? Unfit::Digits : Unfit::Places;
}

/// From a label's KIND, which a user's own text in another failed cast may imitate.
std::optional<Type> type_of_kind(std::string_view kind) {
  const auto words = split(kind, ',');
  const auto number = [&](size_t index, int least, int most) {
    int value = least;
    std::from_chars(words[index].data(), words[index].data() + words[index].size(), value);
    return std::clamp(value, least, most);
  };
  if (kind == "interval") return TypeId::Interval;
  if (words.size() == 3 && words[0] == "number") {
    const int width = number(1, 1, kMaxWidth);
    return Type::decimal(width, number(2, 0, width));
  }
  if (words.size() != 2 || words[0] != "array") return std::nullopt;
  Type type;
  for (int depth = number(1, 1, kMostDimensions); depth > 0; --depth) type = Type::list(type);
  return type;
}

}  // namespace

void throw_unfit(const Source& source, const std::vector<std::string>& paths, Unfit unfit, const Type& type) {
  throw DataError(
      printable(fmt::format("column {}.{} has {}. To read it as text, set {} to '{} VARCHAR'.{}", source.name,
                            join(paths, " or " + source.name + "."), finding(unfit, type), source.key("column_types"),
                            join(paths, " VARCHAR, "), other_ways_out(source, unfit, type))));
}

std::string checked_sql(const PostgresTable& table, size_t field, const std::string& bare, const std::string& value) {
  const Type& type = table.fields[field].type;
  const auto checked = [&](const std::string& fits, const std::string& result, const std::string& kind) {
    const std::string label =
        fmt::format("{}{}{}{}{}", kMarker, kind, kBeforePath, column_path(table, table.fields[field].name), kAfterPath);
    // With the column in it, the cast is not made while the server plans, and gives NULL for NULL.
    const bool is_number = type.id() == TypeId::Decimal;
    return fmt::format("(CASE WHEN {} THEN {} WHEN ({} || left({}::text, {}))::bool THEN NULL END)", fits, result,
                       quote_text(label), is_number ? value : bare, is_number ? kMaxWidth + 2 : 0);
  };
  const std::string number = fmt::format("number,{},{}", type.width(), type.scale());
  switch (table.stored[field].excess) {
    case Excess::NotANumber:
      return checked(value + " <> 'NaN'", value, number);
    case Excess::Digits: {
      // Zeros past the scale would show in a cast to text.
      const std::string cut = fmt::format("trunc({}, {})", value, type.scale());
      return checked(fmt::format("{0} = {1} AND abs({0}) < 1e{2}", value, cut, type.width() - type.scale()), cut,
                     number);
    }
    case Excess::Dimensions:
      return checked(fmt::format("COALESCE(array_ndims({0}), {1}) = {1}", bare, list_depth(type)), value,
                     fmt::format("array,{}", list_depth(type)));
    case Excess::Hours:
      return checked(fmt::format("abs(date_part('hour', {})) <= {}", bare, kMostHours), value, "interval");
    case Excess::None:
      break;
  }
  return value;
}

void throw_if_unfit(const Source& source, std::string_view message) {
  const size_t marker = message.find(kMarker);
  if (marker == std::string_view::npos) return;
  message.remove_prefix(marker + kMarker.size());
  const size_t before = message.find(kBeforePath);
  const size_t after = message.rfind(kAfterPath);
  if (after == std::string_view::npos || before >= after) return;
  const auto type = type_of_kind(message.substr(0, before));
  if (!type) return;

  Unfit unfit = type->is_nested() ? Unfit::Dimensions : Unfit::Hours;
  if (type->id() == TypeId::Decimal) unfit = fault_of_number(message.substr(after + kAfterPath.size()), *type);
  const size_t path = before + kBeforePath.size();
  throw_unfit(source, {std::string(message.substr(path, after - path))}, unfit, *type);
}

}  // namespace dalang::postgres
