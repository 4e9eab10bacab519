#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog_text.h"
#include "column_types.h"
#include "dalang/text.h"
#include "probe.h"
#include "types.h"
#include "writer.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kTableKinds = "rpvmf";

constexpr uint32_t kHeapAccessMethod = 2;
constexpr int kFirstVersionWithUncheckedNotNulls = 180'000;

// Planning a join, a sort or a filter on a flag would have a new backend load the catalogs' own statistics.
constexpr std::string_view kTables = R"(
SELECT oid, relnamespace::regnamespace, relname, relkind, relhassubclass, relam, current_schemas(true),
       has_table_privilege(oid, 'SELECT'::text), relrowsecurity,
       ARRAY(SELECT ROW(attnum, attisdropped, attname, atttypid, atttypmod, attndims, attcollation, attnotnull,
                        has_column_privilege(attrelid, attnum, 'SELECT'::text), attgenerated)
             FROM pg_attribute WHERE attrelid = c.oid),
       ARRAY(SELECT ROW(indkey, indnkeyatts, indisunique AND indimmediate, indisvalid AND indpred IS NULL AND
                        pg_index_column_has_property(indexrelid::regclass, 1, 'orderable'::text), indisprimary)
             FROM pg_index WHERE indrelid = c.oid)
FROM pg_class c WHERE lower(relname::text) = ANY ({}::text[]))";
constexpr auto kAnyForeignTable = "SELECT FROM pg_foreign_table LIMIT 1::int8";
constexpr auto kUncheckedNotNulls =
    "SELECT conrelid, conkey[1] FROM pg_constraint WHERE NOT convalidated AND contype = 'n'";

// What a table's rows come from: its children, and the tables in a view's rule.
constexpr std::string_view kOverForeignTables = R"(
WITH RECURSIVE part(whole, oid) AS (
  SELECT oid, oid FROM unnest('{{{}}}'::oid[]) oid
  UNION SELECT whole, unnest(
    ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = part.oid) ||
    ARRAY(SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
          WHERE ev_class = part.oid AND refclassid = 'pg_class'::regclass)) FROM part)
SELECT whole FROM part JOIN pg_foreign_table ON ftrelid = part.oid)";

struct Attribute {
  int64_t number = 0;
  std::string name;
  DeclaredType type;
  bool is_not_null = false;
  bool is_granted = false;
  bool is_generated = false;
};

struct Candidate {
  std::shared_ptr<PostgresTable> table = std::make_shared<PostgresTable>();
  /// Whether its constraints hold for all the rows that a scan gives: not so for heirs and foreign tables.
  bool keeps_constraints = false;
  std::optional<int64_t> search_position;
  std::vector<Attribute> attributes;
  std::vector<std::string> indexes;  ///< As records.
  std::map<int64_t, size_t> field_of_number;
};
using Candidates = std::map<int64_t, Candidate>;

bool is_system_schema(std::string_view schema) { return schema.starts_with("pg_") || schema == "information_schema"; }

bool can_name_a_table(const TableName& name) {
  return name.kind == TableName::Kind::Name && name.text.size() <= kMaxNameBytes && is_utf8(name.text) &&
         name.text.find('\0') == std::string::npos;
}

std::string unquoted(std::string_view name) {
  return name.starts_with('"') ? replace_all(name.substr(1, name.size() - 2), "\"\"", "\"") : std::string(name);
}

std::vector<Attribute> read_attributes(std::string_view records) {
  std::vector<Attribute> attributes;
  for (const auto& record : parse_list(records)) {
    const auto parts = parse_list(record);
    const auto number = [&](size_t i) { return static_cast<int64_t>(parse_number(parts.at(i))); };
    if (number(0) < 0 || parts.at(1) == "t") continue;
    attributes.push_back({.number = number(0),
                          .name = parts.at(2),
                          .type = {.oid = static_cast<uint32_t>(number(3)),
                                   .modifier = static_cast<int32_t>(number(4)),
                                   .dimensions = static_cast<int>(number(5)),
                                   .collation = static_cast<uint32_t>(number(6))},
                          .is_not_null = parts.at(7) == "t",
                          .is_granted = parts.at(8) == "t",
                          .is_generated = !parts.at(9).empty()});
  }
  std::ranges::sort(attributes, {}, &Attribute::number);
  return attributes;
}

