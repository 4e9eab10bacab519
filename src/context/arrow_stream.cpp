#include "context/arrow_stream.h"

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "dalang/job.h"
#include "dalang/platform/batch.h"

namespace dalang {
namespace {

/// Passes batches from a job's thread to the stream's reader, one at a time.
class ExportedStream {
 public:
  explicit ExportedStream(const Flow& rows)
      : job_(Sink{rows, [this] { return std::make_unique<Feeder>(*this); }}.job()), thread_([this] { run(); }) {}

  ~ExportedStream() {
    closed_.request_stop();
    job_.cancel();
  }

  const std::vector<Field>& fields() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return fields_ || ended_; });
    if (!fields_) std::rethrow_exception(error_);
    return *fields_;
  }

  std::optional<Batch> next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return offered_ || ended_; });
    if (!offered_ && error_) std::rethrow_exception(error_);
    changed_.notify_all();
    return std::exchange(offered_, std::nullopt);
  }

  /// Runs one of the C interface's callbacks, through which no exception may pass.
  template <class Work>
  static int guarded(ArrowArrayStream* stream, const Work& work) {
    ExportedStream& self = of(stream);
    try {
      work(self);
      return 0;
    } catch (const std::exception& error) {
      self.last_error = error.what();
      return EIO;
    }
  }
  static ExportedStream& of(ArrowArrayStream* stream) { return *static_cast<ExportedStream*>(stream->private_data); }

  std::string last_error;

 private:
  class Feeder : public ResultReceiver {
   public:
    explicit Feeder(ExportedStream& stream) : stream_(stream) {}

    void receive(const std::vector<Field>& fields, BatchReader& batches) override {
      stream_.change([&] {
        if (!stream_.fields_) stream_.fields_ = fields;
      });
      while (auto batch = batches.next()) {
        has_offered_ = true;
        stream_.offer(std::move(*batch));
      }
    }
    bool restart() override { return !has_offered_; }

   private:
    ExportedStream& stream_;
    bool has_offered_ = false;
  };

  void run() {
    std::exception_ptr error;
    try {
      job_.run();
    } catch (...) {
      error = std::current_exception();
    }
    change([&] {
      error_ = error;
      ended_ = true;
    });
  }

  void offer(Batch batch) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, closed_.get_token(), [&] { return !offered_; })) throw Cancelled();
    offered_ = std::move(batch);
    changed_.notify_all();
  }

  void change(const std::function<void()>& apply) {
    const std::scoped_lock lock(mutex_);
    apply();
    changed_.notify_all();
  }

  Job job_;
  std::stop_source closed_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<std::vector<Field>> fields_;
  std::optional<Batch> offered_;
  bool ended_ = false;
  std::exception_ptr error_;
  std::jthread thread_;  ///< Last, so that it is joined before anything that it uses goes.
};

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  return ExportedStream::guarded(stream, [&](ExportedStream& self) { *out = make_arrow_schema(self.fields()); });
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  return ExportedStream::guarded(stream, [&](ExportedStream& self) {
    const auto batch = self.next();
    *out = batch ? batch->view(0, batch->rows()) : ArrowArray{};
  });
}

const char* get_last_error(ArrowArrayStream* stream) {
  const std::string& message = ExportedStream::of(stream).last_error;
  return message.empty() ? nullptr : message.c_str();
}

void release(ArrowArrayStream* stream) {
  delete &ExportedStream::of(stream);
  stream->release = nullptr;
}

}  // namespace

ArrowArrayStream export_stream(const Flow& rows) {
  auto stream = std::make_unique<ExportedStream>(rows);
  stream->fields();
  return {get_schema, get_next, get_last_error, release, stream.release()};
}

}  // namespace dalang
