#include "xlsx_options.h"

#include <fmt/format.h>

#include <charconv>

#include "csv/dates.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

/// Parameters are text, so text may stand for any kind of value.
struct SheetOption {
  const std::string& name;
  const Argument& value;

  std::string label() const { return fmt::format("the option {} of read_xlsx", name); }
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw QueryError(fmt::format("{} must be {}", label(), wanted));
  }

  std::string text() const {
    if (const auto* text = std::get_if<std::string>(&value.value())) return *text;
    if (const auto* number = std::get_if<int64_t>(&value.value())) return std::to_string(*number);
    if (const auto* flag = std::get_if<bool>(&value.value())) return *flag ? "true" : "false";
    refuse("a single value");
  }

  /// Whether it is the first of two words.
  bool either(std::string_view first, std::string_view second) const {
    const std::string word = to_lower(text());
    if (word != first && word != second) refuse(fmt::format("'{}' or '{}'", first, second));
    return word == first;
  }
  bool flag() const { return text() == "1" || (text() != "0" && either("true", "false")); }

  int64_t count() const {
    const std::string digits = text();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || number < 0) refuse("a whole number, 0 or more");
    return number;
  }

  std::vector<std::string> texts() const {
    const auto* list = std::get_if<Argument::List>(&value.value());
    if (list == nullptr) return {text()};
    std::vector<std::string> texts;
    for (const Argument& item : *list) texts.push_back(SheetOption{name, item}.text());
    return texts;
  }

  std::string date_format() const {
    if (const auto unknown = unknown_date_specifier(text())) refuse("a format without " + printable(*unknown));
    return text();
  }
};

void set_range(SheetOptions& options, const SheetOption& given) {
  const std::string text = given.text();
  options.range = parse_cell_range(text);
  if (!options.range) given.refuse("cells such as 'B3:F20', 'B3:F', 'B3', 'B:F' or '3:20'");
  if (text.find_first_of("123456789") < text.find(':')) options.says_first_row = true;
}

void set_skip(SheetOptions& options, const SheetOption& given) {
  options.skip = std::min(given.count(), kSheetRows);
  options.says_first_row = true;
}

void set_columns(SheetOptions& options, const SheetOption& given) {
  options.columns = declared_columns(given.value, given.label());
  if (options.columns.empty() || options.columns[0].name.empty()) given.refuse("a name and a type for each column");
}

using O = SheetOptions&;
using G = const SheetOption&;

const std::map<std::string, void (*)(O, G)> kSetters = {
    {"sheet", [](O o, G g) { o.sheet = g.text(); }},
    {"range", set_range},
    {"skip", set_skip},
    {"skip_footer", [](O o, G g) { o.skip_footer = g.count(); }},
    {"header", [](O o, G g) { o.header = g.flag(); }},
    {"merged_cells", [](O o, G g) { o.fills_merged_cells = g.either("fill", "first"); }},
    {"columns", set_columns},
    {"types", [](O o, G g) { o.types = declared_columns(g.value, g.label()); }},
    {"all_varchar", [](O o, G g) { o.all_varchar = g.flag(); }},
    {"union_by_name", [](O o, G g) { o.union_by_name = g.flag(); }},
    {"filename", [](O o, G g) { o.filename = g.flag(); }},
    {"trim", [](O o, G g) { o.trim = g.flag(); }},
    {"nullstr", [](O o, G g) { o.nullstr = g.texts(); }},
    {"decimal_separator", [](O o, G g) { o.decimal_separator = g.either(".", ",") ? '.' : ','; }},
    {"thousands", [](O o, G g) { o.thousands = g.text(); }},
    {"dateformat", [](O o, G g) { o.dateformat = g.date_format(); }},
    {"timestampformat", [](O o, G g) { o.timestampformat = g.date_format(); }},
    {"rejects", [](O o, G g) { o.rejects = g.text(); }},
    {"max_rejects", [](O o, G g) { o.max_rejects = g.count(); }},
};

}  // namespace

SheetOptions sheet_options(const Arguments& arguments) {
  SheetOptions options;
  for (const auto& [name, value] : arguments) {
    const auto setter = kSetters.find(to_lower(name));
    if (setter == kSetters.end()) {
      std::vector<std::string> names;
      for (const auto& [known, set] : kSetters) names.push_back(known);
      throw QueryError(fmt::format("read_xlsx has no option \"{}\".{}", printable(name), did_you_mean(name, names)));
    }
    setter->second(options, {name, value});
  }
  if (!options.columns.empty() && !options.types.empty()) {
    throw QueryError("columns already gives all types, so types cannot be set too");
  }
  if (options.decimal_separator && options.thousands == std::string(1, *options.decimal_separator)) {
    throw QueryError("thousands and decimal_separator must differ");
  }
  if (!options.decimal_separator && options.thousands == ".") options.decimal_separator = ',';
  if (!options.decimal_separator && options.thousands == ",") options.decimal_separator = '.';
  if (!options.rejects.empty() && !options.max_rejects) options.max_rejects = CsvOptions().most_rejects();
  return options;
}

}  // namespace dalang::duck
