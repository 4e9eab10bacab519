#include "staging.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"

namespace dalang::postgres {
namespace {

/// MERGE is older, but did not tell its inserts from its updates.
constexpr int kFirstVersionWithMergeActions = 170'000;

StagingSql::Names names_of(const WritePlan& plan, const std::string& staged, const std::string& arrival) {
  StagingSql::Names names{.table = plan.table, .staged = staged, .arrival = arrival};
  if (!std::holds_alternative<ChangeRows>(plan.write.what)) return names;
  std::vector<std::string> values;
  for (const IdentityColumn& column : identity_of(*plan.existing())) {
    values.push_back(fmt::format("{0}::{1} AS {0}", StagingSql::column_name(values.size()), column.server_type));
    names.identity.push_back(column.name);
  }
  while (values.size() < plan.columns.size()) values.push_back(StagingSql::column_name(values.size()));
  names.staged = fmt::format("(SELECT {} FROM {} AS s)", join(values, ", "), staged);
  return names;
}

}  // namespace

PostgresStaging::PostgresStaging(const WritePlan& plan, const std::string& staged, const std::string& arrival,
                                 const Source& source, const Server& server)
    : StagingSql(plan.write, names_of(plan, staged, arrival)), plan_(plan), source_(source), server_(server) {}

std::vector<StagingSql::Step> PostgresStaging::own_steps() const {
  std::vector<Step> all = steps();
  if (plan_.empties) all.erase(all.begin(), all.end() - 1);
  return all;
}

std::optional<std::string> PostgresStaging::merge_query() const {
  const auto* upsert = std::get_if<UpsertRows>(&write_.what);
  if (upsert == nullptr || plan_.facts.has_rules || server_.version < kFirstVersionWithMergeActions)
    return std::nullopt;
  const Update update = update_of(*upsert);
  if (update.assignments.empty()) return std::nullopt;
  const auto [names, values] = inserted(std::nullopt);
  return fmt::format(
      "WITH merged AS (MERGE INTO {} AS t USING {} AS s ON {} WHEN MATCHED AND {} THEN UPDATE SET {} "
      "WHEN NOT MATCHED THEN INSERT ({}) VALUES ({}) RETURNING merge_action() = 'INSERT' AS is_new) "
      "SELECT (count(*) FILTER (WHERE is_new))::text, (count(*) FILTER (WHERE NOT is_new))::text FROM merged",
      names_.table, in_key_order(*upsert), keys_match(*upsert), update.is_change, update.assignments, names, values);
}

// Rows that come in the order of the key's index halve the time of a large MERGE.
std::string PostgresStaging::in_key_order(const UpsertRows& upsert) const {
  std::vector<std::string> keys(upsert.keys.size());
  size_t given = 0;
  for (size_t i = 0; i < write_.columns.size(); ++i) {
    const StagedColumn& column = write_.columns[i];
    if (!column.position || column.action) continue;
    ++given;
    const auto key = std::ranges::find(upsert.keys, column.target.name);
    if (key == upsert.keys.end()) continue;
    if (!compares_as_stored(i) || column.target.type == TypeId::Json) return names_.staged;
    keys[key - upsert.keys.begin()] = column_name(i);
  }
  // A column that is left out may be numbered by a sequence, which should see the rows as they came.
  if (given < plan_.facts.columns.size()) return names_.staged;
  return fmt::format("(SELECT * FROM {} ORDER BY {})", names_.staged, join(keys, ", "));
}

bool PostgresStaging::compares_as_stored(size_t column) const {
  const Type& type = write_.columns[column].target.type;
  return plan_.columns[column].is_native(type) && !type.is_nested();
}

std::pair<std::string, std::string> PostgresStaging::texts(size_t column, const std::string& stored,
                                                           const std::string& staged) const {
  const WrittenColumn& written = plan_.columns[column];
  // The text of an array shows its elements' padding and scale.
  const bool is_sized = written.element != 0 && written.modifier >= 0;
  const std::string value = this->stored(column, staged) + (is_sized ? "::" + written.sized_name + "[]" : "");
  return {stored + "::text COLLATE \"C\"", value + "::text COLLATE \"C\""};
}

std::string PostgresStaging::comparable(size_t column, const std::string& value) const {
  if (plan_.columns[column].is_native(write_.columns[column].target.type)) return value;
  return "(" + stored(column, value) + "::text)";
}

// A condition on the column as it is stored lets its index serve.
std::string PostgresStaging::matches(size_t column, const std::string& stored, const std::string& staged) const {
  const StagedColumn& key = write_.columns[column];
  const StoredColumn::Key& form = plan_.existing()->stored[key.position.value()].key;
  const auto [stored_text, staged_text] = texts(column, stored, staged);
  std::string same_text = fmt::format("{} = {}", stored_text, staged_text);
  switch (form.kind) {
    case StoredColumn::Key::Kind::Text:
      // A merge join that has one column as two keys may miss rows, so the second test must not be a key of the join.
      return fmt::format("{} {} {}::{}{}", stored, form.equals, staged, form.type,
                         form.is_exact ? "" : " AND (" + same_text + ") IS TRUE");
    case StoredColumn::Key::Kind::Enum:
    case StoredColumn::Key::Kind::Oid:
      return fmt::format("{0}::{2} = {1}::{2}", stored, staged, form.type);
    default:
      break;
  }
  if (compares_as_stored(column)) return fmt::format("{} = {}", stored, staged);
  if (plan_.columns[column].scalar != type_oid::kNumeric) return same_text;
  return fmt::format("{} = {}", stored, this->stored(column, staged));
}

// To the server, a day equals 24 hours, and some collations take different letters as equal.
std::string PostgresStaging::differs(size_t column, const std::string& stored, const std::string& staged) const {
  const Type& type = write_.columns[column].target.type;
  if (compares_as_stored(column) && type != TypeId::Text && type != TypeId::Interval) {
    return fmt::format("{} IS DISTINCT FROM {}", stored, staged);
  }
  const auto [stored_text, staged_text] = texts(column, stored, staged);
  return fmt::format("{} IS DISTINCT FROM {}", stored_text, staged_text);
}

std::string PostgresStaging::stored(size_t column, const std::string& staged) const {
  return ExactSql(plan_, column, source_, server_).stored(staged);
}

std::string PostgresStaging::insert_defaults(const std::string& from) const {
  return fmt::format("INSERT INTO {} SELECT FROM {}", names_.table, from);
}

std::string PostgresStaging::insert_option() const { return plan_.empties ? "OVERRIDING SYSTEM VALUE " : ""; }

}  // namespace dalang::postgres
