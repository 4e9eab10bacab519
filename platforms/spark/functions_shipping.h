// Gets workers to the executors, and knows what that will take.
#pragma once

#include <list>
#include <mutex>

#include "functions.h"
#include "functions_shim.h"

namespace dalang::spark {

/// The workers of one job. Many threads may use it.
class WorkerShipping {
 public:
  WorkerShipping(ClusterJob& job, std::shared_ptr<ExecutorSupplies> supplies)
      : job_(job), supplies_(std::move(supplies)) {}

  /// Says that the function may run. Its worker is then packed with what it needs, as for the job's other functions.
  void expect(const worker::Function& function);
  /// The function's share of the time until its worker runs on the executors. It does not talk to Spark.
  double start_ms(const worker::Function& function);
  /// Sends the chain's worker, unless the session has it. Throws Error if the executors' Python cannot host it.
  ShippedWorker ship(const worker::FusedFunctions& chain, const std::stop_token& stop);

 private:
  struct Needs {
    std::shared_ptr<const worker::Program> program;
    std::set<const worker::Function*> functions{};
    std::vector<worker::Call> calls{};
    std::optional<worker::Outfit> outfit{};
    std::optional<double> start_ms{};
    std::optional<ShippedWorker> shipped{};
  };

  Needs& needs_of(const worker::Function& function);
  const worker::Outfit& outfit_of(Needs& needs, const std::stop_token& stop);
  double expected_start_ms(Needs& needs);
  ShippedWorker send(Needs& needs, const std::stop_token& stop);

  ClusterJob& job_;
  std::shared_ptr<ExecutorSupplies> supplies_;
  std::mutex mutex_;  ///< Guards what follows.
  std::list<Needs> needs_;
};

}  // namespace dalang::spark
