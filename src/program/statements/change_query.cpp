// Each FROM clause gives a query in three layers: the user's expressions, the search for repeated keys, and the casts
// to the table's columns, which need the types that binding the first shows.
#include "program/statements/change_query.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "program/statements/new_rows.h"
#include "program/statements/value_casts.h"

namespace dalang {
namespace {

using Kind = ChangeRows::Action::Kind;

std::string identity_name(size_t index) { return fmt::format("dalang_identity_{}", index); }
std::string named(const std::string& sql, const std::string& name) { return sql + " AS " + name; }

/// The result of the first change whose condition holds. NULL stands for an empty one.
std::string choice(const std::vector<RowChange>& changes, const std::vector<std::string>& results) {
  std::string sql;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string result = results[i].empty() ? "NULL" : results[i];
    if (changes[i].condition.empty()) return i == 0 ? result : fmt::format("CASE{} ELSE {} END", sql, result);
    sql += fmt::format(" WHEN {} THEN {}", changes[i].condition, result);
  }
  return "CASE" + sql + " END";
}

class ChangeSpeller {
 public:
  ChangeSpeller(const ChangeQuery& query, const StatementScope& scope, const WrittenTable& table)
      : query_(query), scope_(scope), table_(table), casts_(table.name, scope.database()) {
    request_.identity_fields = table.identity.size();
    request_.may_repeat = query.may_repeat;
    for (const size_t key : query.row_keys) request_.keys.push_back(table.existing->fields[key].name);
    while (fields_.size() < table.identity.size()) fields_.push_back(identity_name(fields_.size()));
    fields_.emplace_back("dalang_action");
  }

  WriteRecipe spell() && {
    std::vector<std::string> selects;
    for (const PickedRows& pick : query_.picks) selects.push_back(select(pick));
    if (request_.actions.empty()) request_.actions.push_back({Kind::Update, {}});
    const std::string sql =
        fmt::format("SELECT {} FROM ({} {})", join(fields_, ", "), query_.ctes, join(selects, " UNION ALL BY NAME "));
    return fixed_recipe(scope_.step(sql), std::move(request_));
  }

 private:
  /// A value that the first layer computes.
  struct Computed {
    size_t item;
    size_t column;
    size_t field;
    std::string wanted;  ///< The condition under which the column takes it.
  };

  /// One pick's first layer, as it grows.
  struct Layer {
    std::vector<std::string> items;
    std::vector<Computed> values;
    std::vector<std::string> inserts;  ///< The numbers of these actions.
  };

  Assignment add_value(const ColumnValue& value, const std::string& sql, const std::string& wanted, Layer& layer) {
    const std::string& name = table_.existing->fields[value.column].name;
    if (value.sql.empty()) return {name, std::nullopt};
    layer.values.push_back({layer.items.size(), value.column, fields_.size(), wanted});
    layer.items.push_back(named(sql, fields_.emplace_back(value_name(fields_.size()))));
    return {name, fields_.size() - 1};
  }

  Layer first_layer(const PickedRows& pick) {
    Layer layer;
    for (const Field& field : table_.identity) {
      const std::string value = pick.has_target ? quote_name(field.name) : "CAST(NULL AS " + field.type.sql() + ")";
      layer.items.push_back(named(value, identity_name(layer.items.size())));
    }
    const size_t action_item = layer.items.size();
    layer.items.emplace_back();
    std::vector<std::string> numbers;
    for (const RowChange& change : pick.changes) {
      const std::string number = std::to_string(request_.actions.size());
      numbers.push_back(change.kind ? number : change.error.empty() ? "" : "error(" + change.error + ")");
      if (!change.kind) continue;
      if (change.kind == Kind::Insert) layer.inserts.push_back(number);
      ChangeRows::Action action{*change.kind, {}};
      for (const ColumnValue& value : change.values) {
        // It must not fail for a row that another change takes.
        std::vector<std::string> results(numbers.size());
        results.back() = "(" + value.sql + ")";
        const std::string sql = value.is_plain ? results.back() : choice(pick.changes, results);
        action.columns.push_back(
            add_value(value, sql, pick.changes.size() > 1 ? "dalang_action = " + number : "", layer));
      }
      request_.actions.push_back(std::move(action));
    }
    layer.items[action_item] = named("CAST(" + choice(pick.changes, numbers) + " AS INTEGER)", "dalang_action");
    return layer;
  }

  /// Adds the keys to the layer and their action to the request. Gives the condition that a row's key is repeated.
  std::string add_keys(const PickedRows& pick, Layer& layer) {
    ChangeRows::Action repeat{Kind::Repeat, {}};
    std::vector<std::string> partition;
    std::vector<std::string> tests;
    for (const ColumnValue& key : pick.keys) {
      repeat.columns.push_back(add_value(key, "(" + key.sql + ")", "dalang_repeated", layer));
      tests.push_back(partition.emplace_back(fields_.back()) + " IS NOT NULL");
    }
    if (!pick.keys_of_all) {
      tests.push_back(partition.emplace_back("coalesce(dalang_action IN (" + join(layer.inserts, ", ") + "), FALSE)"));
    }
    request_.actions.push_back(std::move(repeat));
    return fmt::format("{} AND count(*) OVER (PARTITION BY {}) > 1", join(tests, " AND "), join(partition, ", "));
  }

