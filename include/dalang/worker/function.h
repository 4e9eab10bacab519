// Functions that run in other processes. docs/workers.md is the guide, and docs/worker-protocol.md has the messages.
#pragma once

#include "dalang/platform/plugin.h"

namespace DALANG_API dalang {
namespace worker {

/// One function, as a worker is told of it.
struct Call {
  std::string name;   ///< What the worker knows it by. Empty if the payload alone describes it.
  std::string label;  ///< For messages.
  Arguments arguments;
  std::shared_ptr<const std::string> payload;  ///< Null for none.
  size_t broadcasts = 0;
};

/// A function in a chain, with the fields of what it takes and gives.
struct Link {
  Call call;
  std::vector<Field> input;
  std::vector<Field> output;
};

/// Functions of which each takes what the one before it gives, open in one process. One thread uses it at a time.
/// Its members throw FunctionError, DataError and QueryError as the worker reports, and Cancelled once `stop` is set.
class Chain {
 public:
  using Give = std::function<void(Batch)>;

  virtual ~Chain() = default;
  virtual void broadcast(size_t function, size_t position, const std::vector<Field>& fields,
                         const std::vector<Batch>& rows, const std::stop_token& stop) = 0;
  /// These let pass what `give` throws, and add to `figures`, which has an entry for each function.
  virtual void call(const Batch& rows, const Give& give, std::vector<FunctionFigures>& figures,
                    const std::stop_token& stop) = 0;
  virtual void flush(const Give& give, std::vector<FunctionFigures>& figures, const std::stop_token& stop) = 0;
};

struct Outfit;

/// A kind of worker. Functions fuse, and share processes, if their programs have equal commands, environments
/// and files.
struct Program {
  std::string name;  ///< For messages.
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  ///< Besides this process's.
  double start_ms = 10;                            ///< What starting one is expected to take.
  std::vector<std::string> cluster_command{};      ///< If not empty, what runs on a cluster in place of `command`.
  std::vector<std::string> files{};                ///< The files and folders that go there with it.
  /// If set, it tells in place of those two what these functions need on a cluster. See outfit.h.
  std::function<Outfit(const std::vector<Call>& calls)> outfit{};
};

/// An operator's function for the `worker` platform, and for a host_plugin(). The operator's first input is the
/// function's, and its others are broadcasts. If its order is None, the function may hold rows back until a flush.
/// Otherwise its rows leave in the order in which their input arrived.
struct Function : Implementation {
  std::shared_ptr<const Program> program;  ///< Null if it cannot leave this process. See CustomOperator::stays_because.
  Call call;
  /// For each input, the fields that it reads. Without them it gets the names of the plan's columns, in which a rewrite
  /// may have undone a renaming.
  std::vector<std::vector<Field>> inputs;
  std::string host;                        ///< The kind of the host_plugin() that can run it in this process, if any.
  std::shared_ptr<const void> host_state;  ///< What that needs besides the payload.
  double cost_ns = 10;                     ///< For each input row, until a hint or a measurement says better.
  /// For each row, what the worker spends on taking or giving it at an end of a chain.
  double crossing_ns = 0;
  /// Its input is sorted by its first field, a Blob that is never NULL, and rows that agree in it come in one call.
  bool whole_runs = false;
  /// It may give rows at a flush without having taken any, so a cluster must flush it once even if its input is empty.
  bool gives_from_nothing = false;
  /// The operator's last field is not the function's. Its host adds it: an Int64 that grows with the order of the rows,
  /// maybe with gaps. The operator's order is then Fixed, and its chain ends with it.
  bool positions = false;
};

/// What a FunctionError nests when the function failed in a worker.
class Failure : public std::runtime_error {
 public:
  Failure(const std::string& message, std::string trace, std::string exception)
      : std::runtime_error(message), trace(std::move(trace)), exception(std::move(exception)) {}

  std::string trace;
  std::string exception;  ///< In a form that the worker's language can rebuild, or empty.
};

/// Opens a chain in this process. `functions` has the Function of each link.
using OpenChain = std::function<std::unique_ptr<Chain>(const std::vector<Link>& links,
                                                       const std::vector<const Function*>& functions)>;

/// A platform of this kind, which runs the functions that name it as their host in this process, on one core.
Plugin host_plugin(std::string kind, OpenChain open);

}  // namespace worker
}  // namespace DALANG_API dalang
