#include "options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "dalang/error.h"
#include "dalang/text.h"
#include "dates.h"

namespace dalang::duck {
namespace {

constexpr int64_t kDefaultMostRejects = 1000;

/// An option's value. Parameters and settings are text, so text may stand for any kind.
struct Given {
  const Argument& value;
  std::string label;

  [[noreturn]] void refuse(std::string_view wanted) const {
    throw QueryError(fmt::format("{} must be {}", label, wanted));
  }

  std::string text() const {
    if (const auto* text = std::get_if<std::string>(&value.value())) return *text;
    if (const auto* number = std::get_if<int64_t>(&value.value())) return std::to_string(*number);
    if (const auto* flag = std::get_if<bool>(&value.value())) return *flag ? "true" : "false";
    refuse("a single value");
  }

  bool flag() const {
    const std::string word = to_lower(text());
    if (word != "true" && word != "1" && word != "false" && word != "0") refuse("true or false");
    return word == "true" || word == "1";
  }

  int64_t count(int64_t least = 0) const {
    const std::string digits = text();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || number < least) {
      refuse(fmt::format("a whole number, {} or more", least));
    }
    return number;
  }

  char character() const {
    const std::string given = text() == "\\t" ? "\t" : text();
    if (given.size() > 1 || given.find_first_of(std::string_view("\r\n\0", 3)) == 0) {
      refuse("one ASCII character, and no line end");
    }
    return given.empty() ? '\0' : given[0];
  }

  std::vector<std::string> texts() const {
    const auto* list = std::get_if<Argument::List>(&value.value());
    if (list == nullptr) return {text()};
    std::vector<std::string> texts;
    for (const Argument& item : *list) texts.push_back(Given{item, "each item of " + label}.text());
    return texts;
  }

  std::vector<std::string> names() const {
    return std::holds_alternative<std::string>(value.value()) ? split(text(), ',') : texts();
  }

