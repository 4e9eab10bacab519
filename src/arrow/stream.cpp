#include "stream.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>
#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "layout.h"

namespace dalang::ipc {
namespace {

/// A smaller buffer is copied sooner than it is kept track of.
constexpr int64_t kLeastKeptBytes = 4096;

/// Keeps the large buffers that Arrow writes, and copies what lies between them.
class PieceCollector : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, int64_t size) override {
    copied_.append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Status Write(const std::shared_ptr<arrow::Buffer>& buffer) override {
    if (buffer->size() < kLeastKeptBytes) return Write(buffer->data(), buffer->size());
    end_copy();
    buffers_.push_back(buffer);
    position_ += buffer->size();
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  SharedBytes take() {
    end_copy();
    SharedBytes bytes;
    for (const auto& buffer : buffers_) bytes.pieces.emplace_back(*buffer);
    bytes.owner = std::make_shared<const arrow::BufferVector>(std::move(buffers_));
    return bytes;
  }

 private:
  void end_copy() {
    if (!copied_.empty()) buffers_.push_back(arrow::Buffer::FromString(std::exchange(copied_, {})));
  }

  arrow::BufferVector buffers_;
  std::string copied_;
  int64_t position_ = 0;
};

class OwnedPiece : public arrow::Buffer {
 public:
  OwnedPiece(std::string_view piece, std::shared_ptr<const void> owner) : Buffer(piece), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

std::shared_ptr<arrow::Buffer> as_buffer(const SharedBytes& bytes) {
  if (bytes.pieces.size() == 1 && reinterpret_cast<uintptr_t>(bytes.pieces[0].data()) % 8 == 0) {
    return std::make_shared<OwnedPiece>(bytes.pieces[0], bytes.owner);
  }
  return arrow::Buffer::FromString(bytes.copy());
}

/// Whether its carrier's layout would drop a part of a value.
bool is_finer_than_carrier(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::DATE64:
      return true;
    case arrow::Type::TIME64:
      return static_cast<const arrow::Time64Type&>(type).unit() == arrow::TimeUnit::NANO;
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      return timestamp.unit() == arrow::TimeUnit::NANO && !timestamp.timezone().empty();
    }
    case arrow::Type::DICTIONARY:
      return is_finer_than_carrier(*static_cast<const arrow::DictionaryType&>(type).value_type());
    case arrow::Type::EXTENSION:
      return is_finer_than_carrier(*static_cast<const arrow::ExtensionType&>(type).storage_type());
    default:
      return std::ranges::any_of(type.fields(),
                                 [](const auto& field) { return is_finer_than_carrier(*field->type()); });
  }
}

void check_fields(const arrow::Schema& given, const arrow::Schema& wanted) {
  if (given.num_fields() != wanted.num_fields()) {
    throw DataError(fmt::format("there are {} columns, not {}", given.num_fields(), wanted.num_fields()));
  }
  for (int i = 0; i < given.num_fields(); ++i) {
    const arrow::Field& have = *given.field(i);
    const arrow::Field& want = *wanted.field(i);
    if (have.name() != want.name() && wanted.GetFieldIndex(have.name()) >= 0) {
      throw DataError(
          fmt::format(R"(column {} is "{}", not "{}")", i + 1, printable(have.name()), printable(want.name())));
    }
    if (have.type()->Equals(want.type())) continue;
    if (carrier_for(have) != carrier_for(want) || is_finer_than_carrier(*have.type())) {
      throw DataError(fmt::format(R"(the column "{}" has the type {}, not {})", printable(want.name()),
                                  printable(have.type()->ToString()), printable(want.type()->ToString())));
    }
  }
}

/// Java leaves out the one offset of an array without values. The format allows that, but the C interface does not.
std::shared_ptr<arrow::ArrayData> with_all_offsets(const std::shared_ptr<arrow::ArrayData>& data) {
  if (data->length == 0) return check(arrow::MakeEmptyArray(data->type))->data();
  if (data->child_data.empty()) return data;
  auto copy = data->Copy();
  for (auto& child : copy->child_data) child = with_all_offsets(child);
  return copy;
}

Batch checked_batch(const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema,
                    const std::vector<Type>& types) {
  // All later code trusts offsets and UTF-8.
  check(batch.ValidateFull());
  arrow::ArrayVector columns;
  for (int i = 0; i < batch.num_columns(); ++i) {
    const arrow::Field& field = *schema->field(i);
    columns.push_back(to_layout(arrow::MakeArray(with_all_offsets(batch.column_data(i))), field.type()));
    if (!field.nullable() && columns.back()->null_count() > 0) {
      throw DataError(fmt::format(R"(the column "{}" has a NULL, which it does not allow)", printable(field.name())));
    }
  }
  return from_arrow(*arrow::RecordBatch::Make(schema, batch.num_rows(), std::move(columns)), types);
}

}  // namespace

SharedBytes write_stream(const std::vector<Field>& fields, std::span<const Batch> batches,
                         std::optional<int> zstd_level) {
  const auto schema = to_arrow(fields);
  PieceCollector output;
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.use_threads = false;
  if (zstd_level) options.codec = check(arrow::util::Codec::Create(arrow::Compression::ZSTD, *zstd_level));
  const auto writer = check(arrow::ipc::MakeStreamWriter(&output, schema, options));
  for (const Batch& batch : batches) check(writer->WriteRecordBatch(*to_arrow(batch, schema)));
  check(writer->Close());
  return output.take();
}

IpcRows read_stream(const SharedBytes& bytes, const std::vector<Field>* expected) {
  const auto buffer = as_buffer(bytes);
  arrow::io::BufferReader input(buffer);
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;  // Arrow's pool is outside the job's budget.
  const auto reader = check(arrow::ipc::RecordBatchStreamReader::Open(&input, options));

  IpcRows rows;
  if (expected != nullptr) {
    rows.fields = *expected;
  } else {
    for (const auto& field : reader->schema()->fields()) {
      rows.fields.push_back({field->name(), noted_type(*field, carrier_for(*field))});
    }
  }
  const auto schema = to_arrow(rows.fields);
  if (expected != nullptr) check_fields(*reader->schema(), *schema);
  const std::vector<Type> types = types_of(rows.fields);
  while (const auto batch = check(reader->Next())) {
    if (batch->num_rows() != 0) rows.batches.push_back(checked_batch(*batch, schema, types));
  }
  if (check(input.Tell()) != buffer->size()) throw DataError("more follows the end of the Arrow stream");
  return rows;
}

}  // namespace dalang::ipc
