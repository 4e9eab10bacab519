// The module's entry, and all of ArrowIpc but the reading of files, and streams in memory.
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "adopted_rows.h"
#include "bridge.h"
#include "file_reader.h"
#include "stream.h"

namespace dalang::ipc {
namespace {

/// Collects what Arrow writes, so that the sink's exceptions never pass through Arrow.
class PendingBytes : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, int64_t size) override {
    bytes_.append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }
  using OutputStream::Write;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
  int64_t position_ = 0;
};

class Module : public ArrowIpc {
 public:
  IpcSource open(const std::filesystem::path& path) override { return open_file(path); }

  void write_file(const std::vector<Field>& fields, BatchReader& reader, const ByteSink& sink) override {
    const auto schema = to_arrow(fields);
    PendingBytes output;
    const auto writer = check(arrow::ipc::MakeFileWriter(&output, schema));
    while (const auto batch = reader.next()) {
      check(writer->WriteRecordBatch(*to_arrow(*batch, schema)));
      sink(output.take());
    }
    check(writer->Close());
    sink(output.take());
  }

  std::shared_ptr<const ColumnSource> adopt(ArrowArrayStream&& stream) override { return adopt_stream(stream); }
  std::shared_ptr<const ColumnSource> adopt(ArrowSchema&& schema, ArrowArray&& array) override {
    return adopt_array(schema, array);
  }

  std::string serialize(const std::vector<Field>& fields, const Batch& batch) override {
    PendingBytes output;
    check(arrow::ipc::SerializeRecordBatch(*to_arrow(batch, to_arrow(fields)), arrow::ipc::IpcWriteOptions::Defaults(),
                                           &output));
    return output.take();
  }

  Batch deserialize(const std::vector<Field>& fields, std::string bytes) override {
    arrow::io::BufferReader input(arrow::Buffer::FromString(std::move(bytes)));
    const arrow::ipc::DictionaryMemo no_dictionaries;
    const auto batch = check(arrow::ipc::ReadRecordBatch(to_arrow(fields), &no_dictionaries,
                                                         arrow::ipc::IpcReadOptions::Defaults(), &input));
    return from_arrow(*batch, types_of(fields));
  }

  Batch concatenate(const std::vector<Field>& fields, std::span<const Batch> batches) override {
    const auto schema = to_arrow(fields);
    arrow::RecordBatchVector all;
    for (const Batch& batch : batches) all.push_back(to_arrow(batch, schema));
    return from_arrow(*check(arrow::ConcatenateRecordBatches(all)), types_of(fields));
  }

  SharedBytes write_stream(const std::vector<Field>& fields, std::span<const Batch> batches) override {
    return ipc::write_stream(fields, batches);
  }

  SharedBytes write_compressed_stream(const std::vector<Field>& fields, std::span<const Batch> batches,
                                      int level) override {
    return ipc::write_stream(fields, batches, level);
  }

  IpcRows read_stream(const SharedBytes& bytes) override { return ipc::read_stream(bytes, nullptr); }

  std::vector<Batch> read_stream(const SharedBytes& bytes, const std::vector<Field>& fields) override {
    return ipc::read_stream(bytes, &fields).batches;
  }
};

}  // namespace
}  // namespace dalang::ipc

extern "C" DALANG_API dalang::ArrowIpc* dalang_arrow_ipc() {
  static dalang::ipc::Module module;
  return &module;
}
