#include "dalang/platform/storage.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>

#include "dalang/error.h"
#include "dalang/platform/arrow_ipc.h"
#include "dalang/platform/elements.h"
#include "support/file_descriptor.h"

namespace dalang {
namespace {

class HeldReader : public BatchReader {
 public:
  HeldReader(const HeldRows& rows, std::stop_token stop) : rows_(rows), stop_(std::move(stop)) {}

  std::optional<Batch> next() override {
    if (stop_.stop_requested()) throw Cancelled();
    const size_t index = position_++;
    return index < rows_.batches() ? std::optional(rows_.at(index)) : std::nullopt;
  }

 private:
  const HeldRows& rows_;
  std::stop_token stop_;
  std::atomic<size_t> position_ = 0;
};

}  // namespace

/// It is made on the first write.
class BatchStore::File {
 public:
  explicit File(const std::filesystem::path& directory) : directory_(directory) {}

  bool used() const { return size_ > 0; }

  /// Returns the offset.
  int64_t append(const std::string& bytes) {
    open();
    const int64_t offset = size_.fetch_add(static_cast<int64_t>(bytes.size()));
    for (size_t done = 0; done < bytes.size();) {
      const auto count = ::pwrite(file_.get(), &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
      if (count < 0 && errno != EINTR) fail(errno_text());
      if (count > 0) done += count;
    }
    return offset;
  }

  std::string read(int64_t offset, size_t size) const {
    std::string bytes(size, '\0');
    for (size_t done = 0; done < size;) {
      const auto count = ::pread(file_.get(), &bytes[done], size - done, offset + static_cast<off_t>(done));
      if (count == 0) fail("the file was cut short");
      if (count < 0 && errno != EINTR) fail(errno_text());
      if (count > 0) done += count;
    }
    return bytes;
  }

 private:
  void open() {
    const std::scoped_lock lock(open_mutex_);
    if (file_) return;
    std::error_code error;
    std::filesystem::create_directories(directory_, error);
    if (error) fail(error.message());
    std::string name = directory_ / "dalang-spill-XXXXXX";
    file_ = FileDescriptor(::mkostemp(name.data(), O_CLOEXEC));
    if (!file_) fail(errno_text());
    ::unlink(name.c_str());
  }

  [[noreturn]] void fail(const std::string& reason) const {
    throw SourceError(
        fmt::format("cannot spill to {}: {}. Set temp.directory to another folder, or raise memory.limit.",
                    directory_.string(), reason));
  }

  const std::filesystem::path& directory_;
  std::mutex open_mutex_;
  FileDescriptor file_;
  std::atomic<int64_t> size_ = 0;
};

BatchStore::BatchStore(std::vector<Field> fields, Storage storage)
    : fields_(std::move(fields)), storage_(std::move(storage)), file_(std::make_unique<File>(storage_.directory)) {}

BatchStore::~BatchStore() = default;

std::optional<StoredBatch> BatchStore::try_keep(const Batch& batch) {
  auto memory = batch.bytes() == 0 ? storage_.budget->reserve(0) : storage_.budget->try_reserve(batch.bytes());
  if (!memory) return std::nullopt;
  return StoredBatch{batch, std::move(memory), batch.rows()};
}

StoredBatch BatchStore::keep(const Batch& batch) {
  return {batch, storage_.budget->reserve(batch.bytes()), batch.rows()};
}

StoredBatch BatchStore::spill(const Batch& batch) {
  // Objects come back as objects, so their strings need not be UTF-8, just as if they had stayed in memory.
  const ElementType* type = batch.element_type();
  const std::string bytes =
      ArrowIpc::get().serialize(fields_, type != nullptr ? type->encode(batch.objects(), false) : batch);
  *storage_.spilled_bytes += static_cast<int64_t>(bytes.size());
  return {.rows = batch.rows(), .file_offset = file_->append(bytes), .file_bytes = bytes.size(), .element_type = type};
}

StoredBatch BatchStore::keep_or_spill(const Batch& batch) {
  auto kept = try_keep(batch);
  return kept ? std::move(*kept) : spill(batch);
}

Batch BatchStore::load(const StoredBatch& stored) const {
  if (stored.batch) return *stored.batch;
  Batch batch = ArrowIpc::get().deserialize(fields_, file_->read(stored.file_offset, stored.file_bytes));
  if (stored.element_type == nullptr) return batch;
  auto objects = stored.element_type->make_buffer();
  objects->decode(batch, 0, batch.rows());
  return Batch(std::move(objects));
}

void HeldRows::add(const Batch& batch) {
  StoredBatch stored = store_.keep_or_spill(batch);
  const std::scoped_lock lock(mutex_);
  rows_ += batch.rows();
  batches_.push_back(std::move(stored));
}

void HeldRows::clear() {
  const std::scoped_lock lock(mutex_);
  batches_.clear();
  rows_ = 0;
  store_.reset();
}

void BatchStore::reset() {
  if (file_->used()) file_ = std::make_unique<File>(storage_.directory);
}

std::unique_ptr<BatchReader> HeldRows::reader(std::stop_token stop) const {
  return std::make_unique<HeldReader>(*this, std::move(stop));
}

}  // namespace dalang
