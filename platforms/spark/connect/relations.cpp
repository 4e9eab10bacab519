#include "relations.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/operators.h"
#include "dalang/text.h"

namespace dalang::spark {
namespace {

/// PySpark's number for the calling convention of mapInArrow.
constexpr int kMapArrowIterator = 207;

void encode_read(const SparkRelation::Read& read, wire::Relation::Source& to) {
  to.set_format(read.format);
  if (!read.schema.empty()) to.set_schema(read.schema);
  add_pairs(read.options, *to.mutable_options());
  for (const auto& path : read.paths) to.add_paths(path);
  for (const auto& predicate : read.predicates) to.add_predicates(predicate);
}

void encode_function(const SparkRelation::MapInArrow& map, wire::Relation::Function& to) {
  to.set_name(map.label);
  to.set_deterministic(true);
  for (const std::string& column : map.columns) to.add_arguments()->mutable_sql()->set_text(column);
  auto& python = *to.mutable_python();
  python.mutable_result()->mutable_ddl()->set_text(map.schema);
  python.set_eval_type(kMapArrowIterator);
  python.set_command(map.command);
  python.set_version(map.python_version);
}

}  // namespace

void RelationEncoder::encode(const SparkRelation& relation, wire::Relation& to) {
  std::visit(Overloaded{
                 [&](const SparkRelation::Query& query) {
                   Views views;
                   const std::string text = with_clause_text(query, views);
                   encode_sql(text, views, to);
                 },
                 [&](const SparkRelation::Inline& rows) {
                   if (rows.rows) to.mutable_rows()->set_data(*rows.rows);
                   to.mutable_rows()->set_schema(rows.schema);
                 },
                 [&](const SparkRelation::Read& read) {
                   secrets_.add_among(read.options);
                   encode_read(read, *to.mutable_read()->mutable_source());
                 },
                 [&](const SparkRelation::Checkpointed& kept) { to.mutable_checkpointed()->set_text(kept.id); },
                 [&](const SparkRelation::MapInArrow& map) {
                   encode(*map.input, *to.mutable_mapped()->mutable_input());
                   encode_function(map, *to.mutable_mapped()->mutable_function());
                 },
             },
             relation.what);
}

void RelationEncoder::encode_statement(const SparkRelation::Query& statement, wire::Relation& to) {
  Views views;
  for (const auto& [name, relation] : statement.named) views.emplace_back(name, relation.get());
  encode_sql(statement.text, views, to);
}

/// A view costs the server as much as a small query, so only what SQL cannot say becomes one, and only once. All of a
/// session's requests see each other's views, so each gets a name of its own.
std::string RelationEncoder::with_clause_text(const SparkRelation::Query& query, Views& views) {
  if (query.named.empty()) return query.text;
  std::vector<std::string> definitions;
  for (const auto& [name, relation] : query.named) {
    if (const auto* inner = std::get_if<SparkRelation::Query>(&relation->what)) {
      definitions.push_back(fmt::format("{} AS ({})", name, with_clause_text(*inner, views)));
      continue;
    }
    auto view = std::ranges::find(views, relation.get(), &Views::value_type::second);
    if (view == views.end())
      view = views.emplace(view, "dalang_" + replace_all(random_uuid(), "-", ""), relation.get());
    definitions.push_back(fmt::format("{} AS (SELECT * FROM {})", name, view->first));
  }
  return fmt::format("WITH {}\n({})", join(definitions, ",\n"), query.text);
}

void RelationEncoder::encode_sql(const std::string& text, const Views& views, wire::Relation& to) {
  (views.empty() ? to : *to.mutable_with_views()->mutable_query()).mutable_sql()->set_text(text);
  for (const auto& [name, relation] : views) {
    auto& alias = *to.mutable_with_views()->add_views()->mutable_alias();
    alias.set_name(name);
    encode(*relation, *alias.mutable_input());
  }
}

std::string ddl_of(const wire::DataType& type) {
  if (type.has_decimal()) {
    return fmt::format("DECIMAL({},{})", type.decimal().has_precision() ? type.decimal().precision() : 10,
                       type.decimal().scale());
  }
  if (type.has_text()) {
    const std::string& collation = type.text().collation();
    return collation.empty() || collation == "UTF8_BINARY" ? "STRING" : "STRING COLLATE " + collation;
  }
  if (type.has_padded_text()) return fmt::format("CHAR({})", type.padded_text().length());
  if (type.has_bounded_text()) return fmt::format("VARCHAR({})", type.bounded_text().length());
  if (type.has_array()) return fmt::format("ARRAY<{}>", ddl_of(type.array().first()));
  if (type.has_map()) return fmt::format("MAP<{},{}>", ddl_of(type.map().first()), ddl_of(type.map().second()));
  if (type.has_record()) {
    std::vector<std::string> members;
    for (const auto& member : type.record().members()) {
      members.push_back(fmt::format("`{}`:{}", replace_all(member.name(), "`", "``"), ddl_of(member.type())));
    }
    return fmt::format("STRUCT<{}>", join(members, ","));
  }
  const std::pair<bool, const char*> plain[] = {
      {type.has_void_type(), "VOID"},
      {type.has_binary(), "BINARY"},
      {type.has_boolean(), "BOOLEAN"},
      {type.has_tinyint(), "TINYINT"},
      {type.has_smallint(), "SMALLINT"},
      {type.has_integer(), "INT"},
      {type.has_bigint(), "BIGINT"},
      {type.has_float32(), "FLOAT"},
      {type.has_float64(), "DOUBLE"},
      {type.has_date(), "DATE"},
      {type.has_timestamp(), "TIMESTAMP"},
      {type.has_timestamp_ntz(), "TIMESTAMP_NTZ"},
      {type.has_interval(), "INTERVAL"},
      {type.has_year_month_interval(), "INTERVAL YEAR TO MONTH"},
      {type.has_day_time_interval(), "INTERVAL DAY TO SECOND"},
      {type.has_variant(), "VARIANT"},
      {type.has_time(), "TIME"},
  };
  for (const auto& [is_it, name] : plain) {
    if (is_it) return name;
  }
  return "UNKNOWN";
}

}  // namespace dalang::spark
