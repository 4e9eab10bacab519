#pragma once

#include "dalang/platform/platform.h"
#include "executor/stream_buffer.h"
#include "platform/stage_rows.h"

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
  /// Says that a consumer reads the rows in this process, so they are fetched at once if they are left elsewhere.
  void want_here() { wanted_here_ = true; }

  /// For a held output: leaves the gates to pass_gates(), so that a plan is given up before a platform declines it.
  void defer_gates() { gates_deferred_ = true; }
  void pass_gates();
  /// For a stream: keeps a copy, and does not wait for the consumer, while it has fewer rows than that. Then it calls
  /// `passed`. Call it before the stage starts.
  void copy_below(double rows, std::function<void()> passed);
  void stop_copying();
  /// The rows so far, or none if they were neither held nor copied. clear() spares them while they are in use.
  StageRows all_rows() const;

  void push(Batch batch) override;
  void declare(std::vector<Field> fields) override;
  void finish();

  /// For a held output in a loop's body: starts a new value. The last one stays with those who took it.
  void restart();
  /// Makes these rows the new value of a held output, without a copy. A stream gets their batches.
  void give(StageRows rows);
  /// The same for rows that the stage has left in that channel.
  void leave(std::shared_ptr<const RemoteRows> rows, const Channel& channel);
  /// Lets go of the rows that are with a platform, and of their copy. Their owner may then talk to its server.
  void release();
  StageRows value() const;
  /// Changes with the value.
  int64_t version() const { return version_; }

  /// `stop` and `clock` are the consumer's. A stream has one reader, and a held output is read only after finish(),
  /// and only if its rows are here.
  std::unique_ptr<BatchReader> reader(std::stop_token stop, WaitClock& clock);
  /// Waits for what the stage declares. Throws Cancelled.
  std::vector<Field> declared_fields(const std::stop_token& stop);
  void set_unbounded(bool unbounded) { stream_.set_unbounded(unbounded); }
  void clear();

  bool held() const { return is_held_; }
  int64_t rows() const { return rows_; }
  /// Whether rows() has all that the stage gave.
  bool counted() const { return uncounted_ == 0; }
  /// Of the rows that reached this process.
  int64_t bytes() const { return bytes_; }
  /// For rows that the stage has stored by itself.
  void count(int64_t rows) { rows_ += rows; }

 private:
  void end_declaring();
  void admit(const StageRows& rows);
  /// False once there is no copy.
  bool copy(const Batch& batch);

  bool is_held_;
  std::stop_token stop_;
  WaitClock& clock_;
  std::vector<std::pair<Platform*, const FragmentInput*>> gates_;
  bool gates_deferred_ = false;
  bool wanted_here_ = false;
  std::vector<Field> fields_;
  Storage storage_;
  StreamBuffer stream_;
  std::shared_ptr<HeldRows> filling_;
  std::shared_ptr<const HeldRows> value_;
  int64_t version_ = 0;
  std::atomic<int64_t> rows_ = 0;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int64_t> uncounted_ = 0;  ///< How many values are missing from `rows_`.

  std::atomic<bool> copying_ = false;
  double copy_limit_ = 0;
  std::function<void()> copy_passed_;

  mutable std::mutex mutex_;  ///< Guards what follows.
  std::shared_ptr<HeldRows> copy_;
  std::shared_ptr<const LeftRows> left_;
  bool left_uncounted_ = false;
  std::condition_variable_any changed_;
  std::optional<std::vector<Field>> declared_;
  std::atomic<bool> past_declaring_ = false;
};

}  // namespace dalang