  std::string date_format() const {
    std::string format = text();
    if (to_lower(format) == "iso") return "";
    if (const auto unknown = unknown_date_specifier(format)) refuse("a format without " + printable(*unknown));
    return format;
  }
};

void set_delimiter(CsvOptions& options, const Given& given) {
  options.delimiter = given.character();
  if (options.delimiter == '"') given.refuse("one ASCII character, and no quote");
}

void set_decimal_separator(CsvOptions& options, const Given& given) {
  if (given.text() != "." && given.text() != ",") given.refuse("'.' or ','");
  options.decimal_separator = given.character();
}

void set_filename(CsvOptions& options, const Given& given) {
  const std::string word = to_lower(given.text());
  options.filename = word == "true" || word == "1" ? "filename" : word == "false" || word == "0" ? "" : given.text();
}

void set_columns(CsvOptions& options, const Given& given) {
  options.columns = declared_columns(given.value, given.label);
  if (options.columns.empty() || options.columns[0].name.empty()) given.refuse("a name and a type for each column");
}

void check_compression(CsvOptions& /*options*/, const Given& given) {
  const std::vector<std::string> known = {"auto", "auto_detect", "infer", "none", "uncompressed", "gzip", "zstd"};
  if (std::ranges::count(known, to_lower(given.text())) == 0) given.refuse("auto, none, gzip or zstd");
}

void ignore(CsvOptions& /*options*/, const Given& /*given*/) {}

struct OptionSpec {
  const char* name;
  void (*set)(CsvOptions&, const Given&);
  const char* help = nullptr;  ///< If it is a setting of sources too.
};

using O = CsvOptions&;
using G = const Given&;

const std::vector<OptionSpec> kOptions = {
    {"encoding", [](O o, G g) { o.encoding = g.text(); }, "The character set, as iconv names it"},
    {"delimiter", set_delimiter, "The character between values"},
    {"quote", [](O o, G g) { o.quote = g.character(); }, "The character around values"},
    {"escape", [](O o, G g) { o.escape = g.character(); }, "The character before a quote in a quoted value"},
    {"comment", [](O o, G g) { o.comment = g.character(); }, "The character that starts a comment"},
    {"max_line_size", [](O o, G g) { o.max_line_size = g.count(1); }, "The most bytes in a row"},
    {"header", [](O o, G g) { o.header = g.flag(); }, "Whether the first row names the columns"},
    {"skip", [](O o, G g) { o.skip = g.count(); }, "The number of lines above the table"},
    {"skip_footer", [](O o, G g) { o.skip_footer = g.count(); }, "The number of rows below the table"},
    {"skip_empty_rows", [](O o, G g) { o.skip_empty_rows = g.flag(); }, "Whether rows without a value are left out"},
    {"null_padding", [](O o, G g) { o.null_padding = g.flag(); }, "Whether short rows are filled with NULLs"},
    {"columns", set_columns, "All columns, each as NAME TYPE"},
    {"types", [](O o, G g) { o.types = declared_columns(g.value, g.label); }, "Some columns, each as NAME TYPE"},
    {"names", [](O o, G g) { o.names = g.names(); }, "The names of the first columns"},
    {"normalize_names", [](O o, G g) { o.normalize_names = g.flag(); }, "Whether names are made plain"},
    {"all_varchar", [](O o, G g) { o.all_varchar = g.flag(); }, "Whether columns without a declared type are text"},
    {"sample_size", [](O o, G g) { o.samples_all = g.count(-1) < 0; }, "With -1, types come from all rows at once"},
    {"trim", [](O o, G g) { o.trim = g.flag(); }, "Whether spaces around unquoted text are dropped"},
    {"nullstr", [](O o, G g) { o.nullstr = o.source.empty() ? g.texts() : g.names(); }, "The values that are NULL"},
    {"force_not_null", [](O o, G g) { o.force_not_null = g.names(); }},
    {"allow_quoted_nulls", [](O o, G g) { o.allow_quoted_nulls = g.flag(); }, "Whether a quoted value can be NULL"},
    {"decimal_separator", set_decimal_separator, "A point or a comma"},
    {"thousands", [](O o, G g) { o.thousands = g.text(); }, "The mark between thousands"},
    {"dateformat", [](O o, G g) { o.dateformat = g.date_format(); }, "The format of dates, as %d/%m/%Y"},
    {"timestampformat", [](O o, G g) { o.timestampformat = g.date_format(); }, "The format of timestamps"},
    {"union_by_name", [](O o, G g) { o.union_by_name = g.flag(); }, "Whether a table's files may differ in columns"},
    {"filename", set_filename, "Whether a column has each row's file"},
    {"hive_partitioning", [](O o, G g) { o.hive_partitioning = g.flag(); }},
    {"hive_types", [](O o, G g) { o.hive_types = declared_columns(g.value, g.label); }},
    {"hive_types_autocast", [](O o, G g) { o.hive_types_autocast = g.flag(); }},
    {"parallel", [](O o, G g) { o.parallel = g.flag(); }},
    {"rejects", [](O o, G g) { o.rejects = g.text(); }, "The file that takes the rows that do not fit"},
    {"max_rejects", [](O o, G g) { o.max_rejects = g.count(); }, "The most rows that a table may reject"},
    {"ignore_errors", [](O o, G g) { o.ignore_errors = g.flag(); }},
    {"compression", check_compression},
    // The first sets other options, once all are known. The rest only tune DuckDB's reader.
    {"auto_detect", ignore},
    {"strict_mode", ignore},
    {"new_line", ignore},
    {"buffer_size", ignore},
    {"files_to_sniff", ignore},
};

const std::map<std::string, std::string> kSynonyms = {
    {"delim", "delimiter"},    {"sep", "delimiter"},      {"dtypes", "types"},
    {"column_types", "types"}, {"column_names", "names"}, {"maximum_line_size", "max_line_size"},
};

std::string main_name(const std::string& name) {
  const auto synonym = kSynonyms.find(to_lower(name));
  return synonym != kSynonyms.end() ? synonym->second : to_lower(name);
}

[[noreturn]] void refuse_option(const std::string& name) {
  if (name == "store_rejects" || name.starts_with("rejects_")) {
    throw QueryError(fmt::format("read_csv has no option {}. Set rejects = 'PATH' and max_rejects.", printable(name)));
  }
  std::vector<std::string> names;
  for (const auto& option : kOptions) names.emplace_back(option.name);
  for (const auto& [synonym, option] : kSynonyms) names.push_back(synonym);
  throw QueryError(fmt::format("read_csv has no option \"{}\".{}", printable(name), did_you_mean(name, names)));
}

void complete(CsvOptions& options) {
  if (!options.decimal_separator && options.thousands == ".") options.decimal_separator = ',';
  if (!options.decimal_separator && options.thousands == ",") options.decimal_separator = '.';
  if (options.decimal_separator && options.thousands == std::string(1, *options.decimal_separator)) {
    throw QueryError("thousands and decimal_separator must differ");
  }
  if (options.delimiter.value_or('\0') != '\0' &&
      (options.delimiter == options.quote || options.delimiter == options.comment)) {
    throw QueryError("the delimiter must differ from quote and comment");
  }
  if (!options.columns.empty() && (!options.types.empty() || !options.names.empty())) {
    throw QueryError("columns already gives all names and types, so names and types cannot be set too");
  }
}

/// Splits at the commas that are in no brackets or quotes.
std::vector<std::string> top_level_items(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  char quote = '\0';
  for (const char c : text) {
    if (quote == '\0' ? c == '"' || c == '\'' : c == quote) quote = quote == '\0' ? c : '\0';
    if (quote == '\0') depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == ',' && depth == 0 && quote == '\0') {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

DeclaredColumn declared_column(std::string_view item, const Given& given) {
  item = trim(item);
  const bool is_quoted = item.starts_with('"');
  size_t end = is_quoted ? item.find('"', 1) : item.find_first_of(" \t\n");
  while (is_quoted && end != std::string_view::npos && item.substr(end).starts_with("\"\"")) {
    end = item.find('"', end + 2);
  }
  if (end >= item.size() || trim(item.substr(end + 1)).empty()) {
    given.refuse("a list of NAME TYPE, such as id BIGINT, \"unit price\" DECIMAL(10,2)");
  }
  return {is_quoted ? replace_all(item.substr(1, end - 1), "\"\"", "\"") : std::string(item.substr(0, end)),
          std::string(trim(item.substr(end + 1)))};
}

}  // namespace

std::vector<DeclaredColumn> declared_columns(const Argument& value, const std::string& option) {
  const Given given{value, option};
  std::vector<DeclaredColumn> columns;
  if (const auto* list = std::get_if<Argument::List>(&value.value())) {
    for (const Argument& item : *list) {
      const std::vector<std::string> parts = Given{item, option}.texts();
      if (parts.empty() || parts.size() > 2) given.refuse("a name and a type for each column");
      columns.push_back({parts.size() == 2 ? parts[0] : "", parts.back()});
    }
  } else {
    for (const auto& item : top_level_items(given.text())) columns.push_back(declared_column(item, given));
  }
  for (auto column = columns.begin(); column != columns.end(); ++column) {
    if (column->name.empty() != columns[0].name.empty()) given.refuse("a name and a type for each column");
    const auto is_twin = [&](const DeclaredColumn& other) { return equals_ignoring_case(other.name, column->name); };
    if (!column->name.empty() && std::any_of(columns.begin(), column, is_twin)) {
      throw QueryError(fmt::format("{} has the column {} twice", option, printable(quote_name(column->name))));
    }
  }
  return columns;
}

int64_t CsvOptions::most_rejects() const {
  return max_rejects.value_or(ignore_errors && rejects.empty() ? INT64_MAX : kDefaultMostRejects);
}

std::string CsvOptions::advice(const std::string& option, const std::vector<std::string>& values) const {
  const std::string choice = join(values, " or ");
  return source.empty() ? fmt::format("{} = {} in read_csv()", option == "delimiter" ? "delim" : option, choice)
                        : fmt::format("sources.{}.csv_{} = {}", source, option, choice);
}

std::string CsvOptions::type_advice(const std::string& column, const std::string& type) const {
  return printable(advice("types", {source.empty() ? fmt::format("{{{}: '{}'}}", quote_text(column), type)
                                                   : quote_text(quote_name(column) + " " + type)}));
}

std::vector<SettingSpec> csv_settings() {
  using enum SettingSpec::Kind;
  std::vector<SettingSpec> settings = {
      {"csv_style", Choice, "auto", "Whether headers follow Calcite's rules", {"auto", "calcite"}}};
  for (const auto& option : kOptions) {
    if (option.help != nullptr) settings.push_back({std::string("csv_") + option.name, Text, "", option.help});
  }
  return settings;
}

CsvOptions csv_options(const Configuration& settings, const std::string& source) {
  CsvOptions options{source, settings.text("time_zone") == "UTC", settings.flag(kTypedHeaders)};
  if (source.empty()) return options;
  const Configuration own = settings.source(source);
  options.for_calcite = equals_ignoring_case(own.text("csv_style"), "calcite");
  try {
    for (const auto& option : kOptions) {
      const std::string key = std::string("csv_") + option.name;
      if (option.help == nullptr || own.text(key).empty()) continue;
      // An empty setting is one that is not set, so a word stands for no character.
      const bool is_none = own.text(key) == "none" && (key == "csv_delimiter" || key == "csv_quote" ||
                                                       key == "csv_comment" || key == "csv_thousands");
      option.set(options, {is_none ? "" : own.text(key), fmt::format("sources.{}.{}", source, key)});
    }
    complete(options);
  } catch (const QueryError& error) {
    throw UsageError(error.what());
  }
  return options;
}

std::optional<std::string> foreign_csv_option(const Arguments& arguments) {
  for (const auto& [name, value] : arguments) {
    const std::string option = main_name(name);
    const Given given{value, name};
    const bool is_long = option == "delimiter" && given.text().size() > 1 && given.text() != "\\t";
    if (is_long || option == "auto_type_candidates" || (option == "strict_mode" && !given.flag())) return name;
  }
  return std::nullopt;
}

CsvOptions read_csv_options(const Configuration& settings, const Arguments& arguments) {
  CsvOptions options{.is_utc = settings.text("time_zone") == "UTC"};
  bool detects = true;
  for (const auto& [name, value] : arguments) {
    const std::string main = main_name(name);
    const auto option = std::ranges::find_if(kOptions, [&](const OptionSpec& spec) { return spec.name == main; });
    if (option == kOptions.end()) refuse_option(name);
    const Given given{value, fmt::format("the option {} of read_csv", name)};
    option->set(options, given);
    if (main == "auto_detect") detects = given.flag();
  }
  if (!detects) {
    options.delimiter = options.delimiter.value_or(',');
    options.quote = options.quote.value_or('"');
    options.escape = options.escape.value_or(*options.quote);
    options.comment = options.comment.value_or('\0');
    options.header = options.header.value_or(false);
    options.skip = options.skip.value_or(0);
    options.skip_footer = options.skip_footer.value_or(0);
  }
  complete(options);
  return options;
}

}  // namespace dalang::duck
