#include "program/statements/on_conflict.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "program/statements/value_casts.h"
#include "sql/column_names.h"

namespace dalang {
namespace {

std::optional<size_t> field_for(const NewRows& rows, const Field& column) {
  const auto found = std::ranges::find(rows.columns, column.name, &Assignment::column);
  return found != rows.columns.end() ? found->field : std::nullopt;
}

bool is_excluded_at(const SqlPart& part, size_t index) {
  return index + 2 < part.size() && part[index].kind != Token::Kind::String && part[index + 1].is('.') &&
         equals_ignoring_case(part[index].text, "excluded") && (index == 0 || !part[index - 1].is('.'));
}

/// The condition that a row of the table has the key of a new one.
std::string has_key(const SourceTable& table, const std::vector<size_t>& key, const NewRows& rows) {
  const std::vector<Field> fields = distinct_fields(table);
  std::vector<std::string> tests;
  for (const size_t column : key) {
    tests.push_back(quote_name(fields[column].name) + " = " +
                    value_name(field_for(rows, table.fields[column]).value()));
  }
  return join(tests, " AND ");
}

/// Spells `excluded.column`. The new rows' own names stay hidden, since a bare name means the table's column.
class Excluded {
 public:
  Excluded(const StatementScope& scope, const WrittenTable& table, const NewRows& rows)
      : table_(*table.existing),
        rows_(rows),
        bound_(scope.bind(table, rows.sql)),
        casts_(table.name, scope.database()) {}

  std::string spelt(SqlPart rest) {
    std::string sql;
    while (true) {
      size_t count = 0;
      while (count < rest.size() && !is_excluded_at(rest, count)) ++count;
      sql += rest.take(count).sql();
      if (rest.empty()) return sql;
      rest.take(2);
      sql += " " + value(rest.take(1)) + " ";
    }
  }

 private:
  std::string value(const SqlPart& name) {
    const Field& column = table_.fields[columns_named(table_, {name}).at(0)];
    const auto field = field_for(rows_, column);
    if (!field) name.fail("the INSERT has no value for this column, and only the database knows its default.");
    // As a float it would make `total + excluded.total` one too, whose digits the column could not hold.
    const Type& given = bound_.at(*field).field.type;
    const bool is_cast = widens(given, column.type) || (given.is_floating() && column.type.is_exact_number());
    return is_cast ? "(" + casts_.typed(value_name(*field), bound_[*field], column) + ")" : value_name(*field);
  }

