// One function at work in a worker's chain.
#pragma once

#include "dalang/platform/arrow_ipc.h"
#include "dalang/worker/function.h"
#include "dalang/worker/serve.h"

namespace dalang::worker {

/// Where a function's results go: objects of its gives(), or batches.
class ServedOutlet : public native::Receiver {
 public:
  virtual void give(Batch rows) = 0;
  /// Runs the user's code, and has what that throws count as the function's failure.
  virtual void run(const std::function<void()>& code) = 0;
};

class ServedFunction {
 public:
  virtual ~ServedFunction() = default;

  virtual const std::vector<Field>& fields() const = 0;
  /// The types of the objects that it takes as they are, and that it gives. Null where there are only batches.
  virtual const ElementType* takes() const { return nullptr; }
  virtual const ElementType* gives() const { return nullptr; }

  /// Throws QueryError unless a broadcast at that position may have these fields.
  virtual void check_broadcast(size_t /*position*/, const std::vector<Field>& /*fields*/) const {}
  virtual void broadcast(size_t position, IpcRows rows) = 0;

  virtual void call(const Batch& rows, ServedOutlet& out) = 0;
  virtual void push(const Elements& /*objects*/, ServedOutlet& /*out*/) {}
  virtual void end_call(ServedOutlet& /*out*/) {}
  virtual void flush(ServedOutlet& /*out*/) {}
};

/// What a function is told of its place in a chain.
struct ChainPlace {
  std::vector<Field> input;
  std::vector<Field> output{};           ///< What the host expects of it. None if the host asks for that.
  const ElementType* offered = nullptr;  ///< The objects that the function before it gives, if any.
};

/// The function of that name, or else a dataset's function or step. Throws QueryError and UsageError.
std::unique_ptr<ServedFunction> find_function(const std::vector<NamedFunction>& named, const Call& call,
                                              const std::string& payload, const ChainPlace& place);

}  // namespace dalang::worker
