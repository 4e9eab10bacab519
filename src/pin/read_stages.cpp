#include <fmt/format.h>

#include <algorithm>

#include "optimizer/place/memory_tables.h"
#include "optimizer/place/only_read.h"
#include "pin/channels.h"
#include "pin/shape.h"
#include "pin/stages.h"

namespace dalang::pinning {
namespace {

void require(bool holds, const char* problem) {
  if (!holds) throw DamagedPin(problem);
}

class StageReader {
 public:
  StageReader(const ProgramParts& parts, const Json& constants, const std::vector<PlatformChoice>& platforms)
      : parts_(parts), constants_(constants), platforms_(platforms) {}

  PlacedPlan read(const Json& document) && {
    reading("its stages", [&] {
      for (const Json& json : list_at(document, "stages")) {
        reading(current(), [&] { plan_.stages.push_back(read_stage(json)); });
      }
    });
    reading("its results", [&] {
      for (const Json& json : list_at(document, "results")) plan_.results.push_back(read_result(json));
    });
    for (size_t i = 0; i < plan_.stages.size(); ++i) {
      reading(fmt::format("stage {}", i), [&] {
        check_loop(i);
        check_readers(i);
      });
    }
    check_only_reads();
    reading("its estimate or its notes", [&] { read_explanation(document); });
    return std::move(plan_);
  }

 private:
  std::string current() const { return fmt::format("stage {}", plan_.stages.size()); }

  const PlatformChoice* platform_named(const Json& name) const {
    const auto found = std::ranges::find_if(platforms_, [&](const auto& own) { return name == own.platform->name(); });
    return found != platforms_.end() ? &*found : nullptr;
  }

  PlatformChoice platform_of(const Json& stage) const {
    if (!stage.contains("source")) return {&control_platform(), true};
    const auto kind = stage.at("platform").get<std::string>();
    const std::string place = fmt::format("{} runs on the {} platform {}", current(), kind, stage["source"].dump());
    const PlatformChoice* choice = platform_named(stage["source"]);
    if (choice == nullptr) no_longer_applies(place + ", which is not attached");
    if (choice->platform->kind() != kind) {
      no_longer_applies(fmt::format("{}, which is now of the kind {}", place, choice->platform->kind()));
    }
    return *choice;
  }

  Stage read_stage(const Json& json) {
    const PlatformChoice choice = platform_of(json);
    const Json& estimate = json.at("estimate");
    Stage stage;
    stage.platform = choice.platform;
    stage.on_cluster = choice.cluster;
    stage.held = json.value("held", false);
    stage.rows = {read_estimate(estimate.at("rows")), read_estimate(estimate.at("low")),
                  read_estimate(estimate.at("high")), read_estimate(estimate.at("confidence"))};
    stage.estimated_ms = read_estimate(estimate.at("ms"));
    if (json.contains("loop")) stage.loop = json["loop"].get<size_t>();

    const Nodes nodes = read_operators(json.at("operators"), parts_, constants_);
    Fragment& fragment = stage.fragment;
    fragment.root = nodes.back();
    fragment.estimated_rows = stage.rows.expected;
    fragment.repeated = stage.loop.has_value();
    for (const Json& input : list_at(json, "inputs")) add_input(input, choice, stage);
    if (json.contains("output")) fragment.output = read_output(json["output"], stage);
    for (size_t i = 0; i < nodes.size(); ++i) {
      check_operator(*nodes[i], fragment, choice);
      const Json own = json["operators"][i].value("estimate", Json());
      if (own.is_null()) continue;
      fragment.estimates[nodes[i].get()] = {read_estimate(own.at("rows")), own.value("uses_index", false)};
    }
    return stage;
  }

  [[noreturn]] void lacks_channel(const char* verb, const std::string& channel, const std::string& platform) const {
    no_longer_applies(fmt::format(R"({} {} rows through the channel "{}", which {} does not offer for them now)",
                                  current(), verb, channel, platform));
  }

  Channel read_output(const Json& json, const Stage& stage) const {
    const auto name = json.at("channel").get<std::string>();
    const auto owner = json.value("source", std::string());
    Platform* platform = stage.platform;
    // The rows of a loop or a variable are where its platform's stages leave theirs.
    if (platform == &control_platform()) {
      const PlatformChoice* holder = platform_named(owner);
      if (holder == nullptr) lacks_channel("gives", name, owner);
      platform = holder->platform;
    }
    const auto channel = output_channel(*platform, owner, name, stage.fragment.root->columns);
    if (!channel) lacks_channel("gives", name, platform->name());
    return *channel;
  }

  void add_input(const Json& json, const PlatformChoice& choice, Stage& stage) {
    const Json& from = json.at("from");
    element_at(plan_.stages, from, "earlier stage");
    const Stage& producer = plan_.stages[from.get<size_t>()];
    const std::vector<Column>& columns = producer.fragment.root->columns;
    const auto name = json.at("channel").get<std::string>();
    const bool direct = json.value("direct", false);
    const auto channel = direct ? direct_channel(producer, name, choice, stage.producers.size())
                                : input_channel(*stage.platform, name, columns);
    if (!channel) lacks_channel("takes", name, stage.platform->name());
    stage.producers.push_back(from.get<size_t>());
    stage.fragment.inputs.push_back({.columns = columns,
                                     .channel = *channel,
                                     .estimated_rows = read_estimate(json.at("rows")),
                                     .ordered = json.value("ordered", false),
                                     .lasting = json.value("lasting", false),
                                     .direct = direct});
  }

