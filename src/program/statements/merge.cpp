#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "program/statements/merge_clauses.h"
#include "program/statements/new_rows.h"
#include "program/statements/table_statements.h"

namespace dalang {
namespace {

using Kind = ChangeRows::Action::Kind;
using Rows = WhenClause::Rows;

struct Merge {
  StatementScope scope;
  NamedTarget target;
  MergeSource source;
  SqlPart match;  ///< ON or USING, and what follows.
  std::vector<WhenClause> clauses{};
};

std::string select_list(const std::vector<ColumnValue>& values) {
  std::vector<std::string> items;
  for (const ColumnValue& value : values) {
    if (!value.sql.empty()) items.push_back(fmt::format("({}) AS {}", value.sql, value_name(items.size())));
  }
  return "SELECT " + (items.empty() ? "1" : join(items, ", "));
}

class MergeSpeller {
 public:
  MergeSpeller(const Merge& merge, const WrittenTable& table)
      : merge_(merge), scope_(merge.scope), table_(table), existing_(existing_table(table)) {
    for (const WhenClause& clause : merge.clauses) {
      changes_[clause.rows].push_back({.kind = clause.kind,
                                       .error = clause.error,
                                       .condition = clause.condition ? "(" + clause.condition->sql() + ")" : "",
                                       .values = values_of(clause)});
    }
    // Before anything is concluded from its words.
    scope_.bind(table_, "SELECT 1 " + joined(merge_.source.sql, ""));
    keys_ = find_keys();
  }

  WriteRecipe recipe() const {
    if (auto upsert = as_upsert()) return *std::move(upsert);
    ChangeQuery query{.may_repeat = changes_.contains(Rows::Matched)};
    for (const ColumnValue& key : keys_) query.row_keys.push_back(key.column);
    const bool joins_once =
        changes_.contains(Rows::Matched) && changes_.contains(Rows::NotInTarget) && inserts_bind_in_join();

    std::string source = merge_.source.sql;
    if (changes_.size() > (joins_once ? 2 : 1) && !merge_.source.is_named_table && !merge_.source.name.empty()) {
      query.ctes = fmt::format("WITH dalang_source AS MATERIALIZED (SELECT * FROM {})", source);
      source = "dalang_source AS " + merge_.source.qualifier;
    }
    const bool updates = std::ranges::any_of(merge_.clauses, [](const WhenClause& clause) {
      return clause.rows == Rows::Matched && clause.kind == Kind::Update;
    });
    const std::vector<ColumnValue> unique = updates ? keys_ : std::vector<ColumnValue>();
    if (joins_once) query.picks.push_back({joined(source, "LEFT"), true, changes_in_left_join(), unique});
    for (const auto& [rows, changes] : changes_) {
      if (rows == Rows::NotInSource) {
        query.picks.push_back(
            {fmt::format("FROM {} ANTI JOIN {} {}", merge_.target.sql(table_), source, merge_.match.sql()), true,
             changes});
      } else if (!joins_once) {
        const bool is_matched = rows == Rows::Matched;
        query.picks.push_back({joined(source, is_matched ? "" : "ANTI"), is_matched, changes, unique});
      }
    }
    return query.recipe(scope_, table_);
  }

 private:
  std::string joined(const std::string& source, std::string_view kind) const {
    return fmt::format("FROM {} {} JOIN {} {}", source, kind, merge_.target.sql(table_), merge_.match.sql());
  }

  std::vector<ColumnValue> values_of(const WhenClause& clause) const {
    std::vector<size_t> columns =
        clause.columns.empty() ? all_columns(existing_) : columns_named(existing_, clause.columns);
    std::vector<ColumnValue> values;
    if (clause.copy == WhenClause::Copy::None) {
      if (!clause.values.empty()) check_value_count(clause.values.size(), columns.size(), clause.action);
      for (const SqlPart& value : clause.values) values.push_back(value_for(columns[values.size()], value));
      return values;
    }
    std::vector<std::string> names;
    for (const auto& column : scope_.bind(table_, "SELECT * FROM " + merge_.source.sql))
      names.push_back(column.field.name);
    if (clause.copy == WhenClause::Copy::ByName) columns = columns_named(existing_, names, clause.action);
    check_value_count(names.size(), columns.size(), clause.action);
    for (const std::string& name : names) values.push_back({columns[values.size()], merge_.source.column(name), true});
    return values;
  }

