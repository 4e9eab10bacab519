#include "adopted_rows.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>

#include "dalang/text.h"
#include "layout.h"
#include "sampled_statistics.h"

namespace dalang::ipc {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

/// A frame may be one huge batch. Slices of it fit 32-bit offsets, and give several threads work.
constexpr int64_t kSliceRows = 65'536;
constexpr int64_t kSliceBytes = 128 << 20;
constexpr int64_t kSampleRuns = 32;
constexpr int64_t kRunRows = 32;

/// Releases a struct of the C interface, unless it has been moved from by then.
template <class Struct>
class ReleaseAtEnd {
 public:
  explicit ReleaseAtEnd(Struct& owned) : owned_(owned) {}
  ReleaseAtEnd(const ReleaseAtEnd&) = delete;
  ReleaseAtEnd& operator=(const ReleaseAtEnd&) = delete;
  ~ReleaseAtEnd() {
    if (owned_.release != nullptr) owned_.release(&owned_);
  }

 private:
  Struct& owned_;
};

bool is_uuid(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
}

ArrayPtr uuid_texts(const arrow::Array& array) {
  const auto& storage = *static_cast<const arrow::ExtensionArray&>(array).storage();
  const auto& uuids = static_cast<const arrow::FixedSizeBinaryArray&>(storage);
  arrow::StringBuilder texts;
  std::string text;
  for (int64_t row = 0; row < uuids.length(); ++row) {
    text.clear();
    for (const unsigned char byte : uuids.GetView(row)) {
      if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23) text += '-';
      text += "0123456789abcdef"[byte >> 4];
      text += "0123456789abcdef"[byte & 15];
    }
    check(uuids.IsNull(row) ? texts.AppendNull() : texts.Append(text));
  }
  return check(texts.Finish());
}

/// pandas keeps its strings with 64-bit offsets. Only those are rewritten, and the bytes stay where they are.
ArrayPtr with_short_offsets(const arrow::LargeBinaryArray& array, const std::shared_ptr<arrow::DataType>& target) {
  const int64_t first = array.value_offset(0);
  const int64_t bytes = array.total_values_length();
  if (bytes > INT32_MAX) throw DataError("the values of some neighbouring rows take more than 2 GB");
  // The bitmap can be cut only between bytes, so up to seven rows before the first remain, as empty values.
  const int64_t skipped = array.offset() % 8;
  std::vector<int32_t> offsets(skipped + array.length() + 1);
  for (int64_t row = 0; row <= array.length(); ++row) {
    offsets[skipped + row] = static_cast<int32_t>(array.value_offset(row) - first);
  }
  auto valid = array.null_bitmap() ? arrow::SliceBuffer(array.null_bitmap(), array.offset() / 8) : nullptr;
  arrow::BufferVector buffers = {std::move(valid), arrow::Buffer::FromVector(std::move(offsets)),
                                 arrow::SliceBuffer(array.value_data(), first, bytes)};
  return arrow::MakeArray(
      arrow::ArrayData::Make(target, array.length(), std::move(buffers), array.null_count(), skipped));
}

class AdoptedRows : public ColumnSource {
 public:
  explicit AdoptedRows(const std::shared_ptr<arrow::Field>& whole)
      : is_table_(whole->type()->id() == arrow::Type::STRUCT) {
    for (const auto& field : is_table_ ? whole->type()->fields() : arrow::FieldVector{whole}) {
      const std::string unnamed = is_table_ ? "column" + std::to_string(fields_.size()) : "value";
      fields_.push_back({field->name().empty() ? unnamed : field->name(),
                         is_uuid(*field->type()) ? Type(TypeId::Uuid) : noted_type(*field, carrier_for(*field))});
    }
    if (fields_.empty()) throw DataError("the Arrow data has no columns");
    layout_ = to_arrow(fields_);
    statistics_.resize(fields_.size());
  }

  void add(const ArrayPtr& array) {
    check(array->Validate());
    const int64_t rows = array->length();
    if (rows == 0) return;
    const auto columns = std::make_shared<const arrow::ArrayVector>(
        is_table_ ? check(static_cast<const arrow::StructArray&>(*array).Flatten()) : arrow::ArrayVector{array});
    int64_t widest = 0;
    for (const auto& column : *columns) {
      // Arrow cannot tell this of every layout. The whole buffers may hold more than these rows.
      const auto bytes = arrow::util::ReferencedBufferSize(*column);
      widest = std::max(widest, bytes.ok() ? *bytes : arrow::util::TotalBufferSize(*column));
    }
    const int64_t step = std::clamp<int64_t>(kSliceBytes / (widest / rows + 1), 1, kSliceRows);
    for (int64_t first = 0; first < rows; first += step) {
      slices_.push_back({columns, first, std::min(step, rows - first), rows_ + first});
    }
    rows_ += rows;
  }

  const std::vector<Field>& fields() const override { return fields_; }
  int64_t rows() const override { return rows_; }

  std::unique_ptr<BatchReader> read(std::vector<size_t> fields) const override {
    return std::make_unique<Reader>(*this, std::move(fields));
  }

