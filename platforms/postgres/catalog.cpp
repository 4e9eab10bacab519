#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "column_types.h"
#include "dalang/text.h"
#include "types.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kIsTable = "c.relkind IN ('r', 'p', 'v', 'm', 'f')";

// Access method 2 is the heap, and 403 the B-tree. Since version 18, a NOT NULL may be unchecked.
constexpr std::string_view kTables = R"(
SELECT c.oid, nspname, relname, relkind, relhassubclass, relam = 2::oid, array_position(current_schemas(true), nspname),
       attnum, attname, atttypid, atttypmod, attnotnull, attcollation, attndims,
       has_table_privilege(c.oid, 'SELECT'::text), has_column_privilege(c.oid, attnum, 'SELECT'::text)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0::int2 AND NOT attisdropped
WHERE {0} ORDER BY c.oid, attnum;
SELECT indrelid, indkey, indnkeyatts, indisunique AND indimmediate
FROM pg_index JOIN pg_class i ON i.oid = indexrelid
WHERE indrelid = ANY (ARRAY(SELECT oid FROM pg_class c WHERE {0})) AND i.relam = 403::oid AND indisvalid
  AND indpred IS NULL;
SELECT conrelid, conkey[1] FROM pg_constraint WHERE NOT convalidated AND contype = 'n';
SELECT ftrelid FROM pg_foreign_table LIMIT 1)";

// What a table's rows come from: its children, and the tables in a view's rule.
constexpr std::string_view kOverForeignTables = R"(
WITH RECURSIVE part(whole, oid) AS (
  SELECT oid, oid FROM unnest('{{{}}}'::oid[]) oid
  UNION SELECT whole, unnest(
    ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = part.oid) ||
    ARRAY(SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
          WHERE ev_class = part.oid AND refclassid = 'pg_class'::regclass)) FROM part)
SELECT whole FROM part JOIN pg_foreign_table ON ftrelid = part.oid)";

struct Candidate {
  std::shared_ptr<PostgresTable> table = std::make_shared<PostgresTable>();
  /// Whether its constraints hold for all the rows that a scan gives: not so for heirs and foreign tables.
  bool keeps_constraints = false;
  std::optional<int64_t> search_position;
  std::map<int64_t, size_t> field_of_number;
};
using Candidates = std::map<int64_t, Candidate>;

bool is_system_schema(std::string_view schema) { return schema.starts_with("pg_") || schema == "information_schema"; }

bool can_name_a_table(const TableName& name) {
  return name.kind == TableName::Kind::Name && name.text.size() <= kMaxNameBytes && is_utf8(name.text) &&
         name.text.find('\0') == std::string::npos;
}

Candidate read_table(const Result& rows, int row, const Source& source) {
  Candidate candidate;
  PostgresTable& table = *candidate.table;
  const std::string_view kind = rows.bytes(row, 3);
  table.oid = static_cast<uint32_t>(rows.integer(row, 0));
  table.schema = rows.bytes(row, 1);
  table.relation = rows.bytes(row, 2);
  table.has_children = rows.flag(row, 4);
  table.is_heap = (kind == "r" || kind == "m") && !table.has_children && rows.flag(row, 5);
  table.is_foreign = kind == "f";
  table.is_granted = rows.flag(row, 14);
  table.name = fmt::format("{}.{}.{}", source.name, table.schema, table.relation);
  table.sql = quote_name(table.schema) + "." + quote_name(table.relation);
  table.platform = source.name;
  candidate.keeps_constraints = kind == "p" || (kind != "f" && !table.has_children);
  if (!rows.is_null(row, 6)) candidate.search_position = rows.integer(row, 6);
  return candidate;
}

DeclaredType declared_type(const Result& rows, int row) {
  return {.oid = static_cast<uint32_t>(rows.integer(row, 9)),
          .modifier = static_cast<int32_t>(rows.integer(row, 10)),
          .dimensions = static_cast<int>(rows.integer(row, 13)),
          .collation = static_cast<uint32_t>(rows.integer(row, 12))};
}

Candidates read_tables(const Result& rows, const Source& source, Pool& pool) {
  const ColumnTypes chosen_types(source);
  std::vector<DeclaredType> declared;
  declared.reserve(rows.rows());
  for (int row = 0; row < rows.rows(); ++row) declared.push_back(declared_type(rows, row));
  const TypeMap types(declared, source, pool);

  Candidates candidates;
  std::vector<const PostgresTable*> tables;
  for (int row = 0; row < rows.rows(); ++row) {
    const int64_t oid = rows.integer(row, 0);
    if (!candidates.contains(oid)) {
      tables.push_back(candidates.emplace(oid, read_table(rows, row, source)).first->second.table.get());
    }
    if (rows.is_null(row, 7)) continue;
    Candidate& candidate = candidates.at(oid);
    PostgresTable& table = *candidate.table;
    const std::string_view name = rows.bytes(row, 8);
    auto mapped = types.map(declared[row], chosen_types.find(table, name));
    if (!mapped) {
      chosen_types.reject(column_path(table, name) + " is neither numeric nor money, so it can only become VARCHAR");
    }
    mapped->stored.is_granted = rows.flag(row, 15);
    const bool never_null = rows.flag(row, 11) && candidate.keeps_constraints;
    candidate.field_of_number[rows.integer(row, 7)] = table.fields.size();
    table.fields.push_back({std::string(name), std::move(mapped->type), !never_null});
    table.stored.push_back(std::move(mapped->stored));
  }
  chosen_types.check_columns(tables);
  return candidates;
}

