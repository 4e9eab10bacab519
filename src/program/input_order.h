// Orders operators that were given in any order, as in a JSON plan or a graph.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace dalang {

struct InputOrder {
  std::vector<size_t> order;  ///< Each operator after its inputs, unless there is a cycle.
  std::vector<size_t> cycle;  ///< Each of these reads the next, and the last reads the first.
};

/// `inputs` has the positions of each operator's inputs. It does not recurse.
InputOrder inputs_first(const std::vector<std::vector<size_t>>& inputs);

/// "a reads b, which reads a"
std::string cycle_text(const std::vector<size_t>& cycle, const std::function<std::string(size_t)>& name);

}  // namespace dalang
