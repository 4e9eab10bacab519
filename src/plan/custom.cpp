#include "dalang/plan/custom.h"

namespace dalang {

NodePtr make_extension(std::shared_ptr<const CustomOperator> op, Nodes inputs,
                       const std::vector<std::vector<Column>>& columns, Hints hints, ColumnFactory& factory) {
  Extension extension{.hints = std::move(hints)};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op->reads.empty()) {
      extension.sources.push_back(make_refs(columns[i]));
      continue;
    }
    Exprs& refs = extension.sources.emplace_back();
    for (size_t field : op->reads.at(i)) refs.push_back(make_ref(columns[i].at(field)));
  }
  for (const auto& field : op->fields) extension.columns.push_back(factory.make(field.name, field.type));
  extension.op = std::move(op);
  return make_node(std::move(extension), std::move(inputs));
}

}  // namespace dalang
