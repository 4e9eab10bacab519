#include "parquet_statistics.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "dalang/error.h"
#include "parquet_footer.h"

namespace dalang::duck {
namespace {

constexpr size_t kMostFooters = 8;
/// Writers give a dictionary up at about 1 MiB, so one near that size lacks values.
constexpr int64_t kWholeDictionaryBytes = 900 << 10;
/// When values repeat this often in a row group, it has met nearly all that there are in its range.
constexpr int64_t kSaturatingRepeats = 4;
constexpr double kLengthBytes = 4;
constexpr double kGuessedValueBytes = 4;

struct Sampled {
  const DataFile* file;
  ParquetFooter footer;
};

template <class T>
std::optional<double> load(const std::string& bytes) {
  T value;
  if (bytes.size() != sizeof value) return {};
  std::memcpy(&value, bytes.data(), sizeof value);
  return std::isfinite(static_cast<double>(value)) ? std::optional<double>(value) : std::nullopt;
}

std::optional<double> stored_number(const std::string& bytes, PhysicalType stored, const Type& type) {
  const bool is_unsigned = type.is_integer() && range_of(type).min == 0;
  if (stored == PhysicalType::Int32) return is_unsigned ? load<uint32_t>(bytes) : load<int32_t>(bytes);
  if (stored == PhysicalType::Int64) return is_unsigned ? load<uint64_t>(bytes) : load<int64_t>(bytes);
  if (stored == PhysicalType::Float) return load<float>(bytes);
  if (stored == PhysicalType::Double) return load<double>(bytes);
  if (type.id() != TypeId::Decimal || bytes.empty() || bytes.size() > sizeof(Int128)) return {};
  Int128 number = bytes[0] & 0x80 ? -1 : 0;  // Big-endian two's complement.
  for (char byte : bytes) number = number * 256 + static_cast<uint8_t>(byte);
  return static_cast<double>(number);
}

struct Range {
  double min;
  double max;
};

std::optional<Range> range_of_chunk(const ColumnChunk& chunk, const ParquetColumn& column, const Type& type) {
  const auto min = chunk.min ? stored_number(*chunk.min, chunk.type, type) : std::nullopt;
  const auto max = chunk.max ? stored_number(*chunk.max, chunk.type, type) : std::nullopt;
  if (!min || !max || *min > *max) return {};
  const double unit = column.micros_per_unit / std::pow(10, type.scale());
  return Range{*min * unit, *max * unit};
}

/// Adds up the chunks of one column.
class ColumnSummary {
 public:
  ColumnSummary(const std::vector<Sampled>& sample, const Field& field) : type_(field.type) {
    for (const auto& [file, footer] : sample) {
      const auto column = footer.columns.find(field.name);
      if (column == footer.columns.end()) continue;
      for (const auto& chunk : column->second.chunks) {
        if (chunk.values > 0) add(*file, chunk, range_of_chunk(chunk, column->second, type_));
      }
    }
  }

  /// `whole` says that the sample is all of the table. Only a compared column is worth a look at its dictionary.
  ColumnStatistics statistics(double table_rows, bool whole, bool compared) const {
    ColumnStatistics result;
    if (first_ == nullptr) return result;
    if (nulls_known_) result.null_fraction = std::clamp(nulls_ / values_, 0.0, 1.0);
    if (range_) {
      result.min = range_->min;
      result.max = range_->max;
      if (chunks_ > 1) result.clustering = ascents_ / (chunks_ - 1);
    }
    const bool is_bytes = first_->type == PhysicalType::Bytes;
    if (is_bytes) result.average_bytes = std::max(bytes_ / values_ - kLengthBytes, 1.0);
    if (first_->dictionary_offset <= 0 || !(compared || is_bytes)) return result;

    const Dictionary dictionary = read_dictionary(*first_file_, *first_);
    if (dictionary.values <= 0) return result;
    const auto entries = static_cast<double>(dictionary.values);
    if (is_bytes) result.average_bytes = std::max(static_cast<double>(dictionary.bytes) / entries - kLengthBytes, 1.0);
    if (dictionary.bytes > kWholeDictionaryBytes) return result;
    if (whole && chunks_ == 1) {
      result.distinct = entries;
    } else if (dictionary.values <= first_->values / kSaturatingRepeats) {
      if (const auto factor = spread()) result.distinct = std::min(entries * *factor, table_rows);
    }
    return result;
  }