  /// The table's column that the part names, if it names one.
  std::optional<size_t> target_column(SqlPart part) const {
    std::vector<std::string> qualifier = part.take_dotted_name();
    if (qualifier.empty() || !part.empty()) return std::nullopt;
    const auto column = find_column(existing_, qualifier.back());
    qualifier.pop_back();
    const auto is = [&](const std::vector<std::string>& name) {
      return std::ranges::equal(qualifier, name, equals_ignoring_case);
    };
    const NamedTarget& target = merge_.target;
    const bool is_target = target.alias ? is({*target.alias}) : is({target.name.back()}) || is(target.name);
    return qualifier.empty() || is_target ? column : std::nullopt;
  }

  /// Nothing unless the condition is `column of the table = expression`, either way round.
  std::optional<ColumnValue> key_in(const SqlPart& condition) const {
    const std::vector<SqlPart> sides = condition.split("=");
    if (sides.size() != 2 || condition.contains({"<", ">", "!", "is", "not", "or", "between", "isnull", "notnull", "in",
                                                 "like", "ilike", "similar", "glob", "any", "all", "some"})) {
      return std::nullopt;
    }
    for (const size_t side : {0, 1}) {
      if (const auto column = target_column(sides[side])) return value_for(*column, sides[1 - side]);
    }
    return std::nullopt;
  }

  /// If rows match just where some of the table's columns equal expressions of the source: those.
  std::vector<ColumnValue> find_keys() const {
    std::vector<ColumnValue> keys;
    SqlPart match = merge_.match;
    if (scope_.whole().mentions("collate")) return {};
    if (match.accept("using")) {
      const std::vector<SqlPart> names = match.take_group().value().split(",");
      for (const size_t column : columns_named(existing_, names)) {
        keys.push_back({column, merge_.source.column(column_name(names[keys.size()])), true});
      }
      return keys;
    }
    match.expect("on");
    for (const SqlPart& condition : match.unwrapped().split("and")) {
      const auto key = key_in(condition.unwrapped());
      if (!key || key->sql.empty() || std::ranges::count(keys, key->column, &ColumnValue::column) > 0) return {};
      keys.push_back(*key);
    }
    return scope_.binds(table_, select_list(keys) + " FROM " + merge_.source.sql) ? keys : std::vector<ColumnValue>();
  }

  /// The source's column that an expression names, if that is all of it.
  std::optional<std::string> source_column(const std::string& sql) const {
    SqlPart rest(std::make_shared<const QueryText>(scope_.text_of(sql)));
    const std::vector<std::string> parts = rest.take_dotted_name();
    if (parts.empty() || !rest.empty()) return std::nullopt;
    // A word such as NULL needs no source.
    const bool is_column = parts.size() == 1 ? !scope_.binds(table_, "SELECT " + sql)
                                             : equals_ignoring_case(parts[parts.size() - 2], merge_.source.name) &&
                                                   (parts.size() == 2 || merge_.source.is_named_table);
    return is_column ? std::optional(to_lower(parts.back())) : std::nullopt;
  }

  /// Whether two expressions over the source are spelt the same, or name the same column.
  bool is_same(const std::string& a, const std::string& b) const {
    const auto words = [&](const std::string& sql) {
      std::vector<std::string> all;
      const QueryText text = scope_.text_of(sql);
      for (const Token& token : text.tokens())
        all.push_back(text.original().substr(token.start, token.end - token.start));
      return all;
    };
    if (words(a) == words(b)) return true;
    const auto column = source_column(a);
    return column && column == source_column(b);
  }

