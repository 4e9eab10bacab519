// The functions of one `open` request, joined so that objects pass between them with no Arrow in between.
#pragma once

#include <chrono>

#include "worker/served_function.h"

namespace dalang::worker {

/// What an `error` reply says.
struct ServedFault {
  std::string kind;
  std::string message;
  std::optional<size_t> function;
};

/// The exception that is being handled, as a fault outside the user's code.
ServedFault current_fault(std::optional<size_t> function);

/// Its members throw ServedFault. After that it is only good for being dropped.
class ServedChain {
 public:
  /// Adds a function that takes what the last one gives, and so many broadcasts.
  void add(std::unique_ptr<ServedFunction> function, size_t broadcasts);
  const std::vector<Field>& fields() const { return places_.back()->function->fields(); }
  /// The objects that the last function gives, if there is one and it does.
  const ElementType* gives() const { return places_.empty() ? nullptr : places_.back()->function->gives(); }

  void broadcast(size_t function, size_t position, IpcRows rows);
  std::vector<FunctionFigures> call(const std::vector<Batch>& rows, const Chain::Give& give);
  std::vector<FunctionFigures> flush(const Chain::Give& give);

 private:
  using Clock = std::chrono::steady_clock;

  /// A function, and the outlet that leads to the next.
  struct Place final : ServedOutlet {
    Place(ServedChain& chain, std::unique_ptr<ServedFunction> function, size_t broadcasts);

    void push(const Elements& objects) override;
    void give(Batch rows) override;
    void run(const std::function<void()>& code) override;
    void take(const Batch& rows);
    /// Passes on the objects that were waiting to fill a batch.
    void drain();
    void pass_on(Batch rows);

    ServedChain& chain;
    size_t index;
    std::unique_ptr<ServedFunction> function;
    std::vector<bool> has_broadcast;
    Place* next = nullptr;
    bool passes_objects = false;
    std::unique_ptr<ElementBuffer> waiting;
    size_t waiting_bytes = 0;
    FunctionFigures figures;
  };

  void begin(const Chain::Give& give);
  std::vector<FunctionFigures> end(bool flushes);
  /// Charges the time of `work` to `place`, or to nobody if that is null, and blames it for what `work` throws.
  template <class Work>
  void within(Place* place, bool is_users, const Work& work);
  void switch_to(Place* place);

  std::vector<std::unique_ptr<Place>> places_;
  const Chain::Give* give_ = nullptr;
  Place* running_ = nullptr;
  Clock::time_point since_;
  /// The first one. It unwinds through the functions before it, which may catch it or throw another.
  std::optional<ServedFault> fault_;
};

}  // namespace dalang::worker
