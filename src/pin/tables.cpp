#include "pin/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dalang/text.h"
#include "pin/values.h"

namespace dalang::pinning {
namespace {

using FieldSet = std::set<size_t>;
using FieldList = std::vector<size_t>;

struct TableNeeds {
  FieldSet read;
  std::set<FieldList> indexes;  ///< The first fields of each.
};

bool all_among(const FieldList& fields, const FieldSet& among) {
  return std::ranges::all_of(fields, [&](size_t field) { return among.contains(field); });
}

/// Costs do not say which index a scan was priced on, so this is each that its filters or its stage's joins could use.
void add_lookups(const Scan& scan, const Fragment& fragment, TableNeeds& needs) {
  ColumnSet compared;
  for (const auto& filter : scan.filters) collect_columns(*filter, compared);
  for (const auto& node : post_order(fragment.root)) {
    if (node->is<Join>()) for_each_expr(node->op, [&](const ExprPtr& expr) { collect_columns(*expr, compared); });
  }
  FieldSet fields;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    if (compared.contains(scan.columns[i].id)) fields.insert(scan.fields[i]);
  }
  for (const Index& index : scan.table->indexes) {
    const auto end = std::ranges::find_if(index.fields, [&](size_t field) { return !fields.contains(field); });
    if (end != index.fields.begin()) needs.indexes.emplace(index.fields.begin(), end);
  }
}

std::vector<TableNeeds> needs_of(const ProgramParts& parts, const PlanShape& shape, const PlacedPlan& placed) {
  std::vector<TableNeeds> needs(parts.tables.size());
  const auto add_read = [&](const Node& node) -> TableNeeds* {
    const auto* scan = node.as<Scan>();
    const auto number = scan != nullptr ? parts.number_of(*scan->table) : std::nullopt;
    if (!number) return nullptr;
    needs[*number].read.insert(scan->fields.begin(), scan->fields.end());
    return &needs[*number];
  };
  for (const auto& op : shape) add_read(*op.node);
  for (const Stage& stage : placed.stages) {
    for (const auto& node : post_order(stage.fragment.root)) {
      TableNeeds* own = add_read(*node);
      const auto estimate = stage.fragment.estimates.find(node.get());
      if (own == nullptr || estimate == stage.fragment.estimates.end() || !estimate->second.uses_index) continue;
      add_lookups(*node->as<Scan>(), stage.fragment, *own);
    }
  }
  return needs;
}

/// Those that are about `fields` alone, or all.
Constraints constraints_of(const SourceTable& table, const FieldSet* fields = nullptr) {
  Constraints constraints;
  for (size_t i = 0; i < table.fields.size(); ++i) {
    if (!table.fields[i].nullable && (fields == nullptr || fields->contains(i))) constraints.not_null.insert(i);
  }
  for (const Index& index : table.indexes) {
    if (index.unique && (fields == nullptr || all_among(index.fields, *fields)))
      constraints.unique.push_back(index.fields);
  }
  return constraints;
}

/// Takes the constraints away one by one, and puts back each without which the shape changes.
std::vector<Constraints> relied_on(const PinnedJob& job, const ProgramParts& parts, const PlanShape& shape) {
  const auto suffice = [&](const std::vector<Constraints>& constraints) {
    const PlanShape other = shape_of(rewrite_under(job.program.plan, constraints, parts, job.options), parts);
    return std::ranges::equal(shape, other, {}, &OperatorShape::digest, &OperatorShape::digest);
  };
  std::vector<Constraints> kept(parts.tables.size());
  if (suffice(kept)) return kept;
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = constraints_of(*parts.tables[i]);
  for (Constraints& own : kept) {
    const Constraints all = std::exchange(own, {});
    if (suffice(kept)) continue;
    own = all;
    for (const size_t field : all.not_null) {
      own.not_null.erase(field);
      if (!suffice(kept)) own.not_null.insert(field);
    }
    for (const FieldList& key : all.unique) {
      std::erase(own.unique, key);
      if (!suffice(kept)) own.unique.push_back(key);
    }
  }
  return kept;
}

Json names_json(const SourceTable& table, const FieldList& fields) {
  Json names = Json::array();
  for (const size_t field : fields) names.push_back(table.fields[field].name);
  return names;
}

std::string columns_digest(const SourceTable& table) {
  Json columns = Json::array();
  for (const Field& field : table.fields) columns.push_back(Json::array({field.name, type_json(field.type)}));
  return digest(columns);
}

Json table_json(const SourceTable& table, TableNeeds needs, const Constraints& constraints) {
  Json json = {{"name", table.name}, {"source", table.platform}, {"all_columns", columns_digest(table)}};
  needs.read.insert(constraints.not_null.begin(), constraints.not_null.end());
  for (const FieldList& key : std::set(constraints.unique.begin(), constraints.unique.end())) {
    needs.read.insert(key.begin(), key.end());
    json["unique"].push_back(names_json(table, key));
  }
  for (const FieldList& index : needs.indexes) json["indexes"].push_back(names_json(table, index));
  for (const size_t field : needs.read) {
    Json column = {{"name", table.fields[field].name}, {"type", type_json(table.fields[field].type)}};
    if (constraints.not_null.contains(field)) column["not_null"] = true;
    json["columns"].push_back(std::move(column));
  }
  return json;
}

/// Whether the name of a path or a table function has the new value of a parameter, where it had the old one.
bool follows_parameters(const std::string& old_name, const std::string& name, const Json& old_parameters,
                        const Json& parameters) {
  const auto has = [](const std::string& text, const Json& value) {
    const std::string spelled = value.is_string() ? replace_all(value.get<std::string>(), "'", "''") : value.dump();
    return value.is_structured() || text.find(spelled) != std::string::npos;
  };
  for (const auto& parameter : parameters.items()) {
    const Json old = old_parameters.value(parameter.key(), parameter.value());
    if (old != parameter.value() && has(old_name, old) && has(name, parameter.value())) return true;
  }
  return false;
}

size_t required_field(const SourceTable& table, const Json& name) {
  const auto field = field_named(table, name.get<std::string>());
  if (!field) no_longer_applies(fmt::format("the table {} has no column {} any more", table.name, name.dump()));
  return *field;
}

FieldList required_fields(const SourceTable& table, const Json& names) {
  FieldList fields;
  for (const Json& name : names) fields.push_back(required_field(table, name));
  return fields;
}

std::string listed(const Json& names) { return "(" + join(names.get<std::vector<std::string>>(), ", ") + ")"; }

}  // namespace