  const SourceTable& table_;
  const NewRows& rows_;
  std::vector<BoundColumn> bound_;
  ValueCasts casts_;
};

}  // namespace

OnConflict::OnConflict(SqlPart rest) : place_(rest) {
  if (const auto names = rest.take_group()) keys_ = names->split(",");
  if (rest.accept("do nothing")) return;
  if (!rest.accept("do update set")) rest.fail("ON CONFLICT takes only a list of columns before DO.");
  refuse_stars(rest);
  action_ = Action::Update;
  items_ = read_set_items(rest.take_until({"where"}));
  if (!rest.accept("where")) return;
  refuse_volatile_condition(rest);
  condition_ = rest;
}

bool OnConflict::is_plain() const {
  return !condition_ && std::ranges::all_of(items_, [](const SetItem& item) {
    return item.value.size() == 3 && is_excluded_at(item.value, 0) && item.value[2].is_name() &&
           equals_ignoring_case(item.value[2].text, column_name(item.column));
  });
}

std::vector<OnConflict::Key> OnConflict::keys_in(const SourceTable& table, const NewRows& rows) const {
  const auto is_given = [&](size_t column) { return field_for(rows, table.fields[column]).has_value(); };
  if (!keys_.empty()) {
    const Key key = columns_named(table, keys_);
    const auto missing = std::ranges::find_if_not(key, is_given);
    if (missing != key.end()) keys_[missing - key.begin()].fail("the INSERT has no value for this column of the key.");
    return {key};
  }
  std::vector<Key> keys;
  for (const Index& index : table.indexes) {
    if (!(index.unique || index.primary) || index.fields.empty() || !std::ranges::all_of(index.fields, is_given))
      continue;
    const auto is_same = [&](const Key& key) { return std::ranges::is_permutation(key, index.fields); };
    if (std::ranges::none_of(keys, is_same)) keys.insert(index.primary ? keys.begin() : keys.end(), index.fields);
  }
  if (keys.size() == 1 || (!keys.empty() && action_ == Action::Nothing)) return keys;
  fail(fmt::format("{} has {} among the inserted columns. Name the key, as in ON CONFLICT (id).", printable(table.name),
                   keys.empty() ? "no primary or unique key" : "several unique keys"));
}

WriteRecipe OnConflict::upsert(const StatementScope& scope, const WrittenTable& table, const Key& key,
                               NewRows rows) const {
  const std::vector<Field>& fields = table.existing->fields;
  UpsertRows upsert{.columns = std::move(rows.columns)};
  for (const size_t column : key) upsert.keys.push_back(fields[column].name);
  if (action_ == Action::Replace) {
    for (const Assignment& assignment : upsert.columns) upsert.updated.push_back(assignment.column);
  }
  for (const ColumnValue& value : values_of(*table.existing, items_)) {
    const std::string& name = upsert.updated.emplace_back(fields[value.column].name);
    if (std::ranges::count(upsert.columns, name, &Assignment::column) == 0) upsert.columns.push_back({name, {}});
  }
  return fixed_recipe(scope.step(rows.sql), std::move(upsert));
}

WriteRecipe OnConflict::changes(const StatementScope& scope, const WrittenTable& table, const NamedTarget& target,
                                const Key& key, const NewRows& rows) const {
  using Kind = ChangeRows::Action::Kind;
  const SourceTable& existing = *table.existing;
  Excluded excluded(scope, table, rows);
  const auto new_value = [&](size_t column) {
    const auto field = field_for(rows, existing.fields[column]);
    return ColumnValue{column, field ? value_name(*field) : "", true};
  };

  RowChange insert{.kind = Kind::Insert, .condition = "NOT (" + is_matched(table) + ")"};
  for (const Assignment& each : rows.columns)
    insert.values.push_back(new_value(find_column(existing, each.column).value()));
  RowChange update{.kind = Kind::Update, .values = values_of(existing, items_)};
  if (condition_) update.condition = "(" + excluded.spelt(*condition_) + ")";
  for (size_t i = 0; i < items_.size(); ++i) {
    ColumnValue& value = update.values[i];
    const SqlPart& given = items_[i].value;
    const bool is_own =
        given.size() == 3 && is_excluded_at(given, 0) && find_column(existing, given[2].text) == value.column;
    if (is_own) {
      value = new_value(value.column);
    } else if (!value.sql.empty()) {
      value.sql = excluded.spelt(given);
    }
  }

  PickedRows picked{.from = fmt::format("FROM ({}) AS dalang_new LEFT JOIN {} ON {}", rows.sql, target.sql(table),
                                        has_key(existing, key, rows)),
                    .changes = {insert, update},
                    .keys_of_all = true};
  std::ranges::transform(key, std::back_inserter(picked.keys), new_value);
  return ChangeQuery{.picks = {picked}}.recipe(scope, table);
}

WriteRecipe OnConflict::recipe(const StatementScope& scope, const WrittenTable& table, const NamedTarget& target,
                               NewRows rows) const {
  const std::vector<Key> keys = keys_in(*table.existing, rows);
  if (!is_plain()) return changes(scope, table, target, keys[0], rows);
  // The writer knows one key, so rows that have another key of the table's are left out here.
  for (size_t i = 1; i < keys.size(); ++i) {
    rows.sql = fmt::format("SELECT * FROM ({}) AS dalang_new ANTI JOIN {} ON {}", rows.sql, target.sql(table),
                           has_key(*table.existing, keys[i], rows));
  }
  return upsert(scope, table, keys[0], std::move(rows));
}

}  // namespace dalang
