#include "xlsx_options.h"

#include <fmt/format.h>

#include "dalang/text.h"

namespace dalang::duck {
namespace {

void set_range(SheetOptions& options, const ReaderOption& given) {
  const std::string text = given.text();
  options.range = parse_cell_range(text);
  if (!options.range) given.refuse("cells such as 'B3:F20', 'B3:F', 'B3', 'B:F' or '3:20'");
  if (text.find_first_of("123456789") < text.find(':')) options.says_first_row = true;
}

void set_skip(SheetOptions& options, const ReaderOption& given) {
  options.skip = std::min(given.count(), kSheetRows);
  options.says_first_row = true;
}

using O = SheetOptions&;
using G = const ReaderOption&;

const std::map<std::string, void (*)(O, G)> kSetters = {
    {"sheet", [](O o, G g) { o.sheet = g.text(); }},
    {"range", set_range},
    {"skip", set_skip},
    {"skip_footer", [](O o, G g) { o.skip_footer = g.count(); }},
    {"header", [](O o, G g) { o.header = g.flag(); }},
    {"merged_cells", [](O o, G g) { o.fills_merged_cells = g.either("fill", "first"); }},
    {"columns", [](O o, G g) { o.columns = g.columns(); }},
    {"types", [](O o, G g) { o.types = g.types(); }},
    {"all_varchar", [](O o, G g) { o.all_varchar = g.flag(); }},
    {"union_by_name", [](O o, G g) { o.union_by_name = g.flag(); }},
    {"filename", [](O o, G g) { o.filename = g.flag(); }},
    {"trim", [](O o, G g) { o.trim = g.flag(); }},
    {"nullstr", [](O o, G g) { o.nullstr = g.texts(); }},
    {"decimal_separator", [](O o, G g) { o.decimal_separator = g.decimal_separator(); }},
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
    setter->second(options, {value, fmt::format("the option {} of read_xlsx", name)});
  }
  if (!options.columns.empty() && !options.types.empty()) {
    throw QueryError("columns already gives all types, so types cannot be set too");
  }
  settle_number_marks(options.decimal_separator, options.thousands);
  if (!options.rejects.empty() && !options.max_rejects) options.max_rejects = kDefaultMostRejects;
  return options;
}

}  // namespace dalang::duck