  std::string select(const PickedRows& pick) {
    Layer layer = first_layer(pick);
    const bool seeks_repeats = !pick.keys.empty() && (pick.keys_of_all || !layer.inserts.empty());
    const std::string is_repeated = seeks_repeats ? add_keys(pick, layer) : "";
    std::string rows =
        fmt::format("SELECT {}{} {}", pick.is_distinct ? "DISTINCT " : "", join(layer.items, ", "), pick.from);
    const auto bound = scope_.bind(table_, fmt::format("SELECT * FROM ({} {})", query_.ctes, rows));
    if (bound.size() != layer.items.size()) scope_.whole().fail("a value for a column must be one expression.");

    std::vector<std::string> items(fields_.begin(), fields_.begin() + std::ssize(table_.identity) + 1);
    std::vector<std::string> kept;
    const auto acts = [](const RowChange& change) { return change.kind && change.condition.empty(); };
    if (!acts(pick.changes.at(0))) kept.emplace_back("dalang_action IS NOT NULL");
    if (seeks_repeats) {
      rows = fmt::format("SELECT *, {} AS dalang_repeated FROM ({})", is_repeated, rows);
      for (std::string& item : items) {
        const std::string instead = &item == &items.back() ? std::to_string(request_.actions.size() - 1) : "NULL";
        item = fmt::format("CASE WHEN dalang_repeated THEN {0} ELSE {1} END AS {1}", instead, item);
      }
      if (!kept.empty()) kept.emplace_back("dalang_repeated");
    }
    for (const auto& [item, column, field, wanted] : layer.values) {
      const std::string& name = fields_[field];
      const std::string value = casts_.storable(name, bound[item], table_.existing->fields[column]);
      const bool is_safe = value == name || wanted.empty();
      items.push_back(named(is_safe ? value : fmt::format("CASE WHEN {} THEN {} END", wanted, value), name));
    }
    return fmt::format("SELECT {} FROM ({}){}{}", join(items, ", "), rows, kept.empty() ? "" : " WHERE ",
                       join(kept, " OR "));
  }

  const ChangeQuery& query_;
  const StatementScope& scope_;
  const WrittenTable& table_;
  ValueCasts casts_;
  ChangeRows request_;
  std::vector<std::string> fields_;  ///< The names of the rows' fields.
};

}  // namespace

std::vector<SetItem> read_set_items(const SqlPart& list) {
  std::vector<SetItem> items;
  for (SqlPart value : list.split(",")) {
    SqlPart column = value.take_until({"="});
    value.expect("=");
    const auto names = column.take_group();
    if (!names) {
      items.push_back({column, value});
      continue;
    }
    SqlPart rest = value;
    rest.accept("row");
    const auto row = rest.take_group();
    const auto columns = names->split(",");
    if (!row || !rest.empty() || row->contains({"select", "from", "values"})) {
      value.fail("a list of columns takes a list of values in parentheses. Join a subquery with FROM instead.");
    }
    const auto values = row->split(",");
    check_value_count(values.size(), columns.size(), value);
    for (size_t i = 0; i < columns.size(); ++i) items.push_back({columns[i], values[i]});
  }
  return items;
}

ColumnValue value_for(size_t column, const SqlPart& value) {
  return {column, is_default(value) ? "" : value.sql(), value.size() == 1 || value.is_dotted_name()};
}

std::vector<ColumnValue> values_of(const SourceTable& table, const std::vector<SetItem>& items) {
  std::vector<SqlPart> names;
  for (const SetItem& item : items) names.push_back(item.column);
  std::vector<ColumnValue> values;
  for (const size_t column : columns_named(table, names))
    values.push_back(value_for(column, items[values.size()].value));
  return values;
}

void refuse_stars(SqlPart rest) {
  while (!rest.empty()) {
    if (rest.starts_with("columns (") || rest.starts_with(". * ,") || (rest.size() == 2 && rest.starts_with(". *"))) {
      rest.fail("COLUMNS and * are only for queries. Name each column.");
    }
    const bool unpivots = rest.accept("unpivot");
    const auto group = rest.take_group();
    if (!group) {
      rest.take(1);
    } else if (!unpivots && !group->starts_with("from") && !group->contains({"select", "pivot", "unpivot"})) {
      refuse_stars(*group);
    }
  }
}

void refuse_volatile_condition(const SqlPart& condition) {
  for (SqlPart rest = condition; rest.size() > 1; rest.take(1)) {
    if (rest[0].kind != Token::Kind::Word || !rest[1].is('(') || rest.starts_with("error")) continue;
    if (!is_volatile(*make_test(to_lower(rest[0].text), {}))) continue;
    rest.fail("this condition cannot take a volatile function. Compute it in the source's query.");
  }
}

std::string is_matched(const WrittenTable& table) { return quote_name(table.identity.at(0).name) + " IS NOT NULL"; }

WriteRecipe ChangeQuery::recipe(const StatementScope& scope, const WrittenTable& table) const {
  return ChangeSpeller(*this, scope, table).spell();
}

}  // namespace dalang