Candidate read_table(const Result& rows, int row, const Source& source) {
  Candidate candidate{.attributes = read_attributes(rows.bytes(row, 9)), .indexes = parse_list(rows.bytes(row, 10))};
  PostgresTable& table = *candidate.table;
  const std::string_view kind = rows.bytes(row, 3);
  table.oid = static_cast<uint32_t>(rows.integer(row, 0));
  table.schema = unquoted(rows.bytes(row, 1));
  table.relation = rows.bytes(row, 2);
  table.has_children = rows.flag(row, 4);
  table.is_heap = (kind == "r" || kind == "m") && !table.has_children && rows.integer(row, 5) == kHeapAccessMethod;
  table.is_foreign = kind == "f";
  table.is_granted = rows.flag(row, 7);
  table.definition = fmt::format("{}{}{}", rows.bytes(row, 7), rows.bytes(row, 8), rows.bytes(row, 9));
  table.name = fmt::format("{}.{}.{}", source.name, table.schema, table.relation);
  table.sql = quote_name(table.schema) + "." + quote_name(table.relation);
  table.platform = source.name;
  candidate.keeps_constraints = kind == "p" || (kind != "f" && !table.has_children);
  const auto path = parse_list(rows.bytes(row, 6));
  if (const auto found = std::ranges::find(path, table.schema); found != path.end()) {
    candidate.search_position = found - path.begin();
  }
  return candidate;
}

Candidates read_tables(const Result& rows, const Source& source) {
  Candidates candidates;
  for (int row = 0; row < rows.rows(); ++row) {
    if (kTableKinds.find(rows.bytes(row, 3)) == std::string_view::npos) continue;
    candidates.emplace(rows.integer(row, 0), read_table(rows, row, source));
  }
  return candidates;
}

