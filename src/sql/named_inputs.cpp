#include "sql/named_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dalang/text.h"

namespace dalang {

std::vector<std::string> InputTables::names() const {
  std::vector<std::string> names;
  for (const auto& input : inputs_) names.push_back(input.name);
  return names;
}

void InputTables::resolve(std::vector<TableReference>& references, const QueryText& text) {
  for (auto& reference : references) {
    if (reference.kind == TableName::Kind::Call || reference.parts.size() != 1 || reference.is_parameter) continue;
    const auto input = std::ranges::find_if(
        inputs_, [&](const NamedInput& named) { return equals_ignoring_case(named.name, reference.parts[0]); });
    if (input == inputs_.end()) continue;
    Relation rows = input->read();
    auto table = std::make_shared<SourceTable>();
    table->name = input->name;
    table->fields = distinguish(rows.fields(), text);
    reference.kind = TableName::Kind::Name;
    reference.table = table;
    uses_[table] = {&*input, std::move(rows)};
  }
}

/// Columns of one name can pass through `*`, under other names for the time being. Naming one would pick either.
std::vector<Field> InputTables::distinguish(const std::vector<Field>& fields, const QueryText& text) {
  std::map<std::string, int> counts;
  for (const auto& field : fields) ++counts[to_lower(field.name)];
  std::vector<Field> distinct = fields;
  for (auto& field : distinct) {
    const std::string name = field.name;
    if (counts.at(to_lower(name)) == 1) continue;
    for (const auto& token : text.tokens()) {
      if (!token.is_name() || token.kind == Token::Kind::String || !equals_ignoring_case(token.text, name)) continue;
      throw text.error_at(
          token.start, fmt::format("an input has several columns called \"{}\". Rename them first.", printable(name)));
    }
    for (size_t n = real_names_.size() + 1; !counts.emplace(to_lower(field.name), 1).second; ++n) {
      field.name = fmt::format("{}:{}", name, n);
    }
    real_names_[field.name] = name;
  }
  return distinct;
}

Relation InputTables::splice(const Relation& query) {
  if (uses_.empty()) return query;
  Relation spliced = replace_nodes(query, [&](const NodePtr& node, const Node&) -> std::optional<Relation> {
    const auto* scan = node->as<Scan>();
    const auto use = scan != nullptr ? uses_.find(scan->table) : uses_.end();
    if (use == uses_.end()) return std::nullopt;
    // Binding copies some subqueries, and so may scan a table twice.
    auto& [input, unused] = use->second;
    return unused ? std::exchange(unused, std::nullopt) : input->read();
  });
  for (auto& column : spliced.columns) {
    if (const auto real = real_names_.find(column.name); real != real_names_.end()) column.name = real->second;
  }
  return spliced;
}

}  // namespace dalang
