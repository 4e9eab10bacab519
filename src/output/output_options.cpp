#include "output/output_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "dalang/error.h"
#include "dalang/text.h"
#include "xlsx/workbook_writer.h"

namespace dalang {
namespace {

struct OptionSpec {
  std::vector<std::string> names;  ///< The first is its own, and the others are DuckDB's further spellings.
  std::vector<Format> formats;     ///< Empty for all.
};

const std::vector<OptionSpec>& option_specs() {
  using enum Format;
  static const std::vector<OptionSpec> specs = {
      {{"partition_by"}, {Csv, Json, JsonLines, Parquet, Xlsx}},
      {{"overwrite"}, {}},
      {{"overwrite_partitions", "overwrite_or_ignore"}, {}},
      {{"append"}, {}},
      {{"compression", "codec"}, {Csv, Json, JsonLines, Text, Parquet}},
      {{"header"}, {Csv, Xlsx}},
      {{"delimiter", "delim", "sep", "separator"}, {Csv}},
      {{"decimal_separator"}, {Csv}},
      {{"bom"}, {Csv}},
      {{"escape_formulas"}, {Csv}},
      {{"new_line"}, {Csv}},
      {{"nullstr", "null"}, {Csv}},
      {{"force_quote"}, {Csv}},
      {{"dateformat", "date_format"}, {Csv}},
      {{"timestampformat", "timestamp_format"}, {Csv}},
      {{"array"}, {Json, JsonLines}},
      {{"compression_level"}, {Parquet}},
      {{"row_group_size"}, {Parquet}},
      {{"sheet"}, {Xlsx}},
  };
  return specs;
}

bool suits(const OptionSpec& spec, Format format) {
  return spec.formats.empty() || std::ranges::count(spec.formats, format) > 0;
}

const OptionSpec& spec_of(const std::string& name, Format format) {
  std::vector<std::string> spellings;
  std::vector<std::string> offered;
  for (const OptionSpec& spec : option_specs()) {
    if (std::ranges::count(spec.names, to_lower(name)) > 0) {
      if (suits(spec, format)) return spec;
      std::vector<std::string> formats;
      for (const Format other : spec.formats) formats.emplace_back(format_name(other));
      throw UsageError(fmt::format("the output option {} is for {}, and the format is {}.", to_lower(name),
                                   join(formats, ", "), format_name(format)));
    }
    spellings.insert(spellings.end(), spec.names.begin(), spec.names.end());
    if (suits(spec, format)) offered.push_back(spec.names[0]);
  }
  throw UsageError(fmt::format("there is no output option \"{}\".{} Those of {} are {}.", printable(name),
                               did_you_mean(to_lower(name), spellings), format_name(format), join(offered, ", ")));
}

[[noreturn]] void refuse(std::string_view name, std::string_view wanted) {
  throw UsageError(fmt::format("the output option {} must be {}.", name, wanted));
}

/// The options by their own names. Any value may come as text, since the command line has nothing else.
class GivenOptions {
 public:
  explicit GivenOptions(const Output& output) {
    for (const auto& [name, value] : output.options) {
      const std::string& own = spec_of(name, output.format).names[0];
      if (!values_.emplace(own, value).second) refuse(own, "given once, under one of its names");
    }
  }

  template <class T>
  const T* held(std::string_view name) const {
    return has(name) ? std::get_if<T>(&values_.find(name)->second.value()) : nullptr;
  }
  bool has(std::string_view name) const { return values_.contains(name); }

  bool flag(std::string_view name, bool otherwise = false) const {
    if (const auto* value = held<bool>(name)) return *value;
    if (!has(name)) return otherwise;
    const std::string word = to_lower(scalar(name).value_or(""));
    if (word == "true" || word == "on" || word == "1") return true;
    if (word == "false" || word == "off" || word == "0") return false;
    refuse(name, "true or false");
  }

  std::string text(std::string_view name, const std::string& otherwise = "") const {
    if (!has(name)) return otherwise;
    const auto value = scalar(name);
    if (!value) refuse(name, "text");
    return *value;
  }

  std::optional<int64_t> integer(std::string_view name, int64_t least, int64_t most) const {
    if (!has(name)) return std::nullopt;
    const std::string digits = scalar(name).value_or("");
    int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || number < least || number > most) {
      refuse(name, fmt::format("an integer from {} to {}", least, most));
    }
    return number;
  }

  std::string choice(std::string_view name, const std::vector<std::string>& choices) const {
    std::string word = to_lower(text(name, choices[0]));
    if (std::ranges::count(choices, word) == 0) refuse(name, "one of " + join(choices, ", "));
    return word;
  }

  std::vector<std::string> columns(std::string_view name) const {
    std::vector<std::string> names;
    if (const auto* text = held<std::string>(name)) names = split(*text, ',');
    if (const auto* list = held<Argument::List>(name)) {
      for (const Argument& item : *list) {
        const auto* column = std::get_if<std::string>(&item.value());
        if (column == nullptr) refuse(name, "a list of columns");
        names.push_back(*column);
      }
    }
    if (has(name) && names.empty()) refuse(name, "a list of columns");
    return names;
  }

 private:
  std::optional<std::string> scalar(std::string_view name) const {
    if (const auto* text = held<std::string>(name)) return *text;
    if (const auto* number = held<int64_t>(name)) return std::to_string(*number);
    return std::nullopt;
  }