void add_fields(Candidates& candidates, const Source& source, const TypeMap::Ask& ask) {
  const ColumnTypes chosen_types(source);
  std::vector<DeclaredType> declared;
  for (const auto& [oid, candidate] : candidates) {
    for (const auto& attribute : candidate.attributes) declared.push_back(attribute.type);
  }
  const TypeMap types(declared, source, ask);

  std::vector<const PostgresTable*> tables;
  for (auto& [oid, candidate] : candidates) {
    PostgresTable& table = *candidate.table;
    tables.push_back(&table);
    for (const auto& attribute : candidate.attributes) {
      auto mapped = types.map(attribute.type, chosen_types.find(table, attribute.name));
      if (!mapped) {
        chosen_types.reject(column_path(table, attribute.name) +
                            " is neither numeric nor money, so it can only become VARCHAR");
      }
      mapped->stored.is_granted = attribute.is_granted;
      const bool never_null = attribute.is_not_null && candidate.keeps_constraints;
      candidate.field_of_number[attribute.number] = table.fields.size();
      if (attribute.is_generated) table.generated.push_back(table.fields.size());
      table.fields.push_back({attribute.name, std::move(mapped->type), !never_null});
      table.stored.push_back(std::move(mapped->stored));
    }
  }
  chosen_types.check_columns(tables);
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
void add_indexes(Candidate& candidate) {
  for (const auto& record : candidate.indexes) {
    const auto parts = parse_list(record);
    if (parts.at(3) != "t") continue;
    auto keys = split(parts.at(0), ' ');
    keys.resize(std::stoi(parts.at(1)));
    Index index;
    for (const auto& key : keys) {
      const auto field = candidate.field_of_number.find(std::stoi(key));
      if (field == candidate.field_of_number.end()) break;
      const StoredColumn& stored = candidate.table->stored[field->second];
      if (stored.form == StoredColumn::Form::Converted && stored.key.kind == StoredColumn::Key::Kind::None) break;
      index.fields.push_back(field->second);
    }
    index.unique = parts.at(2) == "t" && candidate.keeps_constraints && index.fields.size() == keys.size();
    index.primary = parts.at(4) == "t" && index.fields.size() == keys.size();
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

std::vector<std::vector<TablePtr>> PostgresCatalog::find(const std::vector<TableName>& names) {
  std::vector<std::vector<TablePtr>> found(names.size());
  std::set<std::string> wanted;
  std::vector<TableName> valid;
  std::ranges::copy_if(names, std::back_inserter(valid), can_name_a_table);
  for (const auto& name : valid) wanted.insert(to_lower(name.text));
  if (wanted.empty()) return found;

  const Statements type_queries = cache_.type_queries(wanted);
  size_t own = 0;
  auto results = pool_.ask([&](const Server& server) {
    // Names have the C collation, in which lower() changes ASCII letters only.
    Statements statements{fmt::format(kTables, name_array(wanted)), kAnyForeignTable};
    if (server.version >= kFirstVersionWithUncheckedNotNulls) statements.emplace_back(kUncheckedNotNulls);
    own = statements.size();
    std::ranges::copy(type_queries, std::back_inserter(statements));
    std::ranges::move(statistics_.early_statements(valid, server), std::back_inserter(statements));
    return statements;
  });
  statistics_.take_early_results(std::span(results).subspan(own + type_queries.size()));

  Candidates candidates = read_tables(results.at(0), source_);
  add_fields(candidates, source_, [&](const Statements& queries) {
    if (queries != type_queries) {
      cache_.note_type_queries(wanted, queries);
      return pool_.ask([&](const Server&) { return queries; });
    }
    std::vector<Result> answers;
    std::ranges::move(std::span(results).subspan(own, queries.size()), std::back_inserter(answers));
    return answers;
  });
  for (auto& [oid, candidate] : candidates) add_indexes(candidate);
  if (results.at(1).rows() > 0) mark_those_over_foreign_tables(candidates, pool_);
  if (own > 2) drop_unchecked_not_nulls(results.at(2), candidates);
  for (size_t i = 0; i < names.size(); ++i) {
    if (can_name_a_table(names[i])) found[i] = best_matches(candidates, names[i]);
  }
  return found;
}

std::vector<TableStatistics> PostgresCatalog::statistics(const std::vector<TableUse>& uses) {
  return statistics_.read(uses);
}

std::vector<std::optional<Cardinality>> PostgresCatalog::probe(const std::vector<FilterProbe>& probes) {
  return probe_filters(probes, statistics_, source_, pool_);
}

TablePtr PostgresCatalog::with_row_identity(const TablePtr& table) {
  auto identified = std::make_shared<PostgresTable>(as_postgres(*table));
  targets_.want_lock(*identified, WriteTargets::Need::Changes);
  for (const auto& [name, server_type, field] : identity_of(*identified)) {
    identified->fields.push_back(field);
    identified->stored.push_back({.form = StoredColumn::Form::Converted, .system_name = name});
  }
  return identified;
}

void PostgresCatalog::expect_write(const TablePtr& table) {
  targets_.want_lock(as_postgres(*table), WriteTargets::Need::Changes);
}

std::shared_ptr<Writer> PostgresCatalog::open_writer(const WriteRequest& request) {
  return std::make_shared<PostgresWriter>(request, source_, pool_, targets_);
}

std::vector<TableName> PostgresCatalog::list() {
  const auto results =
      pool_.run(fmt::format("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                            "WHERE strpos('{}', relkind::text) > 0 ORDER BY 1, 2",
                            kTableKinds));
  const Result& rows = results.at(0);
  std::vector<TableName> names;
  for (int row = 0; row < rows.rows(); ++row) {
    if (is_system_schema(rows.bytes(row, 0))) continue;
    names.push_back({.schema = std::string(rows.bytes(row, 0)), .text = std::string(rows.bytes(row, 1))});
  }
  return names;
}

}  // namespace dalang::postgres