Json tables_json(const PinnedJob& job, const ProgramParts& parts, const PlanShape& shape, const PlacedPlan& placed,
                 bool all_constraints) {
  const std::vector<TableNeeds> needs = needs_of(parts, shape, placed);
  std::vector<Constraints> constraints = relied_on(job, parts, shape);
  Json tables = Json::array();
  for (size_t i = 0; i < needs.size(); ++i) {
    if (all_constraints) {
      Constraints more = constraints_of(*parts.tables[i], &needs[i].read);
      constraints[i].not_null.merge(more.not_null);
      std::ranges::move(more.unique, std::back_inserter(constraints[i].unique));
    }
    tables.push_back(table_json(*parts.tables[i], needs[i], constraints[i]));
  }
  return tables;
}

std::vector<TablePtr> matching_tables(const Json& stored, const std::vector<TablePtr>& found,
                                      const Json& old_parameters, const Json& parameters) {
  std::vector<TablePtr> tables;
  for (const Json& table : stored) {
    const auto name = table.at("name").get<std::string>();
    const auto source = table.at("source").get<std::string>();
    const TablePtr in_place = found.size() == stored.size() ? found[tables.size()] : nullptr;
    const auto same = std::ranges::find_if(
        found, [&](const TablePtr& other) { return other->name == name && other->platform == source; });
    if (in_place && in_place->platform == source &&
        (in_place->name == name || follows_parameters(name, in_place->name, old_parameters, parameters))) {
      tables.push_back(in_place);
    } else if (same != found.end()) {
      tables.push_back(*same);
    } else {
      no_longer_applies(
          fmt::format("it reads the table {} on {}, but the program now {}", name, source,
                      in_place ? fmt::format("reads {} on {}", in_place->name, in_place->platform) : "does not"));
    }
  }
  for (const TablePtr& table : found) {
    if (std::ranges::count(tables, table) > 0) continue;
    no_longer_applies(fmt::format("the program now also reads the table {}", table->name));
  }
  return tables;
}

Constraints check_table(const Json& stored, const SourceTable& table) {
  Constraints constraints;
  for (const Json& column : list_at(stored, "columns")) {
    const size_t position = required_field(table, column.at("name"));
    const Field& field = table.fields[position];
    const std::string place = fmt::format("the column {} of {}", quote_name(field.name), table.name);
    if (const Type type = read_type(column.at("type")); field.type != type) {
      no_longer_applies(fmt::format("{} was {}, and is now {}", place, type.sql(), field.type.sql()));
    }
    if (!column.value("not_null", false)) continue;
    if (field.nullable)
      no_longer_applies(fmt::format("it relies on {} being NOT NULL, which it is not any more", place));
    constraints.not_null.insert(position);
  }
  for (const Json& names : list_at(stored, "unique")) {
    const FieldList& key = constraints.unique.emplace_back(required_fields(table, names));
    const auto proves = [&](const Index& index) {
      return index.unique && all_among(index.fields, {key.begin(), key.end()});
    };
    if (std::ranges::any_of(table.indexes, proves)) continue;
    no_longer_applies(fmt::format("it relies on a unique index on {} of {}, which is gone", listed(names), table.name));
  }
  for (const Json& names : list_at(stored, "indexes")) {
    const FieldList first = required_fields(table, names);
    const auto serves = [&](const Index& index) {
      return std::ranges::mismatch(first, index.fields).in1 == first.end();
    };
    if (std::ranges::any_of(table.indexes, serves)) continue;
    no_longer_applies(fmt::format("it reads {} through an index on {}, which is gone", table.name, listed(names)));
  }
  return constraints;
}

bool has_same_columns(const Json& stored, const SourceTable& table) {
  return stored.at("all_columns") == columns_digest(table);
}

}  // namespace dalang::pinning