void mark_those_over_foreign_tables(Candidates& candidates, Pool& pool) {
  std::vector<std::string> oids;
  for (const auto& [oid, candidate] : candidates) {
    if (!candidate.table->is_heap) oids.push_back(std::to_string(oid));
  }
  if (oids.empty()) return;
  const auto results = pool.run(fmt::format(kOverForeignTables, join(oids, ",")));
  const Result& rows = results.at(0);
  for (int row = 0; row < rows.rows(); ++row) candidates.at(rows.integer(row, 0)).table->is_foreign = true;
}

/// An index counts up to its first key that is an expression, or a column that our SQL cannot compare as it is stored.
void add_indexes(const Result& rows, Candidates& candidates) {
  for (int row = 0; row < rows.rows(); ++row) {
    Candidate& candidate = candidates.at(rows.integer(row, 0));
    auto keys = split(rows.bytes(row, 1), ' ');
    keys.resize(rows.integer(row, 2));
    Index index;
    for (const auto& key : keys) {
      const auto field = candidate.field_of_number.find(std::stoi(key));
      if (field == candidate.field_of_number.end()) break;
      const StoredColumn& stored = candidate.table->stored[field->second];
      if (stored.form == StoredColumn::Form::Converted && stored.key.kind == StoredColumn::Key::Kind::None) break;
      index.fields.push_back(field->second);
    }
    index.unique = rows.flag(row, 3) && candidate.keeps_constraints && index.fields.size() == keys.size();
    if (!index.fields.empty()) candidate.table->indexes.push_back(std::move(index));
  }
}

void drop_unchecked_not_nulls(const Result& rows, Candidates& candidates) {
  for (int row = 0; row < rows.rows(); ++row) {
    const auto found = candidates.find(rows.integer(row, 0));
    if (found == candidates.end()) continue;
    found->second.table->fields[found->second.field_of_number.at(rows.integer(row, 1))].nullable = true;
  }
}

/// How well a table answers to a name, if at all. Less is better.
using Rank = std::tuple<bool, bool, bool, int64_t>;
std::optional<Rank> rank(const Candidate& candidate, const TableName& name) {
  const PostgresTable& table = *candidate.table;
  if (!equals_ignoring_case(table.relation, name.text)) return std::nullopt;
  const bool inexact = table.relation != name.text;
  if (name.schema.empty()) {
    if (is_system_schema(table.schema)) return std::nullopt;
    return Rank{!candidate.search_position, false, inexact, candidate.search_position.value_or(0)};
  }
  if (!equals_ignoring_case(table.schema, name.schema)) return std::nullopt;
  return Rank{false, table.schema != name.schema, inexact, 0};
}

std::vector<TablePtr> best_matches(const Candidates& candidates, const TableName& name) {
  std::map<Rank, std::vector<TablePtr>> ranked;
  for (const auto& [oid, candidate] : candidates) {
    if (const auto place = rank(candidate, name)) ranked[*place].push_back(candidate.table);
  }
  return ranked.empty() ? std::vector<TablePtr>{} : ranked.begin()->second;
}

}  // namespace

std::string name_array(const std::set<std::string>& names) {
  std::vector<std::string> elements;
  for (const auto& name : names) {
    elements.push_back('"' + replace_all(replace_all(name, "\\", "\\\\"), "\"", "\\\"") + '"');
  }
  return quote_text("{" + join(elements, ",") + "}") + "::name[]";
}

std::vector<std::vector<TablePtr>> PostgresCatalog::find(const std::vector<TableName>& names) {
  std::vector<std::vector<TablePtr>> found(names.size());
  std::set<std::string> wanted;
  for (const auto& name : names) {
    if (can_name_a_table(name)) wanted.insert(to_lower(name.text));
  }
  if (wanted.empty()) return found;

  // Names have the C collation, in which lower() changes ASCII letters only.
  const auto results = pool_.run(fmt::format(
      kTables, fmt::format("{} AND lower(c.relname::text)::name = ANY ({})", kIsTable, name_array(wanted))));
  Candidates candidates = read_tables(results.at(0), source_, pool_);
  add_indexes(results.at(1), candidates);
  drop_unchecked_not_nulls(results.at(2), candidates);
  if (results.at(3).rows() > 0) mark_those_over_foreign_tables(candidates, pool_);
  for (size_t i = 0; i < names.size(); ++i) {
    if (can_name_a_table(names[i])) found[i] = best_matches(candidates, names[i]);
  }
  return found;
}

std::vector<TableName> PostgresCatalog::list() {
  const auto results = pool_.run(fmt::format(
      "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE {} ORDER BY 1, 2",
      kIsTable));
  const Result& rows = results.at(0);
  std::vector<TableName> names;
  for (int row = 0; row < rows.rows(); ++row) {
    if (is_system_schema(rows.bytes(row, 0))) continue;
    names.push_back({.schema = std::string(rows.bytes(row, 0)), .text = std::string(rows.bytes(row, 1))});
  }
  return names;
}

}  // namespace dalang::postgres
