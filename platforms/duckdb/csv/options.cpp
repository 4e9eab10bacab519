#include "options.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

void set_delimiter(CsvOptions& options, const ReaderOption& given) {
  options.delimiter = given.character();
  if (options.delimiter == '"') given.refuse("one ASCII character, and no quote");
}

void set_filename(CsvOptions& options, const ReaderOption& given) {
  const std::string word = to_lower(given.text());
  options.filename = word == "true" || word == "1" ? "filename" : word == "false" || word == "0" ? "" : given.text();
}

void check_compression(CsvOptions& /*options*/, const ReaderOption& given) {
  const std::vector<std::string> known = {"auto", "auto_detect", "infer", "none", "uncompressed", "gzip", "zstd"};
  if (std::ranges::count(known, to_lower(given.text())) == 0) given.refuse("auto, none, gzip or zstd");
}

void ignore(CsvOptions& /*options*/, const ReaderOption& /*given*/) {}

struct OptionSpec {
  const char* name;
  void (*set)(CsvOptions&, const ReaderOption&);
  const char* help = nullptr;  ///< If it is a setting of sources too.
};

using O = CsvOptions&;
using G = const ReaderOption&;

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
    {"columns", [](O o, G g) { o.columns = g.columns(); }, "All columns, each as NAME TYPE"},
    {"types", [](O o, G g) { o.types = g.types(); }, "Some columns, each as NAME TYPE"},
    {"names", [](O o, G g) { o.names = g.names(); }, "The names of the first columns"},
    {"normalize_names", [](O o, G g) { o.normalize_names = g.flag(); }, "Whether names are made plain"},
    {"all_varchar", [](O o, G g) { o.all_varchar = g.flag(); }, "Whether columns without a declared type are text"},
    {"sample_size", [](O o, G g) { o.samples_all = g.count(-1) < 0; }, "With -1, types come from all rows at once"},
    {"trim", [](O o, G g) { o.trim = g.flag(); }, "Whether spaces around unquoted text are dropped"},
    {"nullstr", [](O o, G g) { o.nullstr = o.source.empty() ? g.texts() : g.names(); }, "The values that are NULL"},
    {"force_not_null", [](O o, G g) { o.force_not_null = g.names(); }},
    {"allow_quoted_nulls", [](O o, G g) { o.allow_quoted_nulls = g.flag(); }, "Whether a quoted value can be NULL"},
    {"decimal_separator", [](O o, G g) { o.decimal_separator = g.decimal_separator(); }, "A point or a comma"},
    {"thousands", [](O o, G g) { o.thousands = g.text(); }, "The mark between thousands"},
    {"dateformat", [](O o, G g) { o.dateformat = g.date_format(); }, "The format of dates, as %d/%m/%Y"},
    {"timestampformat", [](O o, G g) { o.timestampformat = g.date_format(); }, "The format of timestamps"},
    {"union_by_name", [](O o, G g) { o.union_by_name = g.flag(); }, "Whether a table's files may differ in columns"},
    {"filename", set_filename, "Whether a column has each row's file"},
    {"hive_partitioning", [](O o, G g) { o.hive_partitioning = g.flag(); }},
    {"hive_types", [](O o, G g) { o.hive_types = g.types(); }},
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
  settle_number_marks(options.decimal_separator, options.thousands);
  if (options.delimiter.value_or('\0') != '\0' &&
      (options.delimiter == options.quote || options.delimiter == options.comment)) {
    throw QueryError("the delimiter must differ from quote and comment");
  }
  if (!options.columns.empty() && (!options.types.empty() || !options.names.empty())) {
    throw QueryError("columns already gives all names and types, so names and types cannot be set too");
  }
}

}  // namespace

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
    const ReaderOption given{value, name};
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
    const ReaderOption given{value, fmt::format("the option {} of read_csv", name)};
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
