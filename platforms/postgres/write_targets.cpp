#include "write_targets.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "errors.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kFacts = R"(
SELECT oid, relkind, relhasrules, row_security_active(oid), pg_has_role(relowner, 'USAGE'),
       has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE'), has_table_privilege(oid, 'INSERT')
FROM pg_class WHERE oid = to_regclass({0});
WITH own(oid) AS (SELECT to_regclass({0}) UNION SELECT relid FROM pg_partition_tree(to_regclass({0})))
SELECT conrelid::regclass, conrelid IN (TABLE own), confdeltype NOT IN ('a', 'r')
FROM pg_constraint WHERE confrelid IN (TABLE own) ORDER BY conparentid DESC, oid)";

[[noreturn]] void throw_altered(const PostgresTable& table) {
  throw TransientError(
      printable(fmt::format("cannot write {}: it was altered while the job ran. Run the job again.", table.name)));
}

void refuse_other_kinds(const PostgresTable& table, std::string_view kind) {
  if (kind == "v") refuse_write(table.name, "it is a view. Write to the table behind it.");
  if (kind == "m") refuse_write(table.name, "it is a materialized view.");
  // Another server would commit on its own.
  if (table.is_foreign) refuse_write(table.name, "it is a foreign table, or has one below it. Attach that database.");
}

}  // namespace

std::vector<IdentityColumn> identity_of(const PostgresTable& table) {
  std::vector<IdentityColumn> identity;
  if (table.has_children) identity.push_back({"tableoid", "oid", {"dalang table", TypeId::Int64, false}});
  identity.push_back({"ctid", "tid", {"dalang row", TypeId::Text, false}});
  return identity;
}

bool may_read(const std::vector<TablePtr>& scanned, uint32_t oid, bool is_heap) {
  return std::ranges::any_of(scanned, [&](const TablePtr& table) {
    return !is_heap || !as_postgres(*table).is_heap || as_postgres(*table).oid == oid;
  });
}

TargetFacts WriteTargets::read_facts(const PostgresTable& table) {
  const auto results = pool_.run(fmt::format(kFacts, quote_text(table.sql)) + ";" + written_columns_sql(table.sql));
  const Result& row = results.at(0);
  if (row.rows() == 0) throw_altered(table);
  refuse_other_kinds(table, row.bytes(0, 1));
  TargetFacts facts{.oid = static_cast<uint32_t>(row.integer(0, 0)),
                    .has_rules = row.flag(0, 2),
                    .has_row_security = row.flag(0, 3),
                    .is_owned = row.flag(0, 4),
                    .may_lock = row.flag(0, 5),
                    .may_insert = row.flag(0, 6),
                    .columns = read_written_columns(results.at(2))};
  if (facts.oid != table.oid || facts.columns.size() != table.fields.size()) throw_altered(table);
  const Result& keys = results.at(1);
  for (int key = 0; key < keys.rows(); ++key) {
    if (keys.flag(key, 1)) {
      facts.cascades_to_itself |= keys.flag(key, 2);
      continue;
    }
    facts.is_referenced = true;
    if (keys.flag(key, 2)) facts.cascades_to = keys.bytes(key, 0);
  }
  return facts;
}

const TargetFacts& WriteTargets::want_lock(const PostgresTable& table, Need need) {
  auto found = targets_.find(table.oid);
  // To lock again would first let go of the locks, and so let another writer in between the read and the write.
  if (found != targets_.end() && found->second.need >= need) return found->second.facts;
  if (found == targets_.end()) {
    found = targets_.emplace(table.oid, Target{table.name, table.sql, table.is_heap, need, read_facts(table)}).first;
  }
  found->second.need = need;
  is_locked_ = false;
  return found->second.facts;
}

std::string WriteTargets::lock_mode(const Target& target, const std::vector<TablePtr>& scanned) const {
  const bool wants_to_be_alone = target.need != Need::Adds || may_read(scanned, target.facts.oid, target.is_heap);
  // In one snapshot, the server itself refuses to change a row that someone else has changed since.
  const bool must_be_alone = target.need == Need::Changes && !pool_.has_one_snapshot();
  if (must_be_alone || (wants_to_be_alone && target.facts.may_lock)) return "SHARE ROW EXCLUSIVE";
  return target.facts.may_insert ? "ROW EXCLUSIVE" : "";
}

void WriteTargets::lock(const std::vector<TablePtr>& scanned) {
  if (is_locked_) return;
  Statements locks;
  std::vector<std::string> names;
  for (const auto& [oid, target] : targets_) {
    const std::string mode = lock_mode(target, scanned);
    if (mode.empty()) continue;
    locks.push_back(fmt::format("LOCK TABLE {} IN {} MODE", target.sql, mode));
    names.push_back(target.name);
  }
  try {
    if (!locks.empty()) pool_.lock(locks);
  } catch (const LostConnection&) {
    throw;
  } catch (const TransientError& error) {
    throw TransientError(fmt::format("cannot write {} while another session writes or alters it: {}",
                                     printable(join(names, " and ")), error.what()));
  }
  is_locked_ = true;
}

void WriteTargets::check_unaltered(const PostgresTable& table) {
  if (read_facts(table) != targets_.at(table.oid).facts) throw_altered(table);
}

}  // namespace dalang::postgres
