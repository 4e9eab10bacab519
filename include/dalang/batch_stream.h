// A result that is read while its job runs.
//
//   dalang::BatchStream stream(table.flow());
//   while (const auto batch = stream.next()) use(*batch);
#pragma once

#include <chrono>

#include "dalang/job.h"
#include "dalang/platform/batch.h"

namespace DALANG_API dalang {

/// Runs a job on a thread of its own, and passes its batches to one reader. The job waits while the reader is behind.
class BatchStream {
 public:
  explicit BatchStream(const Flow& rows);
  /// `make_job` is called once, now. It gives a job of which one sink has that receiver, and which the caller may keep
  /// for its report.
  explicit BatchStream(const std::function<std::shared_ptr<Job>(Sink::MakeReceiver)>& make_job);
  BatchStream(const BatchStream&) = delete;
  BatchStream& operator=(const BatchStream&) = delete;
  ~BatchStream();

  /// These wait, and throw what the job threw.
  const std::vector<Field>& fields();
  std::optional<Batch> next();
  /// These wait for at most so long, and say whether fields() or next() would now return at once.
  bool await_fields(std::chrono::milliseconds time);
  bool await_next(std::chrono::milliseconds time);

  /// Cancels the job if it still runs, and waits for it. Any thread may call it.
  void close();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Offers batches through Arrow's C stream interface. What `next` throws becomes the stream's error. The caller
/// releases the stream, which destroys `next`.
ArrowArrayStream export_stream(std::vector<Field> fields, std::function<std::optional<Batch>()> next);

}  // namespace DALANG_API dalang
