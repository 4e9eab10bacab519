#pragma once

#include "dalang/platform/platform.h"
#include "executor/stream_buffer.h"

namespace dalang {

struct ChannelOptions {
  Storage storage;
  size_t queue_batches = 1;
};

/// Takes what a stage produces, counts it, and gives it to the stage's consumers.
class StageOutput : public BatchSink {
 public:
  /// `stop` and `clock` are the producer's.
  StageOutput(const std::vector<Column>& columns, bool held, const ChannelOptions& options, std::stop_token stop,
              WaitClock& clock);

  /// Has `platform` admit each batch for one of its own channels. Call it before the stage starts.
  void add_gate(Platform& platform, const FragmentInput& input) { gates_.emplace_back(&platform, &input); }

  void push(Batch batch) override;
  void declare(std::vector<Field> fields) override;
  void finish();

  /// For a held output in a loop's body: starts a new value. The last one stays with those who took it.
  void restart();
  /// Makes these rows the new value, without a copy.
  void share(std::shared_ptr<const HeldRows> rows);
  const std::shared_ptr<const HeldRows>& value() const { return value_; }
  /// Changes with the value.
  int64_t version() const { return version_; }

  /// `stop` and `clock` are the consumer's. A stream has one reader, and a held output is read only after finish().
  std::unique_ptr<BatchReader> reader(std::stop_token stop, WaitClock& clock);
  /// Waits for what the stage declares. Throws Cancelled.
  std::vector<Field> declared_fields(const std::stop_token& stop);
  void set_unbounded(bool unbounded) { stream_.set_unbounded(unbounded); }
  void clear();

  bool held() const { return is_held_; }
  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }

 private:
  void end_declaring();

  bool is_held_;
  std::stop_token stop_;
  WaitClock& clock_;
  std::vector<std::pair<Platform*, const FragmentInput*>> gates_;
  std::vector<Field> fields_;
  Storage storage_;
  StreamBuffer stream_;
  std::shared_ptr<HeldRows> filling_;
  std::shared_ptr<const HeldRows> value_;
  int64_t version_ = 0;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<int64_t> bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<std::vector<Field>> declared_;
  std::atomic<bool> past_declaring_ = false;
};

}  // namespace dalang
