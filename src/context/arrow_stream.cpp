// Batches through Arrow's C stream interface.
#include <cerrno>

#include "dalang/batch_stream.h"

namespace dalang {
namespace {

struct ExportedStream {
  std::vector<Field> fields;
  std::function<std::optional<Batch>()> next;
  std::string last_error;
};

ExportedStream& state_of(ArrowArrayStream* stream) { return *static_cast<ExportedStream*>(stream->private_data); }

/// Runs one of the interface's callbacks, through which no exception may pass.
template <class Work>
int guarded(ArrowArrayStream* stream, const Work& work) {
  ExportedStream& self = state_of(stream);
  try {
    work(self);
    return 0;
  } catch (const std::exception& error) {
    self.last_error = error.what();
    return EIO;
  }
}

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  return guarded(stream, [&](const ExportedStream& self) { *out = make_arrow_schema(self.fields); });
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  return guarded(stream, [&](const ExportedStream& self) {
    const auto batch = self.next();
    *out = batch ? batch->view(0, batch->rows()) : ArrowArray{};
  });
}

const char* get_last_error(ArrowArrayStream* stream) {
  const std::string& message = state_of(stream).last_error;
  return message.empty() ? nullptr : message.c_str();
}

void release(ArrowArrayStream* stream) {
  delete &state_of(stream);
  stream->release = nullptr;
}

}  // namespace

ArrowArrayStream export_stream(std::vector<Field> fields, std::function<std::optional<Batch>()> next) {
  return {get_schema, get_next, get_last_error, release, new ExportedStream{std::move(fields), std::move(next), {}}};
}

}  // namespace dalang
