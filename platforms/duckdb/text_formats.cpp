#include "text_formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "costs.h"
#include "dalang/text.h"
#include "typed_csv.h"

namespace dalang::duck {
namespace {

/// Up to here, types come from all rows. That takes about as long as DuckDB's usual sample of a file of wide rows.
constexpr double kWholeSampleBytes = 4 << 20;
constexpr size_t kRowSampleBytes = size_t{64} << 10;
constexpr double kCompressionRatio = 4;
constexpr double kCsvValueBytes = 8;
constexpr double kJsonValueBytes = 22;

double text_bytes(const std::vector<DataFile>& files) {
  double bytes = 0;
  for (const auto& file : files) bytes += file.bytes * (file.compressed ? kCompressionRatio : 1);
  return bytes;
}

bool is_sampled_whole(const std::vector<DataFile>& files) { return text_bytes(files) <= kWholeSampleBytes; }

std::string sample_option(const std::vector<DataFile>& files) {
  return is_sampled_whole(files) ? ", sample_size = -1" : "";
}

/// The delimiter of a file that leaves no doubt: nothing in it could be a quote or a comment, and each line has the one
/// candidate equally often. Trying all dialects would take DuckDB many times as long as reading a small file.
std::optional<char> plain_delimiter(const DataFile& file, std::optional<char> given) {
  if (file.compressed || file.bytes > kWholeSampleBytes) return std::nullopt;
  const std::string text = read_bytes(file.path, 0, static_cast<size_t>(file.bytes));
  const auto has = [&](char c) { return text.find(c) != std::string::npos; };
  if (std::ranges::any_of(std::string_view("\"'#\\"), has)) return std::nullopt;
  if (!given && std::ranges::count_if(kUsualDelimiters, has) > 1) return std::nullopt;
  const auto found = std::ranges::find_if(kUsualDelimiters, has);
  const char delimiter = given.value_or(found != kUsualDelimiters.end() ? *found : ',');
  std::optional<ptrdiff_t> usual;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const ptrdiff_t count = std::ranges::count(std::string_view(text).substr(start, end - start), delimiter);
    if (count != usual.value_or(count)) return std::nullopt;
    usual = count;
  }
  return delimiter;
}

/// The outermost objects that end in `text`, whether they are lines or the items of an array.
double count_objects(std::string_view text) {
  double count = 0;
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (!in_string && c == '{') ++depth;
    if (!in_string && c == '}' && --depth == 0) ++count;
  }
  return count;
}

}  // namespace

std::string csv_reader(const std::vector<DataFile>& files, const std::string& argument, const CsvOptions& csv,
                       EmbeddedConnection& connection) {
  std::string options = sample_option(files);
  if (const auto mixed = mixed_delimiter_options(files[0], csv, connection)) {
    return "read_csv(" + argument + options + *mixed + ")";
  }
  // Several files may each have a dialect of their own, and an empty one has nothing to find.
  const bool has_one_dialect = files.size() == 1 && files[0].bytes > 0;
  const std::optional<char> plain = has_one_dialect ? plain_delimiter(files[0], csv.delimiter) : std::nullopt;
  if (const auto delimiter = plain ? plain : csv.delimiter) {
    options += ", delim = " + quote_text(std::string(1, *delimiter));
  }
  if (plain) options += ", quote = '', escape = '', comment = ''";
  if (csv.for_calcite) options += ", header = true";
  if (!has_one_dialect) return "read_csv(" + argument + options + ")";

  // What is found here is spelled out, so that no later binding reads the sample again.
  enum Found : uint8_t { Name, TypeName, Delimiter, Quote, Escape, Comment, Skip, Header, DateFormat, TimestampFormat };
  const auto columns = connection.rows(
      "SELECT unnest(Columns, recursive := true), Delimiter, Quote, Escape, Comment, SkipRows::VARCHAR, "
      "HasHeader::VARCHAR, DateFormat, TimestampFormat FROM sniff_csv(" +
      argument + options + ")");
  const auto found = [&](Found what) {
    const auto* text = std::get_if<std::string>(&columns.at(0)[what]);
    return text == nullptr || *text == "(empty)" ? "" : *text;
  };
  std::string quote = found(Quote);
  std::string escape = found(Escape);
  // That a sample has no quotes says nothing about the rest of the file.
  if (!is_sampled_whole(files) && quote.empty() && found(Delimiter) == ",") quote = "\"";
  if (escape.empty()) escape = quote;

  std::vector<std::string> types;
  for (const auto& column : columns) {
    types.push_back(quote_text(std::get<std::string>(column[Name])) + ": " +
                    quote_text(std::get<std::string>(column[TypeName])));
  }
  std::string call =
      fmt::format("read_csv({}, auto_detect = false, header = {}, delim = {}, quote = {}, escape = {}", argument,
                  found(Header), quote_text(found(Delimiter)), quote_text(quote), quote_text(escape));
  if (found(Skip) != "0") call += ", skip = " + found(Skip);
  for (const auto& [option, what] :
       {std::pair{"comment", Comment}, {"dateformat", DateFormat}, {"timestampformat", TimestampFormat}}) {
    if (!found(what).empty()) call += fmt::format(", {} = {}", option, quote_text(found(what)));
  }
  return call + ", columns = {" + join(types, ", ") + "})";
}

std::string json_reader(const std::vector<DataFile>& files, const std::string& argument) {
  return "read_json(" + argument + sample_option(files) + ")";
}

TableStatistics text_statistics(const std::vector<DataFile>& files, size_t field_count) {
  const DataFile& largest = *std::ranges::max_element(files, {}, &DataFile::bytes);
  const bool is_json = largest.format == Format::Json;
  TableStatistics statistics;
  for (const auto& file : files) statistics.bytes += file.bytes;
  statistics.scan_factor =
      (is_json ? kJsonScanFactor : kCsvScanFactor) * (largest.compressed ? kCompressedScanFactor : 1);

  std::error_code error;
  const bool readable = !largest.compressed && fs::is_regular_file(largest.path, error);
  const std::string sample = readable ? read_bytes(largest.path, 0, kRowSampleBytes) : "";
  // Most CSV files have a header.
  const double rows = is_json ? count_objects(sample) : static_cast<double>(std::ranges::count(sample, '\n') - 1);
  if (rows > 0) {
    statistics.rows = Cardinality::about(rows * text_bytes(files) / static_cast<double>(sample.size()), 1.5, 0.9);
  } else {
    const double row_bytes = static_cast<double>(field_count) * (is_json ? kJsonValueBytes : kCsvValueBytes);
    statistics.rows = Cardinality::about(std::max(text_bytes(files) / row_bytes, 1.0), 5, 0.7);
  }
  return statistics;
}

}  // namespace dalang::duck
