#include "embedded/batch_importer.h"

#include "dalang/platform/columns.h"
#include "embedded/errors.h"
#include "platform/array_parts.h"

namespace dalang::embedded {
namespace {

/// The type of a nested array's child, as Arrow sees it.
Type child_type(const Type& type, int64_t index) {
  return type.id() == TypeId::Map ? Type::structure({"key", "value"}, type.children()) : type.children()[index];
}

/// Arrow's metadata for DuckDB's own 128-bit integers: a count of pairs, then each text after its length.
const char* hugeint_metadata() {
  static const std::string metadata = [] {
    std::string bytes;
    const auto add_count = [&](int32_t count) { bytes.append(reinterpret_cast<const char*>(&count), sizeof count); };
    add_count(2);
    for (std::string_view text : {"ARROW:extension:name", "arrow.opaque", "ARROW:extension:metadata",
                                  R"({"type_name":"hugeint","vendor_name":"DuckDB"})"}) {
      add_count(static_cast<int32_t>(text.size()));
      bytes += text;
    }
    return bytes;
  }();
  return metadata.data();
}

/// Int128 has the layout of DECIMAL(38,0), and would come back as that type.
void mark_hugeints(ArrowSchema& schema, const Type& type) {
  if (type.id() == TypeId::Int128) {
    schema.format = "w:16";
    schema.metadata = hugeint_metadata();
  }
  for (int64_t i = 0; i < schema.n_children; ++i) mark_hugeints(*schema.children[i], child_type(type, i));
}

/// DuckDB hands a struct's offset down one level only, and not at all within a list. So this moves the offsets of
/// structs into their members. `array` is a slice of our own, whose nodes may be changed.
void push_offsets_down(ArrowArray& array, const Type& type, std::vector<std::vector<uint8_t>>& bitmaps) {
  if (type.id() == TypeId::Struct && array.offset != 0) {
    if (array.null_count != 0) {
      const ColumnView column(array);
      auto& valid = bitmaps.emplace_back(array.length / 8 + 2);
      for (int64_t row = 0; row < array.length; ++row) valid[row / 8] |= column.is_null(row) ? 0 : 1U << row % 8;
      array.buffers[0] = valid.data();
    }
    for (int64_t i = 0; i < array.n_children; ++i) {
      array.children[i]->offset += array.offset;
      array.children[i]->length = array.length;
    }
    array.offset = 0;
  }
  for (int64_t i = 0; i < array.n_children; ++i) push_offsets_down(*array.children[i], child_type(type, i), bitmaps);
}

}  // namespace

BatchImporter::BatchImporter(const std::vector<Field>& fields, duckdb_connection connection)
    : types_(types_of(fields)), connection_(connection) {
  for (const auto& type : types_) {
    if (type != type.carrier()) throw InternalError("an input has a column of " + type.sql() + ", not of its carrier");
  }
  ArrowSchema schema = make_arrow_schema(fields);
  for (size_t i = 0; i < types_.size(); ++i) mark_hugeints(*schema.children[i], types_[i]);
  duckdb_error_data error = duckdb_schema_from_arrow(connection, &schema, schema_.address());
  schema.release(&schema);
  check_conversion(error);
}

void BatchImporter::import(const Batch& batch, int64_t first, int64_t count, duckdb_data_chunk output) const {
  const OwnedArray view = take_array(batch.view(first, count));
  if (view->n_children != static_cast<int64_t>(types_.size())) {
    throw InternalError("a batch does not have the columns of its input");
  }
  std::vector<std::vector<uint8_t>> bitmaps;  // DuckDB copies these.
  for (size_t i = 0; i < types_.size(); ++i) push_offsets_down(*view->children[i], types_[i], bitmaps);

  // DuckDB would tie the array's life to its first column alone, so it gets nothing to release.
  ArrowArray borrowed = *view;
  borrowed.release = nullptr;
  Chunk chunk;
  check_conversion(duckdb_data_chunk_from_arrow(connection_, &borrowed, schema_.get(), chunk.address()));
  for (idx_t i = 0; i < types_.size(); ++i) {
    duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(output, i),
                                   duckdb_data_chunk_get_vector(chunk.get(), i));
  }
  duckdb_data_chunk_set_size(output, count);
}

}  // namespace dalang::embedded