  std::optional<Channel> direct_channel(const Stage& producer, const std::string& name, const PlatformChoice& consumer,
                                        size_t slot) {
    const Channel& from = producer.fragment.output;
    const PlatformChoice* holder = platform_named(from.owner);
    require(holder != nullptr, "an input is direct, but its rows are with no platform");
    if (consumer.platform == &control_platform()) return from;
    const auto way = direct_way(*holder, from, consumer, name, producer.fragment.root->columns);
    if (!way || (way->needs_no_inputs && !producer.producers.empty())) return std::nullopt;
    if (way->must_be_only_read) only_reads_.emplace_back(plan_.stages.size(), slot);
    return way->last;
  }

  void check_only_reads() const {
    for (const auto& [stage, slot] : only_reads_) {
      if (is_only_read(plan_, stage, slot, platforms_)) continue;
      const Stage& reader = plan_.stages[stage];
      no_longer_applies(fmt::format(
          R"(stage {} takes rows through the channel "{}", which is only for a job that uses {} in no other way)",
          stage, reader.fragment.inputs[slot].channel.name, plan_.stages[reader.producers[slot]].platform->name()));
    }
  }

  void check_operator(const Node& node, const Fragment& fragment, const PlatformChoice& choice) const {
    Platform& platform = *choice.platform;
    if (const auto* input = node.as<Input>()) {
      const std::vector<Column>& given = element_at(fragment.inputs, input->slot, "input").columns;
      require(std::ranges::equal(input->columns, given, {}, &Column::type, &Column::type),
              "an input has other columns than the stage that fills it");
      return;
    }
    require(!is_control(node) || (&platform == &control_platform() && &node == fragment.root.get()),
            "a loop or a variable is not alone in its stage");
    const auto* scan = node.as<Scan>();
    const bool scans_own = scan != nullptr && scan->table->platform == platform.name();
    if (scan != nullptr && !scans_own && !platform.also_scans(*scan->table)) {
      require(choice.cluster, "it scans a table of another platform");
      no_longer_applies(
          fmt::format("{} scans {} on {}, which cannot read it now", current(), scan->table->name, platform.name()));
    }
    if (!scans_own && !choice.may_compute && !is_source(node, choice)) {
      no_longer_applies(fmt::format("{} runs `{}` on {}, which is not among the platforms that may compute", current(),
                                    operator_summary(node), platform.name()));
    }
    if (const auto reason = platform.refusal(node)) {
      no_longer_applies(fmt::format("{} runs `{}` on {}, which now refuses it: {}", current(), operator_summary(node),
                                    platform.name(), *reason));
    }
  }

  PlacedResult read_result(const Json& json) const {
    const Node& root = *element_at(plan_.stages, json.at("stage"), "stage").fragment.root;
    PlacedResult result{.stage = json["stage"].get<size_t>(), .ordered = json.value("ordered", false)};
    for (const Json& position : list_at(json, "positions")) element_at(root.columns, position, "column");
    if (json.contains("positions")) result.positions = json["positions"].get<std::vector<size_t>>();
    return result;
  }

  void check_loop(size_t index) const {
    const Stage& stage = plan_.stages[index];
    const auto* variable = stage.fragment.root->as<LoopVariable>();
    require(variable == nullptr || stage.loop, "its variable is in no loop");
    if (!stage.loop) return;
    const auto* loop = element_at(plan_.stages, *stage.loop, "stage").fragment.root->as<Loop>();
    require(loop != nullptr && *stage.loop > index, "its loop is no later stage with a loop");
    if (variable == nullptr || variable->kind == LoopVariable::Kind::Iteration) return;
    require(variable->loop == loop->id && variable->variable < loop->variables(), "its loop has no such variable");
    for (const size_t field : variable->fields) element_at(loop->sources[variable->variable], field, "column");
  }

  void check_readers(size_t index) const {
    const Stage& stage = plan_.stages[index];
    const auto results = std::ranges::count(plan_.results, index, &PlacedResult::stage);
    int64_t readers = 0;
    bool must_be_held = stage.loop.has_value();
    for (const Stage& reader : plan_.stages) {
      for (size_t slot = 0; slot < reader.producers.size(); ++slot) {
        if (reader.producers[slot] != index) continue;
        must_be_held |= ++readers > 1 || reader.loop || reader.fragment.root->is<Loop>() ||
                        reader.fragment.inputs[slot].channel != Channel::stream();
      }
    }
    require(results == 0 || (results == 1 && readers == 0 && !stage.loop), "its rows are a result and have other uses");
    require(results + readers > 0, "nothing reads its rows");
    require(stage.held || !must_be_held, "its rows are read as if they were held");
  }

  void read_explanation(const Json& document) {
    const Json& estimate = document.at("estimate");
    plan_.estimated_ms = read_estimate(estimate.at("ms"));
    plan_.estimated_cost = read_estimate(estimate.at("cost"));
    plan_.rank = estimate.at("rank").get<size_t>();
    plan_.exact_search = estimate.at("exact_search").get<bool>();
    for (const Json& note : list_at(document, "notes")) {
      const PlatformChoice* choice = platform_named(note.value("source", Json()));
      if (choice == nullptr && note.contains("source")) continue;
      plan_.notes.push_back({note.at("op").get<std::string>(), note.at("about").get<std::string>(),
                             choice != nullptr ? choice->platform : nullptr, note.at("reason").get<std::string>()});
    }
  }

  const ProgramParts& parts_;
  const Json& constants_;
  const std::vector<PlatformChoice>& platforms_;
  PlacedPlan plan_;
  std::vector<std::pair<size_t, size_t>> only_reads_;  ///< Stages and their slots.
};

}  // namespace

PlacedPlan read_stages(const Json& document, const ProgramParts& parts, const Json& constants,
                       const std::vector<PlatformChoice>& platforms) {
  return StageReader(parts, constants, platforms).read(document);
}

}  // namespace dalang::pinning
