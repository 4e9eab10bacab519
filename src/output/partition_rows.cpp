#include "output/partition_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/columns.h"
#include "dalang/text.h"

namespace dalang {
namespace {

/// Reads sorted rows whose last columns are the keys' texts, and ends at the end of each partition.
class PartitionReader : public BatchReader {
 public:
  PartitionReader(BatchReader& sorted, std::vector<Type> types, size_t key_count)
      : sorted_(sorted), types_(std::move(types)), values_(key_count) {
    for (size_t i = 0; i + key_count < types_.size(); ++i) {
      kept_.push_back(i);
      kept_types_.push_back(types_[i]);
    }
  }

  /// Moves to the next partition, if there is one.
  bool start() {
    if (!has_row()) return false;
    for (size_t key = 0; key < values_.size(); ++key) values_[key] = value(key, row_);
    return true;
  }
  const PartitionValues& values() const { return values_; }

  std::optional<Batch> next() override {
    const std::scoped_lock lock(mutex_);
    if (!has_row()) return std::nullopt;
    const int64_t first = row_;
    if (belongs(batch_->rows() - 1)) row_ = batch_->rows();
    while (row_ < batch_->rows() && belongs(row_)) ++row_;
    if (row_ == first) return std::nullopt;
    return Batch(batch_->view(first, row_ - first), types_).select(kept_, kept_types_);
  }

 private:
  bool has_row() {
    while (!batch_ || row_ == batch_->rows()) {
      batch_ = sorted_.next();
      row_ = 0;
      if (!batch_) return false;
    }
    return true;
  }

  std::optional<std::string_view> value(size_t key, int64_t row) const {
    const ColumnView column(batch_->column(kept_.size() + key));
    return column.is_null(row) ? std::nullopt : std::optional(column.bytes(row));
  }

  bool belongs(int64_t row) const {
    for (size_t key = 0; key < values_.size(); ++key) {
      if (value(key, row) != values_[key]) return false;
    }
    return true;
  }

  BatchReader& sorted_;
  std::vector<Type> types_;
  std::vector<size_t> kept_;
  std::vector<Type> kept_types_;
  PartitionValues values_;
  std::mutex mutex_;
  std::optional<Batch> batch_;
  int64_t row_ = 0;
};

}  // namespace

void for_each_partition(const ResultStream& result, const std::vector<size_t>& keys, const OutputTools& tools,
                        const Storage& storage, const std::stop_token& stop,
                        const std::function<void(const PartitionValues&, const ResultStream&)>& write) {
  std::vector<Field> kept;
  std::vector<Field> carried;
  std::vector<std::string> columns;
  for (size_t i = 0; i < result.fields.size(); ++i) {
    if (std::ranges::count(keys, i) > 0) continue;
    kept.push_back(result.fields[i]);
    carried.push_back({carried_column(i), result.fields[i].type.carrier()});
    columns.push_back(carried_column(i));
  }
  std::vector<std::string> order;
  for (const size_t key : keys) {
    carried.push_back({carried_column(key), TypeId::Text});
    columns.push_back(fmt::format("CAST({} AS VARCHAR)", restored_column(result, key)));
    order.push_back(std::to_string(columns.size()));
  }
  // DuckDB's sort is not stable.
  if (result.ordered) order.emplace_back("row_number() OVER ()");

  // The writers pull their rows and DuckDB pushes them, so they wait in between.
  HeldRows sorted(carried, storage);
  HeldRowsSink sink(sorted);
  const auto input = register_result(result, result.ordered, tools.database);
  tools.connect()->stream(
      fmt::format("SELECT {} FROM {} ORDER BY {}", join(columns, ", "), input->sql(), join(order, ", ")), sink);

  const auto rows = sorted.reader(stop);
  PartitionReader partition(*rows, types_of(carried), keys.size());
  while (partition.start()) write(partition.values(), {kept, partition, true});
}

}  // namespace dalang
