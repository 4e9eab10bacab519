#include "embedded/batch_exporter.h"

#include <algorithm>

#include "dalang/error.h"
#include "embedded/errors.h"

namespace dalang::embedded {
namespace {

/// Arrow counts the time of an interval in 64 bits of nanoseconds, and DuckDB lets that count wrap around.
constexpr int64_t kMostMicros = INT64_MAX / 1000;

bool has_interval(const Type& type) {
  return type == TypeId::Interval || std::ranges::any_of(type.children(), has_interval);
}

void check_intervals(duckdb_vector vector, const Type& type, idx_t first, idx_t count);

void check_members(duckdb_vector structs, const Type& type, idx_t first, idx_t count) {
  for (size_t i = 0; i < type.children().size(); ++i) {
    check_intervals(duckdb_struct_vector_get_child(structs, i), type.children()[i], first, count);
  }
}

void check_value(duckdb_vector vector, const Type& type, idx_t row) {
  if (type.id() == TypeId::Struct) return check_members(vector, type, row, 1);
  if (type.id() == TypeId::Array) {
    const idx_t size = type.array_size();
    return check_intervals(duckdb_array_vector_get_child(vector), type.children()[0], row * size, size);
  }
  if (type == TypeId::Interval) {
    const int64_t micros = static_cast<const duckdb_interval*>(duckdb_vector_get_data(vector))[row].micros;
    if (micros >= -kMostMicros && micros <= kMostMicros) return;
    throw DataError(
        "overflow: an interval has over 2,562,047 hours, which Arrow cannot hold. Count it in days, or cast it to "
        "VARCHAR.");
  }
  const auto [offset, length] = static_cast<const duckdb_list_entry*>(duckdb_vector_get_data(vector))[row];
  duckdb_vector elements = duckdb_list_vector_get_child(vector);
  if (type.id() == TypeId::Map) return check_members(elements, type, offset, length);
  check_intervals(elements, type.children()[0], offset, length);
}

void check_intervals(duckdb_vector vector, const Type& type, idx_t first, idx_t count) {
  if (!has_interval(type)) return;
  uint64_t* const validity = duckdb_vector_get_validity(vector);
  for (idx_t row = first; row < first + count; ++row) {
    if (duckdb_validity_row_is_valid(validity, row)) check_value(vector, type, row);
  }
}

}  // namespace

Batch export_chunk(duckdb_data_chunk chunk, const std::vector<Type>& types, duckdb_arrow_options options) {
  for (size_t i = 0; i < types.size(); ++i) {
    check_intervals(duckdb_data_chunk_get_vector(chunk, i), types[i], 0, duckdb_data_chunk_get_size(chunk));
  }
  ArrowArray array{};
  check_conversion(duckdb_data_chunk_to_arrow(options, chunk, &array));
  return {std::move(array), types};
}

}  // namespace dalang::embedded
