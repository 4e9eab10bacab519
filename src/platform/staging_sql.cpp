#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"

namespace dalang {
namespace {

std::string staged_value(size_t column) { return "s." + StagingSql::column_name(column); }
std::string table_value(const std::string& name) { return "t." + quote_name(name); }

std::vector<std::string> staged_values(size_t count) {
  std::vector<std::string> values;
  while (values.size() < count) values.push_back(staged_value(values.size()));
  return values;
}

/// Its row has the position of a Repeat action or NULL, and then the values of CheckedWrite::shown_keys().
struct RepeatSearch {
  std::string action;
  std::vector<std::string> values;
  std::string from;
};

std::vector<std::string> selects_of(std::vector<RepeatSearch> searches, const std::string& text_type) {
  size_t width = 0;
  for (const auto& search : searches) width = std::max(width, search.values.size());
  std::vector<std::string> selects;
  for (auto& [action, values, from] : searches) {
    values.resize(width, "NULL");
    values.insert(values.begin(), action);
    for (auto& value : values) value = fmt::format("CAST({} AS {})", value, text_type);
    selects.push_back(fmt::format("SELECT {} FROM {}", join(values, ", "), from));
  }
  return selects;
}

}  // namespace

std::string StagingSql::column_name(size_t column) { return fmt::format("c{}", column); }

std::string StagingSql::matches(size_t column, const std::string& stored, const std::string& staged) const {
  return fmt::format("{} = {}", comparable(column, stored), comparable(column, staged));
}

std::string StagingSql::differs(size_t column, const std::string& stored, const std::string& staged) const {
  return fmt::format("{} IS DISTINCT FROM {}", comparable(column, stored), comparable(column, staged));
}

std::string StagingSql::identifies(size_t /*column*/, const std::string& stored, const std::string& staged) const {
  return stored + " = " + staged;
}

std::string StagingSql::update_statement(const std::string& assignments, const std::string& condition) const {
  return fmt::format("{} {} AS t SET {} FROM {} AS s WHERE {}", opening("UPDATE"), names_.table, assignments,
                     names_.staged, condition);
}

std::string StagingSql::delete_statement(const std::string& picked) const {
  const auto identity = staged_values(std::get<ChangeRows>(write_.what).identity_fields);
  return fmt::format("DELETE FROM {} AS t WHERE (t.{}) IN (SELECT {} FROM {} AS s WHERE {})", names_.table,
                     join(names_.identity, ", t."), join(identity, ", "), names_.staged, picked);
}

std::string StagingSql::insert_defaults(const std::string& from) const {
  return fmt::format("{} INTO {} ({}) SELECT {} FROM {}", opening("INSERT"), names_.table,
                     quote_name(write_.existing->fields.at(0).name), default_value(0), from);
}

size_t StagingSql::staged_for(const std::string& name, std::optional<int32_t> action) const {
  const auto found = std::ranges::find_if(write_.columns, [&](const StagedColumn& column) {
    return column.position && column.target.name == name && column.action == action;
  });
  return found - write_.columns.begin();
}

std::vector<std::string> StagingSql::comparable_keys(const std::vector<std::string>& names) const {
  std::vector<std::string> keys;
  for (const auto& key : names) {
    const size_t column = staged_for(key, std::nullopt);
    keys.push_back(comparable(column, staged_value(column)));
  }
  return keys;
}

std::string StagingSql::keys_match(const UpsertRows& upsert) const {
  std::vector<std::string> conditions;
  for (const auto& key : upsert.keys) {
    const size_t column = staged_for(key, std::nullopt);
    conditions.push_back(matches(column, table_value(key), staged_value(column)));
  }
  return join(conditions, " AND ");
}

std::string StagingSql::identities_match() const {
  std::vector<std::string> conditions;
  conditions.reserve(names_.identity.size());
  for (const auto& name : names_.identity) {
    conditions.push_back(identifies(conditions.size(), "t." + name, staged_value(conditions.size())));
  }
  return join(conditions, " AND ");
}

std::string StagingSql::first_of_each_key(const UpsertRows& upsert) const {
  std::vector<std::string> kept{"s.nth = 1"};
  for (const auto& key : upsert.keys) kept.push_back(staged_value(staged_for(key, std::nullopt)) + " IS NULL");
  return fmt::format(
      "(SELECT * FROM (SELECT s.*, row_number() OVER (PARTITION BY {} ORDER BY s.{}) AS nth FROM {} AS s) AS s "
      "WHERE {}) AS s",
      join(comparable_keys(upsert.keys), ", "), names_.arrival, names_.staged, join(kept, " OR "));
}

StagingSql::Update StagingSql::update_of(const std::vector<Assignment>& assignments,
                                         std::optional<int32_t> action) const {
  std::vector<std::string> sets;
  std::vector<std::string> changes;
  for (const auto& [name, field] : assignments) {
    if (field) {
      const size_t column = staged_for(name, action);
      sets.push_back(fmt::format("{} = {}", assigned(quote_name(name)), stored(column, staged_value(column))));
      changes.push_back(differs(column, table_value(name), staged_value(column)));
    } else {
      const auto& fields = write_.existing->fields;
      const size_t position = std::ranges::find(fields, name, &Field::name) - fields.begin();
      sets.push_back(fmt::format("{} = {}", assigned(quote_name(name)), default_value(position)));
      changes.emplace_back("1 = 1");
    }
  }
  return {join(sets, ", "), "(" + join(changes, " OR ") + ")"};
}

StagingSql::Update StagingSql::update_of(const UpsertRows& upsert) const {
  std::vector<Assignment> updated;
  std::ranges::copy_if(upsert.columns, std::back_inserter(updated), [&](const Assignment& assignment) {
    return std::ranges::count(upsert.updated, assignment.column) > 0 &&
           std::ranges::count(upsert.keys, assignment.column) == 0;
  });
  return update_of(updated, std::nullopt);
}

std::pair<std::string, std::string> StagingSql::inserted(std::optional<int32_t> action) const {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (size_t i = 0; i < write_.columns.size(); ++i) {
    if (!write_.columns[i].position || write_.columns[i].action != action) continue;
    names.push_back(quote_name(write_.columns[i].target.name));
    values.push_back(stored(i, staged_value(i)));
  }
  return {join(names, ", "), join(values, ", ")};
}

StagingSql::Step StagingSql::insert(const std::string& from, std::optional<int32_t> action) const {
  const auto [names, values] = inserted(action);
  if (names.empty()) return {insert_defaults(from), &WriteCounts::inserted};
  return {fmt::format("{} INTO {} ({}) {}SELECT {} FROM {}", opening("INSERT"), names_.table, names, insert_option(),
                      values, from),
          &WriteCounts::inserted};
}

StagingSql::Step StagingSql::update(const Update& update, const std::string& match) const {
  return {update_statement(update.assignments, match + " AND " + update.is_change), &WriteCounts::updated};
}

std::vector<StagingSql::Step> StagingSql::steps_of(const ChangeRows& change) const {
  using Kind = ChangeRows::Action::Kind;
  std::vector<Step> steps;
  // Each kind frees keys that the next may need.
  for (const Kind kind : {Kind::Delete, Kind::Update, Kind::Insert}) {
    for (int32_t action = 0; action < std::ssize(change.actions); ++action) {
      if (change.actions[action].kind != kind) continue;
      const std::string picked = fmt::format("{} = {}", staged_value(change.identity_fields), action);
      if (kind == Kind::Insert) {
        steps.push_back(insert(fmt::format("{} AS s WHERE {}", names_.staged, picked), action));
      } else if (kind == Kind::Delete) {
        steps.push_back({delete_statement(picked), &WriteCounts::deleted});
      } else if (!change.actions[action].columns.empty()) {
        steps.push_back(
            update(update_of(change.actions[action].columns, action), identities_match() + " AND " + picked));
      }
    }
  }
  return steps;
}

std::vector<StagingSql::Step> StagingSql::steps() const {
  if (const auto* change = std::get_if<ChangeRows>(&write_.what)) return steps_of(*change);
  std::vector<Step> steps;
  std::string from = names_.staged + " AS s";
  if (const auto* upsert = std::get_if<UpsertRows>(&write_.what)) {
    const Update changes = update_of(*upsert);
    if (!changes.assignments.empty()) steps.push_back(update(changes, keys_match(*upsert)));
    if (upsert->updated.empty()) from = first_of_each_key(*upsert);
    from += fmt::format(" WHERE NOT EXISTS (SELECT 1 FROM {} AS t WHERE {})", names_.table, keys_match(*upsert));
  }
  if (const auto* rows = std::get_if<InsertRows>(&write_.what); rows != nullptr && rows->replaces) {
    steps.push_back({"DELETE FROM " + names_.table, &WriteCounts::deleted});
  }
  steps.push_back(insert(from, std::nullopt));
  return steps;
}

std::string StagingSql::repeated(const std::vector<std::string>& keys) const {
  std::vector<std::string> named;
  named.reserve(keys.size());
  for (const auto& key : keys) named.push_back(fmt::format("{} AS {}", key, column_name(named.size())));
  return fmt::format("(SELECT {} FROM {} AS s WHERE ({}) IS NOT NULL GROUP BY {} HAVING count(*) > 1 LIMIT 1) AS s",
                     join(named, ", "), names_.staged, join(keys, ") IS NOT NULL AND ("), join(keys, ", "));
}

std::optional<std::string> StagingSql::repeat_query() const {
  const std::vector<std::string> selects = repeat_queries();
  return selects.empty() ? std::nullopt : std::optional(join(selects, " UNION ALL ") + " LIMIT 1");
}

std::vector<std::string> StagingSql::repeat_queries() const {
  std::vector<RepeatSearch> searches;
  const auto search_keys = [&](const std::vector<std::string>& keys) {
    if (!keys.empty()) searches.push_back({"NULL", staged_values(keys.size()), repeated(comparable_keys(keys))});
  };
  const auto* upsert = std::get_if<UpsertRows>(&write_.what);
  if (upsert != nullptr && !upsert->updated.empty()) search_keys(upsert->keys);
  if (const auto* create = std::get_if<CreateRows>(&write_.what); create != nullptr && !write_.existing) {
    search_keys(create->primary_key);
  }
  const auto* change = std::get_if<ChangeRows>(&write_.what);
  for (int32_t action = 0; change != nullptr && action < std::ssize(change->actions); ++action) {
    if (change->actions[action].kind != ChangeRows::Action::Kind::Repeat) continue;
    RepeatSearch& search = searches.emplace_back(RepeatSearch{.action = std::to_string(action)});
    search.from = fmt::format("{} AS s WHERE {} = {}", names_.staged, staged_value(change->identity_fields), action);
    for (size_t i = 0; i < write_.columns.size(); ++i) {
      if (write_.columns[i].action == action) search.values.push_back(staged_value(i));
    }
  }
  if (change != nullptr && change->may_repeat) {
    RepeatSearch& search = searches.emplace_back(RepeatSearch{.action = "NULL"});
    search.from = fmt::format("{} JOIN {} AS t ON {}", repeated(staged_values(change->identity_fields)), names_.table,
                              identities_match());
    for (const Field& key : write_.shown_keys(std::nullopt)) search.values.push_back(table_value(key.name));
  }
  return selects_of(std::move(searches), text_type());
}

}  // namespace dalang
