// Which of a plan's functions are called as one.
#pragma once

#include "dalang/worker/function.h"

namespace dalang::worker {

/// Functions of which each takes what the one before it gives.
struct FusedFunctions {
  std::vector<const Node*> nodes;
  std::vector<const Function*> functions;
  std::vector<Link> links;

  /// If so, none holds rows back.
  bool keeps_order() const;
  std::vector<Call> calls() const;
};

/// The rules of one platform: `worker`, or a host.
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

 private:
  FusedFunctions chain_ending_at(const Node& last) const;

  std::string host_;
};

bool is_same_program(const Program& a, const Program& b);
/// What the function is told that it reads of an input.
std::vector<Field> input_fields(const Extension& extension, const Function& function, size_t input);
void add_figures(const FunctionFigures& some, FunctionFigures& total);

}  // namespace dalang::worker