  Arguments values_;
};

/// Tabs and line ends are hard to type, in a shell and in SQL.
std::string with_controls(const std::string& text) {
  return replace_all(replace_all(replace_all(text, "\\t", "\t"), "\\r", "\r"), "\\n", "\n");
}

CsvOutput csv_output(const GivenOptions& given, const std::filesystem::path& path) {
  CsvOutput csv;
  csv.delimiter = with_controls(given.text("delimiter", format_extension(path) == ".tsv" ? "\t" : ","));
  const std::string_view reserved("\"\r\n\0", 4);
  if (!is_utf8(csv.delimiter) || utf8_length(csv.delimiter) != 1 || csv.delimiter.find_first_of(reserved) == 0) {
    refuse("delimiter", "one character, and no quote or line end");
  }
  const std::string separator = given.text("decimal_separator", ".");
  if (separator != "." && separator != ",") refuse("decimal_separator", "'.' or ','");
  csv.decimal_separator = separator[0];
  csv.new_line = with_controls(given.text("new_line", "\n"));
  if (csv.new_line != "\n" && csv.new_line != "\r\n") refuse("new_line", R"('\n' or '\r\n')");
  csv.null_text = given.text("nullstr");
  if (csv.null_text.find_first_of(reserved) != std::string::npos ||
      csv.null_text.find(csv.delimiter) != std::string::npos) {
    refuse("nullstr", "free of the delimiter, quotes and line ends");
  }
  csv.bom = given.flag("bom");
  csv.escape_formulas = given.flag("escape_formulas");
  csv.quoted_columns = given.columns("force_quote");
  csv.quote_all = std::erase(csv.quoted_columns, "*") > 0;
  csv.date_format = given.text("dateformat");
  csv.timestamp_format = given.text("timestampformat");
  return csv;
}

ParquetOutput parquet_output(const GivenOptions& given) {
  constexpr int64_t kMostZstdLevel = 22;
  ParquetOutput parquet;
  parquet.codec =
      given.choice("compression", {"snappy", "zstd", "gzip", "brotli", "lz4", "lz4_raw", "uncompressed", "none"});
  if (parquet.codec == "none") parquet.codec = "uncompressed";
  parquet.level = given.integer("compression_level", 1, kMostZstdLevel);
  if (parquet.level && parquet.codec != "zstd") refuse("compression_level", "given with the compression zstd");
  parquet.row_group_size = given.integer("row_group_size", 1, INT32_MAX);
  return parquet;
}

Compression text_compression(const GivenOptions& given, const std::filesystem::path& path) {
  const std::string word = given.choice("compression", {"auto", "gzip", "zstd", "uncompressed", "none"});
  if (word == "auto") return compression_of(path);
  if (word == "gzip") return Compression::Gzip;
  return word == "zstd" ? Compression::Zstd : Compression::None;
}

FolderMode folder_mode(const GivenOptions& given) {
  FolderMode chosen = FolderMode::Create;
  for (const auto& [name, mode] : {std::pair{"overwrite", FolderMode::Overwrite},
                                   {"overwrite_partitions", FolderMode::OverwritePartitions},
                                   {"append", FolderMode::Append}}) {
    if (!given.flag(name)) continue;
    if (chosen != FolderMode::Create) {
      throw UsageError("give only one of the output options overwrite, overwrite_partitions and append.");
    }
    // Whoever asks to keep rows must not get a file that is replaced.
    if (mode != FolderMode::Overwrite && !given.has("partition_by")) refuse(name, "given with partition_by");
    chosen = mode;
  }
  if (!given.flag("overwrite", true) && !given.has("partition_by")) {
    refuse("overwrite", "true for a single file, which is always replaced");
  }
  return chosen;
}

}  // namespace

OutputOptions parse_output_options(const Output& output) {
  const GivenOptions given(output);
  OutputOptions options{.format = output.format};
  if (given.has("array")) options.format = given.flag("array") ? Format::Json : Format::JsonLines;
  if (is_text_format(output.format)) options.compression = text_compression(given, output.path);
  if (output.format == Format::Csv) options.csv = csv_output(given, output.path);
  if (output.format == Format::Parquet) options.parquet = parquet_output(given);
  options.header = given.flag("header", true);
  options.sheet = given.text("sheet", options.sheet);
  if (!xlsx::is_sheet_name(options.sheet)) {
    refuse("sheet", R"(1 to 31 characters, with none of \ / ? * [ ] : and no ' at either end)");
  }
  options.partition_by = given.columns("partition_by");
  options.folder_mode = folder_mode(given);
  if (!options.partition_by.empty() && output.path.empty()) refuse("partition_by", "given with the path of a folder");
  return options;
}

std::vector<size_t> named_columns(std::string_view option, const std::vector<std::string>& names,
                                  const std::vector<Field>& fields) {
  std::vector<size_t> columns;
  for (const std::string& name : names) {
    std::vector<std::string> all;
    std::vector<size_t> matches;
    for (const Field& field : fields) {
      if (equals_ignoring_case(field.name, name)) matches.push_back(all.size());
      all.push_back(field.name);
    }
    if (std::ranges::count(all, name) > 0) std::erase_if(matches, [&](size_t i) { return all[i] != name; });
    const std::string start = fmt::format("{} names the column {}", option, printable(quote_name(name)));
    if (matches.empty()) throw QueryError(start + ", which the result lacks." + did_you_mean(name, all));
    if (matches.size() > 1) throw QueryError(start + ", which the result has more than once.");
    if (std::ranges::count(columns, matches[0]) > 0) throw QueryError(start + " twice.");
    columns.push_back(matches[0]);
  }
  return columns;
}

}  // namespace dalang
