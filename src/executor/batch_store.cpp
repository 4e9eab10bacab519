#include "executor/batch_store.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>

#include "dalang/error.h"
#include "dalang/platform/arrow_ipc.h"

namespace dalang {

std::optional<StoredBatch> BatchStore::try_keep(const Batch& batch) {
  auto memory = budget_.try_reserve(batch.bytes());
  if (!memory) return std::nullopt;
  return StoredBatch{batch, std::move(memory)};
}

StoredBatch BatchStore::keep(const Batch& batch) { return {batch, budget_.reserve(batch.bytes())}; }

StoredBatch BatchStore::keep_or_spill(const Batch& batch) {
  if (auto kept = try_keep(batch)) return std::move(*kept);
  open_file();
  const std::string bytes = ArrowIpc::get().serialize(fields_, batch);
  const int64_t offset = spilled_bytes_.fetch_add(static_cast<int64_t>(bytes.size()));
  for (size_t done = 0; done < bytes.size();) {
    const auto count = ::pwrite(file_.get(), &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
    if (count < 0 && errno != EINTR) fail(errno_text());
    if (count > 0) done += count;
  }
  return {.file_offset = offset, .file_bytes = bytes.size()};
}

Batch BatchStore::load(const StoredBatch& stored) const {
  if (stored.batch) return *stored.batch;
  std::string bytes(stored.file_bytes, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const auto count =
        ::pread(file_.get(), &bytes[done], bytes.size() - done, stored.file_offset + static_cast<off_t>(done));
    if (count == 0) fail("the file was cut short");
    if (count < 0 && errno != EINTR) fail(errno_text());
    if (count > 0) done += count;
  }
  return ArrowIpc::get().deserialize(fields_, std::move(bytes));
}

void BatchStore::open_file() {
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

void BatchStore::fail(const std::string& reason) const {
  throw SourceError(fmt::format("cannot spill to {}: {}. Set temp.directory to another folder, or raise memory.limit.",
                                directory_.string(), reason));
}

}  // namespace dalang
