#include "program/input_order.h"

#include <algorithm>
#include <cstdint>

namespace dalang {

InputOrder inputs_first(const std::vector<std::vector<size_t>>& inputs) {
  enum class State : uint8_t { New, OnPath, Done };
  std::vector<State> states(inputs.size(), State::New);
  std::vector<size_t> next_input(inputs.size(), 0);
  InputOrder result;
  for (size_t start = 0; start < inputs.size(); ++start) {
    if (states[start] == State::Done) continue;
    for (std::vector<size_t> path = {start}; !path.empty();) {
      const size_t current = path.back();
      states[current] = State::OnPath;
      if (next_input[current] == inputs[current].size()) {
        states[current] = State::Done;
        result.order.push_back(current);
        path.pop_back();
        continue;
      }
      const size_t input = inputs[current][next_input[current]++];
      if (states[input] == State::OnPath) return {.cycle = {std::ranges::find(path, input), path.end()}};
      if (states[input] == State::New) path.push_back(input);
    }
  }
  return result;
}

std::string cycle_text(const std::vector<size_t>& cycle, const std::function<std::string(size_t)>& name) {
  constexpr size_t kMostShown = 8;
  std::string text = name(cycle[0]) + " reads ";
  for (size_t i = 1; i < std::min(cycle.size(), kMostShown); ++i) text += name(cycle[i]) + ", which reads ";
  return text + (cycle.size() > kMostShown ? "others, and those read " : "") + name(cycle[0]);
}

}  // namespace dalang
