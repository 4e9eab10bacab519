#include "context/table_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "sql/lexer.h"

namespace dalang {
namespace {

constexpr size_t kMostParts = 3;
constexpr std::string_view kNameTheSource = "name the table as source.table or source.schema.table.";

/// The parts of a dotted name, or none if it is anything else.
std::vector<std::string> name_parts(const std::string& name) {
  if (!is_utf8(name) || name.find('\0') != std::string::npos) return {};
  const std::vector<Token> tokens = tokenize(name);
  if (tokens.size() % 2 == 0) return {};
  std::vector<std::string> parts;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_name = tokens[i].kind == Token::Kind::Word || tokens[i].kind == Token::Kind::QuotedName;
    if (i % 2 == 0 ? !is_name || tokens[i].text.empty() : !tokens[i].is('.')) return {};
    if (is_name) parts.push_back(tokens[i].text);
  }
  return parts;
}

std::vector<std::string> primary_key_of(const SourceTable& table) {
  std::vector<std::string> names;
  const auto index = std::ranges::find_if(table.indexes, &Index::primary);
  if (index == table.indexes.end()) return names;
  for (const size_t field : index->fields) names.push_back(table.fields[field].name);
  return names;
}

/// In the spelling of the fields.
std::vector<std::string> upsert_keys(const TableTarget& target, const WrittenTable& table,
                                     const std::vector<Field>& fields) {
  std::vector<std::string> keys = target.keys;
  if (keys.empty() && table.existing) keys = primary_key_of(*table.existing);
  if (keys.empty()) {
    refuse_write(table.name, fmt::format("an upsert needs keys, since the table {}.",
                                         table.existing ? "has no primary key" : "does not exist yet"));
  }
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  for (std::string& key : keys) {
    auto found = std::ranges::find(names, key);
    if (found == names.end()) found = std::ranges::find(names, to_lower(key), to_lower);
    if (found == names.end()) {
      refuse_write(table.name, fmt::format("the rows have no column {}, which is a key of the upsert.{}",
                                           quote_name(key), did_you_mean(key, names)));
    }
    key = *found;
    if (std::ranges::count(keys, key) > 1) {
      refuse_write(table.name, fmt::format("the key {} is given twice.", quote_name(key)));
    }
  }
  return keys;
}

WriteRecipe::What what_of(const TableTarget& target, const WrittenTable& table, const std::vector<Field>& fields) {
  const bool upserts = target.mode == WriteMode::Upsert;
  if (!upserts && !target.keys.empty()) refuse_write(table.name, "only an upsert takes keys.");
  const auto keys = upserts ? upsert_keys(target, table, fields) : std::vector<std::string>();
  if (!table.existing) return CreateRows{.primary_key = keys};
  if (target.mode == WriteMode::Create) {
    refuse_write(table.name, "it exists already. Give the mode append, replace or upsert.");
  }
  std::vector<Assignment> columns;
  std::vector<std::string> updated;
  for (const Field& field : fields) {
    columns.push_back({field.name, columns.size()});
    updated.push_back(field.name);  // Also the keys, so that rows of nothing else cannot repeat one unnoticed.
  }
  if (upserts) return UpsertRows{std::move(columns), keys, std::move(updated)};
  return InsertRows{std::move(columns), target.mode == WriteMode::Replace};
}

StatementWrite write_of(const StepPtr& rows, const TableTarget& target) {
  const auto recipe = [rows, target](const WrittenTable& table) {
    const WrittenTable known{table.name, table.existing};
    return WriteRecipe{rows, [target, known](const auto& fields) { return what_of(target, known, fields); }};
  };
  return {.name = name_parts(target.name), .recipe = recipe};
}

/// A database file that does not exist yet cannot be asked, and the write reports any other fault.
bool may_have(Catalog& catalog, const TableName& name) {
  try {
    return !catalog.find({name}).at(0).empty();
  } catch (const TransientError&) {
    throw;
  } catch (const SourceError&) {
    return true;
  }
}

/// The source that has the table, as a query would find it, or else the default one. Empty if there is neither.
std::string source_for(const WriteTarget& target, const std::vector<NamedCatalog>& catalogs) {
  const auto fallback = std::ranges::find_if(catalogs, &NamedCatalog::is_default);
  const bool has_default = fallback != catalogs.end();
  if (has_default && may_have(*fallback->catalog, target.name)) return fallback->name;
  std::string source = has_default ? fallback->name : "";
  std::vector<std::string> tables;
  for (const NamedCatalog& other : catalogs) {
    if (!other.attached || other.cluster || other.is_default) continue;
    const auto found = other.catalog->find({target.name});
    for (const TablePtr& table : found.at(0)) {
      tables.push_back(printable(table->name));
      source = other.name;
    }
  }
  if (tables.size() > 1) {
    refuse_write(target.given, fmt::format("the name is ambiguous: it may be {}.", join(tables, " or ")));
  }
  return source;
}

}  // namespace

std::vector<WriteTarget> table_targets(const std::vector<Sink>& sinks) {
  std::vector<WriteTarget> targets;
  for (size_t i = 0; i < sinks.size(); ++i) {
    const auto* table = std::get_if<TableTarget>(&sinks[i].target);
    if (table != nullptr) targets.push_back({i, table->name, write_of(sinks[i].rows.step, *table)});
  }
  return targets;
}

void locate(WriteTarget& target, const ContextState& context, const SqlViews& views,
            const std::function<std::vector<NamedCatalog>()>& catalogs) {
  const std::vector<std::string>& parts = target.write.name;
  if (parts.empty() || parts.size() > kMostParts) refuse_write(target.given, kNameTheSource);
  // Queries would go on reading those, and not the table that was written.
  if (parts.size() == 1 && (views.contains(to_lower(parts[0])) || context.definitions.table(parts[0]))) {
    refuse_write(target.given, fmt::format("that is a view or named rows. For a source's table, {}", kNameTheSource));
  }
  target.source = parts.size() > 1 ? context.source_named(parts[0]) : nullptr;
  if (target.source == nullptr && parts.size() == kMostParts) ask_for_source(target, context);
  const bool has_schema = parts.size() > (target.source != nullptr ? 2 : 1);
  target.name = {.schema = has_schema ? parts[parts.size() - 2] : "", .text = parts.back()};
  if (target.source == nullptr) target.source = context.source_named(source_for(target, catalogs()));
}

void ask_for_source(const WriteTarget& target, const ContextState& context) {
  const std::vector<std::string>& parts = target.write.name;
  if (parts.size() == 1) {
    refuse_write(target.given, fmt::format("no source has such a table. Set default_source, or {}", kNameTheSource));
  }
  std::vector<std::string> sources;
  for (const SourceSpec& source : context.schema.sources()) sources.push_back(source.name);
  refuse_write(target.given,
               fmt::format("no source is attached as \"{}\".{}", printable(parts[0]), did_you_mean(parts[0], sources)));
}

}  // namespace dalang
