#include "pin/shape.h"
#include "pin/stages.h"

namespace dalang::pinning {
namespace {

void add_flag(Json& json, const char* key, bool value) {
  if (value) json[key] = true;
}

Json input_json(const FragmentInput& input, size_t producer) {
  Json json = {{"from", producer}, {"channel", input.channel.name}, {"rows", estimate_json(input.estimated_rows)}};
  add_flag(json, "ordered", input.ordered);
  add_flag(json, "lasting", input.lasting);
  add_flag(json, "direct", input.direct);
  return json;
}

Json stage_json(const Stage& stage, const ProgramParts& parts, const Spelling& spelling) {
  const Fragment& fragment = stage.fragment;
  const Cardinality& rows = stage.rows;
  Json json = {{"platform", stage.platform->kind()},
               {"estimate",
                {{"rows", estimate_json(rows.expected)},
                 {"low", estimate_json(rows.low)},
                 {"high", estimate_json(rows.high)},
                 {"confidence", estimate_json(rows.confidence)},
                 {"ms", estimate_json(stage.estimated_ms)}}}};
  if (stage.platform != &control_platform()) json["source"] = stage.platform->name();
  if (const std::string sql = stage.platform->describe(fragment); !sql.empty()) json["sql"] = lines_json(sql);
  add_flag(json, "held", stage.held);
  if (const Channel& output = fragment.output; output != Channel::stream()) {
    json["output"]["channel"] = output.name;
    if (!output.owner.empty()) json["output"]["source"] = output.owner;
  }
  if (stage.loop) json["loop"] = *stage.loop;
  for (size_t slot = 0; slot < stage.producers.size(); ++slot) {
    json["inputs"].push_back(input_json(fragment.inputs.at(slot), stage.producers[slot]));
  }
  write_operators(post_order(fragment.root), parts, spelling, [&](const NodePtr& node, Json op) {
    op["about"] = operator_summary(*node);
    if (const auto found = fragment.estimates.find(node.get()); found != fragment.estimates.end()) {
      op["estimate"]["rows"] = estimate_json(found->second.rows);
      add_flag(op["estimate"], "uses_index", found->second.uses_index);
    }
    json["operators"].push_back(std::move(op));
  });
  return json;
}

}  // namespace

void write_stages(const PlacedPlan& plan, const ProgramParts& parts, const Spelling& spelling, Json& document) {
  Json& stages = document["stages"];
  for (const Stage& stage : plan.stages) {
    Json json = stage_json(stage, parts, spelling);
    json["id"] = stages.size();
    stages.push_back(std::move(json));
  }
  for (const PlacedResult& result : plan.results) {
    Json json = {{"stage", result.stage}};
    if (result.positions) json["positions"] = *result.positions;
    add_flag(json, "ordered", result.ordered);
    document["results"].push_back(std::move(json));
  }
  for (const PlacementNote& note : plan.notes) {
    Json json = {{"op", note.operator_name}, {"about", note.detail}, {"reason", note.reason}};
    if (note.platform != nullptr) json["source"] = note.platform->name();
    document["notes"].push_back(std::move(json));
  }
  document["estimate"] = {{"ms", estimate_json(plan.estimated_ms)},
                          {"cost", estimate_json(plan.estimated_cost)},
                          {"rank", plan.rank},
                          {"exact_search", plan.exact_search}};
}

}  // namespace dalang::pinning
