// What all hosts of workers share: which functions are called as one, what they cost, and when broadcasts change.
#pragma once

#include "dalang/worker/function.h"

namespace DALANG_API dalang {
namespace worker {

/// Functions of which each takes what the one before it gives.
struct FusedFunctions {
  std::vector<const Node*> nodes;
  std::vector<const Function*> functions;
  std::vector<Link> links;

  /// If so, none holds rows back.
  bool keeps_order() const;
  std::vector<Call> calls() const;
};

/// The rules of one platform: one that starts workers, or a host_plugin().
class Fusion {
 public:
  /// With no host, it is for processes.
  explicit Fusion(std::string host) : host_(std::move(host)) {}

  /// Null unless the node has a function that can run here.
  const Function* function_of(const Node& node) const;
  /// Whether the node's function joins the chain of its first input, when both are here.
  bool joins_input(const Node& node) const;
  /// The chains of a fragment, inputs first.
  std::vector<FusedFunctions> chains(const NodePtr& root) const;
  FusedFunctions chain_ending_at(const Node& last) const;

 private:
  std::string host_;
};

/// What functions take for each row of their input: a hint's time, else a measured one, else their own guess.
class RowTimes {
 public:
  /// Notes what has been measured of the node's function.
  void learn(const NodePtr& node, Estimates& estimates);
  double ns(const Node& node, const Function& function) const;

 private:
  std::map<const CustomOperator*, double> measured_ns_;
};

/// Follows the runs of one fragment, so that a broadcast is sent again only when it has changed.
class RowVersions {
 public:
  void begin_run(const StageIo& io);
  /// The last run in which the rows of this node of the fragment may have changed. Runs count from 1.
  uint64_t of(const NodePtr& source) const;

 private:
  uint64_t runs_ = 0;
  std::vector<uint64_t> changed_in_;  ///< By slot.
};

bool is_same_program(const Program& a, const Program& b);
/// What the function is told that it reads of an input.
std::vector<Field> input_fields(const Extension& extension, const Function& function, size_t input);
void add_figures(const FunctionFigures& some, FunctionFigures& total);

}  // namespace worker
}  // namespace DALANG_API dalang
