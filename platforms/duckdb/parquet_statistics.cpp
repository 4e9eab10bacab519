#include "parquet_statistics.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "dalang/error.h"
#include "parquet_footer.h"

namespace dalang::duck {
namespace {

constexpr size_t kMostFooters = 8;
/// Writers give a dictionary up at about 1 MiB, so one near that size lacks values.
constexpr int64_t kWholeDictionaryBytes = 900 << 10;
/// When values repeat this often in a row group, it has met nearly all that there are in its range.
constexpr double kSaturatingRepeats = 4;
/// Past this, row groups share few values.
constexpr double kSorted = 0.9;
/// With fewer values in a sorted row group, those that it shares with its neighbours count too much.
constexpr double kFewestOwnValues = 16;
constexpr size_t kFewestHistogramChunks = 4;
constexpr size_t kHistogramParts = 100;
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
  if (!chunk.min || !chunk.max) return {};
  const auto min = stored_number(*chunk.min, chunk.type, type);
  const auto max = stored_number(*chunk.max, chunk.type, type);
  if (!min || !max || *min > *max) return {};
  const double unit = column.micros_per_unit / std::pow(10, type.scale());
  return Range{*min * unit, *max * unit};
}

/// The share of the pairs of chunks in which one lies wholly before the other.
template <class Bound>
double share_apart(const std::vector<std::pair<Bound, Bound>>& bounds) {
  std::vector<Bound> starts;
  for (const auto& [min, max] : bounds) starts.push_back(min);
  std::ranges::sort(starts);
  double apart = 0;
  for (const auto& [min, max] : bounds) {
    // Sorted chunks may share the value at their border. Those that have no other value are not apart.
    const auto after = min < max ? std::ranges::lower_bound(starts, max) : std::ranges::upper_bound(starts, max);
    apart += static_cast<double>(starts.end() - after);
  }
  const auto count = static_cast<double>(bounds.size());
  return count > 1 ? std::min(apart / (count * (count - 1) / 2), 1.0) : 0;
}

struct Span {
  Range range;
  double values;
};

/// For chunks that hardly overlap, each taken as evenly filled.
std::vector<Value> histogram_of(std::vector<Span> spans, const Type& type) {
  constexpr double kMostUnscaled = 1e37;
  std::ranges::sort(spans, {}, [](const Span& span) { return span.range.min; });
  double total = 0;
  for (const Span& span : spans) total += span.values;
  std::vector<Value> bounds;
  auto span = spans.begin();
  double passed = 0;
  double position = span->range.min;
  for (size_t part = 0; part <= kHistogramParts; ++part) {
    const double wanted = total * static_cast<double>(part) / kHistogramParts;
    for (; passed + span->values < wanted && std::next(span) != spans.end(); ++span) passed += span->values;
    position = std::max(position, std::lerp(span->range.min, span->range.max, (wanted - passed) / span->values));
    const double unscaled = std::clamp(position * std::pow(10, type.scale()), -kMostUnscaled, kMostUnscaled);
    bounds.push_back(type.is_floating() ? Value(position) : Value(static_cast<Int128>(std::round(unscaled))));
  }
  return bounds;
}

using TextBounds = std::vector<std::pair<std::string_view, std::string_view>>;

/// For chunks that hardly overlap, taken to be of one size.
std::vector<Value> histogram_of(TextBounds chunks) {
  std::ranges::sort(chunks);
  const size_t parts = std::min(kHistogramParts, chunks.size());
  std::vector<Value> bounds;
  for (size_t part = 0; part < parts; ++part)
    bounds.emplace_back(std::string(chunks[part * chunks.size() / parts].first));
  bounds.emplace_back(std::string(chunks.back().second));
  return bounds;
}

/// How many values there are, up to `most`, if `drawn` rows picked at random have `seen` of them.
double values_behind(double seen, double drawn, double most) {
  constexpr int kHalvings = 30;
  double least = std::min(seen, most);
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = std::sqrt(least * most);
    (-middle * std::expm1(-drawn / middle) < seen ? least : most) = middle;
  }
  return most;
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
    }
    result.clustering = clustering();
    if (compared && whole && result.clustering >= kSorted) {
      if (spans_.size() >= kFewestHistogramChunks) result.histogram = histogram_of(spans_, type_);
      if (texts_.size() >= kFewestHistogramChunks && type_ == TypeId::Text) result.histogram = histogram_of(texts_);
    }
    const bool is_bytes = first_->type == PhysicalType::Bytes;
    if (is_bytes) result.average_bytes = std::max(bytes_ / values_ - kLengthBytes, 1.0);
    if (first_->dictionary_offset <= 0 || !(compared || is_bytes)) return result;

    const Dictionary dictionary = read_dictionary(*first_file_, *first_);
    if (dictionary.values <= 0) return result;
    const auto entries = static_cast<double>(dictionary.values);
    if (is_bytes) result.average_bytes = std::max(static_cast<double>(dictionary.bytes) / entries - kLengthBytes, 1.0);
    if (dictionary.bytes > kWholeDictionaryBytes) return result;
    result.distinct = whole && chunks_ == 1 ? entries : distinct(entries, table_rows, result.clustering);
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
    if (chunk.type == PhysicalType::Bytes && chunk.min && chunk.max) texts_.emplace_back(*chunk.min, *chunk.max);
    if (!range) return;
    const double present = static_cast<double>(chunk.values) - static_cast<double>(chunk.nulls.value_or(0));
    spans_.push_back({*range, std::max(present, 1.0)});
    range_ = range_ ? Range{std::min(range_->min, range->min), std::max(range_->max, range->max)} : *range;
  }

  /// The values of the table, from the `entries` in its first chunk's dictionary.
  std::optional<double> distinct(double entries, double table_rows, double clustering) const {
    const auto rows = static_cast<double>(first_->values);
    const double present = std::max(rows - static_cast<double>(first_->nulls.value_or(0)), entries);
    double most = std::max(table_rows * std::min(entries / rows, 1.0), 1.0);
    if (range_ && (type_.is_integer() || type_ == TypeId::Date)) most = std::min(most, range_->max - range_->min + 1);
    if (clustering >= kSorted && entries >= kFewestOwnValues) return most;
    if (entries * kSaturatingRepeats > present) return values_behind(entries, present, most);
    if (const auto factor = spread()) return std::min(entries * *factor, table_rows);
    // Chunks with only a value or two show them all as their bounds.
    if (entries > 2 || texts_.empty()) return std::nullopt;
    std::set<std::string_view> bounds;
    for (const auto& [min, max] : texts_) bounds.insert({min, max});
    return static_cast<double>(bounds.size());
  }

  double clustering() const {
    std::vector<std::pair<double, double>> numbers;
    for (const Span& span : spans_) numbers.emplace_back(span.range.min, span.range.max);
    return numbers.empty() ? share_apart(texts_) : share_apart(numbers);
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
  std::vector<Span> spans_;
  TextBounds texts_;
  double chunks_ = 0;
  double like_first_ = 0;  ///< The chunks with the same bounds as the first.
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
    double groups = 0;
    for (const auto& [file, footer] : sample) {
      rows += static_cast<double>(footer.rows);
      bytes += file->bytes;
      groups += static_cast<double>(footer.group_starts.size());
    }
    const bool whole = sample.size() == files.size();
    statistics.rows = whole ? Cardinality::exact(rows) : Cardinality::about(rows * statistics.bytes / bytes, 1.3, 0.9);
    statistics.blocks = groups * static_cast<double>(files.size()) / static_cast<double>(sample.size());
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
