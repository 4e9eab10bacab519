#include "sampled_statistics.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "dalang/platform/columns.h"

namespace dalang::ipc {
namespace {

bool has_position(const Type& type) {
  return type.is_number() || type == TypeId::Date || type == TypeId::Time || type == TypeId::Timestamp ||
         type == TypeId::TimestampTz;
}

double position_of(const Value& value, const Type& type) {
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? *real : decimal_to_double(std::get<Int128>(value), type.scale());
}

std::string_view bytes_at(const ArrowArray& array, const Type& type, int64_t row) {
  const auto width = static_cast<size_t>(type.carrier().fixed_bytes());
  if (width == 0) return ColumnView(array).bytes(row);
  return {static_cast<const char*>(array.buffers[1]) + (array.offset + row) * width, width};
}

/// How often each value was met. Equal neighbours are one meeting, since a sorted column repeats a value only there.
class Meetings {
 public:
  void add(std::string_view value, bool follows_equal) {
    ++values_;
    if (follows_equal) return;
    ++meetings_;
    ++counts_[value];
  }

  /// Haas and Stokes's estimator: the more values were met just once, the more are still unseen.
  double distinct(double sampled_share) const {
    const auto once = std::ranges::count_if(counts_, [](const auto& entry) { return entry.second == 1; });
    return static_cast<double>(counts_.size()) / (1 - (1 - sampled_share) * static_cast<double>(once) / meetings_);
  }
  double values() const { return values_; }

 private:
  std::unordered_map<std::string_view, int> counts_;
  double meetings_ = 0;
  double values_ = 0;
};

}  // namespace

ColumnStatistics sampled_statistics(const std::vector<Batch>& runs, const Type& type, int64_t rows) {
  ColumnStatistics statistics;
  const bool is_counted = !type.is_nested() && type != TypeId::Boolean;
  Meetings meetings;
  double sampled = 0;
  double nulls = 0;
  double bytes = 0;
  for (const Batch& run : runs) {
    sampled += static_cast<double>(run.rows());
    bytes += static_cast<double>(run.bytes());
    const ColumnView column(run.column(0));
    std::optional<std::string_view> previous;
    for (int64_t row = 0; row < run.rows(); ++row) {
      nulls += column.is_null(row) ? 1 : 0;
      if (column.is_null(row) || !is_counted) continue;
      const std::string_view value = bytes_at(run.column(0), type, row);
      meetings.add(value, value == previous);
      previous = value;
      const double position = has_position(type) ? position_of(column.value(row, type), type) : NAN;
      if (!std::isfinite(position)) continue;
      statistics.min = std::min(position, statistics.min.value_or(position));
      statistics.max = std::max(position, statistics.max.value_or(position));
    }
  }
  if (sampled == 0) return statistics;
  statistics.null_fraction = nulls / sampled;
  statistics.average_bytes = std::max(0.0, bytes / sampled - sizeof(int32_t));
  if (meetings.values() > 0) statistics.distinct = meetings.distinct(sampled / static_cast<double>(rows));
  return statistics;
}

}  // namespace dalang::ipc