  ColumnStatistics statistics(size_t field) const override {
    const std::scoped_lock lock(mutex_);
    std::optional<ColumnStatistics>& known = statistics_[field];
    if (known) return *known;
    try {
      return known.emplace(sampled_statistics(sample(field), fields_[field].type, rows_));
    } catch (const DataError&) {
      return known.emplace();  // A job that gets as far as that value says what is wrong with it.
    }
  }

 private:
  struct Slice {
    std::shared_ptr<const arrow::ArrayVector> columns;
    int64_t first = 0;  ///< In `columns`.
    int64_t rows = 0;
    int64_t position = 0;  ///< Among all rows.
  };

  class Reader : public BatchReader {
   public:
    Reader(const AdoptedRows& source, std::vector<size_t> fields) : source_(source), fields_(std::move(fields)) {}

    std::optional<Batch> next() override {
      const size_t index = next_++;
      if (index >= source_.slices_.size()) return {};
      return source_.batch(source_.slices_[index], fields_);
    }

   private:
    const AdoptedRows& source_;
    std::vector<size_t> fields_;
    std::atomic<size_t> next_ = 0;
  };

  ArrayPtr column(const Slice& slice, size_t field) const {
    const ArrayPtr array = (*slice.columns)[field]->Slice(slice.first, slice.rows);
    const auto& target = layout_->field(static_cast<int>(field))->type();
    try {
      if (is_uuid(*array->type())) return uuid_texts(*array);
      if (!arrow::is_large_binary_like(array->type_id())) return to_layout(array, target);
      return with_short_offsets(static_cast<const arrow::LargeBinaryArray&>(*array), target);
    } catch (const DataError& error) {
      throw DataError("cannot read the Arrow column \"" + printable(fields_[field].name) + "\": " + error.what());
    }
  }

  Batch batch(const Slice& slice, const std::vector<size_t>& fields) const {
    arrow::FieldVector layout;
    arrow::ArrayVector columns;
    std::vector<Type> types;
    for (const size_t field : fields) {
      layout.push_back(layout_->field(static_cast<int>(field)));
      columns.push_back(column(slice, field));
      types.push_back(fields_[field].type);
    }
    if (fields.empty()) {
      layout = {arrow::field("row", arrow::boolean())};
      columns = {check(arrow::MakeArrayOfNull(arrow::boolean(), slice.rows))};
      types = {TypeId::Boolean};
    }
    return from_arrow(*arrow::RecordBatch::Make(arrow::schema(std::move(layout)), slice.rows, std::move(columns)),
                      types);
  }

  /// Runs of rows at even distances, from the first row to the last. They are all rows if there are few.
  std::vector<Batch> sample(size_t field) const {
    std::vector<Batch> runs;
    int64_t taken = 0;
    for (int64_t run = 0; run < kSampleRuns && taken < rows_; ++run) {
      const int64_t start = std::max(taken, (rows_ - kRunRows) * run / (kSampleRuns - 1));
      const int64_t end = std::min(rows_, start + kRunRows);
      for (taken = start; taken < end; taken += runs.back().rows()) {
        const Slice& slice = *(std::ranges::upper_bound(slices_, taken, {}, &Slice::position) - 1);
        const int64_t skipped = taken - slice.position;
        runs.push_back(
            batch({slice.columns, slice.first + skipped, std::min(end - taken, slice.rows - skipped)}, {field}));
      }
    }
    return runs;
  }

  bool is_table_;
  std::vector<Field> fields_;
  std::shared_ptr<arrow::Schema> layout_;
  std::vector<Slice> slices_;
  int64_t rows_ = 0;

  mutable std::mutex mutex_;
  mutable std::vector<std::optional<ColumnStatistics>> statistics_;
};

void check_stream(ArrowArrayStream& stream, int code) {
  if (code == 0) return;
  const char* message = stream.get_last_error(&stream);
  throw SourceError("cannot read the Arrow stream: " +
                    (message != nullptr ? std::string(message) : std::generic_category().message(code)));
}

}  // namespace

std::shared_ptr<const ColumnSource> adopt_stream(ArrowArrayStream& stream) {
  const ReleaseAtEnd release(stream);
  ArrowSchema schema{};
  check_stream(stream, stream.get_schema(&stream, &schema));
  const auto whole = check(arrow::ImportField(&schema));
  auto rows = std::make_shared<AdoptedRows>(whole);
  while (true) {
    ArrowArray array{};
    check_stream(stream, stream.get_next(&stream, &array));
    if (array.release == nullptr) return rows;
    rows->add(check(arrow::ImportArray(&array, whole->type())));
  }
}

std::shared_ptr<const ColumnSource> adopt_array(ArrowSchema& schema, ArrowArray& array) {
  const ReleaseAtEnd release(array);
  const auto whole = check(arrow::ImportField(&schema));
  auto rows = std::make_shared<AdoptedRows>(whole);
  rows->add(check(arrow::ImportArray(&array, whole->type())));
  return rows;
}

}  // namespace dalang::ipc