  /// The writers' own upsert needs no join of ours, and reads nothing of the table.
  std::optional<WriteRecipe> as_upsert() const {
    if (keys_.empty() || merge_.clauses.size() != 2 || changes_.size() != 2 || changes_.contains(Rows::NotInSource))
      return {};
    const RowChange& update = changes_.at(Rows::Matched)[0];
    const RowChange& insert = changes_.at(Rows::NotInTarget)[0];
    if (update.kind != Kind::Update || insert.kind != Kind::Insert || !update.condition.empty() ||
        !insert.condition.empty())
      return {};
    std::vector<ColumnValue> inserted = insert.values;
    std::erase_if(inserted, [](const ColumnValue& value) { return value.sql.empty(); });
    const auto is_inserted = [&](const ColumnValue& value) {
      const auto found = std::ranges::find(inserted, value.column, &ColumnValue::column);
      return found != inserted.end() && !value.sql.empty() && is_same(found->sql, value.sql);
    };
    // A value that only an insert takes must not fail for a row that is updated.
    const auto is_harmless = [&](const ColumnValue& value) {
      const auto has_it = [&](const auto& values) {
        return std::ranges::count(values, value.column, &ColumnValue::column) > 0;
      };
      return value.is_plain || has_it(update.values) || has_it(keys_) || scope_.binds(table_, select_list({value}));
    };
    const std::string query = select_list(inserted) + " FROM " + merge_.source.sql;
    if (!std::ranges::all_of(keys_, is_inserted) || !std::ranges::all_of(update.values, is_inserted) ||
        !std::ranges::all_of(inserted, is_harmless) || !scope_.binds(table_, query)) {
      return {};
    }
    // A bare name in SET that both sides have is an error, and not the source's.
    scope_.bind(table_, select_list(update.values) + " " + joined(merge_.source.sql, ""));

    const auto bound = scope_.bind(table_, query);
    std::vector<size_t> columns;
    for (const ColumnValue& value : inserted) columns.push_back(value.column);
    if (bound.size() != columns.size()) return {};
    NewRows rows = rows_of_query(scope_, table_, query, bound, columns);
    UpsertRows upsert{.columns = std::move(rows.columns)};
    for (const ColumnValue& key : keys_) {
      // Others would be compared in the source's type, and not in the column's.
      const Type& type = bound[std::ranges::find(columns, key.column) - columns.begin()].field.type;
      if (type != TypeId::Text && !converts(type, existing_.fields[key.column].type)) return {};
      upsert.keys.push_back(existing_.fields[key.column].name);
    }
    for (const ColumnValue& value : update.values) upsert.updated.push_back(existing_.fields[value.column].name);
    return fixed_recipe(scope_.step(rows.sql), std::move(upsert));
  }

  /// False if WHEN NOT MATCHED has a bare name that both sides have. There it means the source's column.
  bool inserts_bind_in_join() const {
    std::vector<ColumnValue> all;
    for (const RowChange& change : changes_.at(Rows::NotInTarget)) {
      all.insert(all.end(), change.values.begin(), change.values.end());
      all.push_back({0, change.condition});
    }
    return scope_.binds(table_, select_list(all) + " " + joined(merge_.source.sql, "LEFT"));
  }

  std::vector<RowChange> changes_in_left_join() const {
    std::vector<RowChange> all;
    for (const Rows rows : {Rows::Matched, Rows::NotInTarget}) {
      const std::string applies = rows == Rows::Matched ? is_matched(table_) : "NOT (" + is_matched(table_) + ")";
      for (RowChange change : changes_.at(rows)) {
        change.condition =
            change.condition.empty() ? applies : fmt::format("CASE WHEN {} THEN {} END", applies, change.condition);
        all.push_back(std::move(change));
      }
    }
    return all;
  }

  const Merge& merge_;
  const StatementScope& scope_;
  const WrittenTable& table_;
  const SourceTable& existing_;
  std::map<Rows, std::vector<RowChange>> changes_;
  std::vector<ColumnValue> keys_;
};

}  // namespace

StatementWrite read_merge(const StatementScope& scope, SqlPart rest) {
  rest.expect("into");
  NamedTarget target(rest);
  target.read_alias(rest.take_until({"using"}));
  rest.expect("using");
  refuse_stars(rest);
  // The source may be a join, so the last ON or USING is that of the MERGE.
  SqlPart match = rest.take_until({"when"});
  size_t source_size = 0;
  for (SqlPart left = match; left.contains({"on", "using"}); left.take(1)) {
    left.take_until({"on", "using"});
    source_size = left.first() - match.first();
  }
  const MergeSource source(match.take(source_size));
  Merge merge{scope, target, source, match};
  rest.expect("when");
  for (const SqlPart& clause : rest.split("when")) merge.clauses.emplace_back(clause);
  return {target.name, true, [merge](const WrittenTable& table) { return MergeSpeller(merge, table).recipe(); }};
}

}  // namespace dalang
