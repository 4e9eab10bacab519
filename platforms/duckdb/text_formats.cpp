#include "text_formats.h"

#include <algorithm>

#include "costs.h"

namespace dalang::duck {
namespace {

constexpr size_t kRowSampleBytes = size_t{64} << 10;
constexpr double kCsvValueBytes = 8;
constexpr double kJsonValueBytes = 22;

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

double text_bytes(const std::vector<DataFile>& files) {
  double bytes = 0;
  for (const auto& file : files) bytes += file.text_bytes();
  return bytes;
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