 private:
  void add(const DataFile& file, const ColumnChunk& chunk, const std::optional<Range>& range) {
    if (first_ == nullptr) {
      first_ = &chunk;
      first_file_ = &file;
      first_range_ = range;
    }
    ++chunks_;
    values_ += static_cast<double>(chunk.values);
    bytes_ += static_cast<double>(chunk.uncompressed_bytes);
    nulls_ += static_cast<double>(chunk.nulls.value_or(0));
    nulls_known_ = nulls_known_ && chunk.nulls;
    if (chunk.min && chunk.min == first_->min && chunk.max == first_->max) ++like_first_;
    if (!range) return;
    if (range_ && range->min >= range_->max && range->max > range_->max) ++ascents_;
    range_ = range_ ? Range{std::min(range_->min, range->min), std::max(range_->max, range->max)} : *range;
  }

  /// How many times more values the table has than its first chunk, going by their ranges.
  std::optional<double> spread() const {
    if (2 * like_first_ > chunks_ && chunks_ > 1) return 1;
    if (!first_range_ || first_range_->max == first_range_->min) return {};
    return (range_->max - range_->min) / (first_range_->max - first_range_->min);
  }

  Type type_;
  const ColumnChunk* first_ = nullptr;
  const DataFile* first_file_ = nullptr;
  std::optional<Range> first_range_;
  std::optional<Range> range_;
  double chunks_ = 0;
  double like_first_ = 0;  ///< The chunks with the same bounds as the first.
  double ascents_ = 0;     ///< The chunks that lie above all before them.
  double values_ = 0;
  double bytes_ = 0;
  double nulls_ = 0;
  bool nulls_known_ = true;
};

/// Evenly spaced, with the first and the last, which hold the bounds of sorted data.
std::vector<Sampled> sample_footers(const std::vector<DataFile>& files) {
  const size_t count = std::min(files.size(), kMostFooters);
  std::vector<Sampled> sample;
  for (size_t i = 0; i < count; ++i) {
    const DataFile& file = files[i == 0 ? 0 : i * (files.size() - 1) / (count - 1)];
    sample.push_back({&file, read_footer(file)});
  }
  return sample;
}

}  // namespace

TableStatistics parquet_statistics(const std::vector<DataFile>& files, const TableUse& use) {
  const auto& fields = use.table->fields;
  TableStatistics statistics;
  for (const auto& file : files) statistics.bytes += file.bytes;
  statistics.rows =
      Cardinality::about(statistics.bytes / kGuessedValueBytes / static_cast<double>(fields.size()), 10, 0.5);
  try {
    const std::vector<Sampled> sample = sample_footers(files);
    double rows = 0;
    double bytes = 0;
    for (const auto& [file, footer] : sample) {
      rows += static_cast<double>(footer.rows);
      bytes += file->bytes;
    }
    const bool whole = sample.size() == files.size();
    statistics.rows = whole ? Cardinality::exact(rows) : Cardinality::about(rows * statistics.bytes / bytes, 1.3, 0.9);
    statistics.columns.resize(fields.size());
    for (size_t field : use.fields) {
      const bool compared = std::ranges::find(use.compared, field) != use.compared.end();
      statistics.columns[field] =
          ColumnSummary(sample, fields[field]).statistics(statistics.rows.expected, whole, compared);
    }
  } catch (const DataError&) {
    // Whether the file is corrupt is for the scan to say. What is known so far will do for a plan.
    return statistics;
  }
  return statistics;
}

}  // namespace dalang::duck
