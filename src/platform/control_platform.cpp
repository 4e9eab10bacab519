#include "platform/placed_plan.h"

namespace dalang {
namespace {

class ControlPlatform : public Platform {
 public:
  /// No source can have this name.
  std::string name() const override { return "loop driver"; }
  std::string kind() const override { return "native"; }

  std::optional<std::string> refusal(const Node& node) override {
    return is_control(node) ? std::nullopt : std::optional("it only drives loops");
  }
  std::vector<Method> methods(const NodePtr& /*node*/, Estimates& /*estimates*/) override { return {{}}; }
  Rates rates() override { return {}; }
  std::vector<Conversion> conversions() override {
    const auto free = [](const Shipment& /*shipment*/) { return Cost{}; };
    return {{Channel::output_of(name()), Channel::stream(), true, free},
            {Channel::stream(), Channel::input_of(name()), true, free},
            {Channel::table(), Channel::input_of(name()), true, free}};
  }

  std::string describe(const Fragment& /*fragment*/) override { return ""; }
  void run(const Fragment& /*fragment*/, StageIo& /*io*/) override {
    throw InternalError("a loop's stage was run outside its loop");
  }
};

}  // namespace

Platform& control_platform() {
  static ControlPlatform platform;
  return platform;
}

bool is_control(const Node& node) {
  return node.is<Loop>() || node.is<LoopVariable>() || node.is<Held>() || node.is<Results>();
}

}  // namespace dalang
