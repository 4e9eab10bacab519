#pragma once

#include "program/statements/change_query.h"
#include "program/statements/new_rows.h"

namespace dalang {

/// What an INSERT does with a row whose key the table has: ON CONFLICT, OR REPLACE or OR IGNORE.
class OnConflict {
 public:
  enum class Action : uint8_t { Nothing, Replace, Update };

  OnConflict(Action action, SqlPart place) : action_(action), place_(std::move(place)) {}
  /// From the tokens after ON CONFLICT.
  explicit OnConflict(SqlPart rest);

  bool identifies_rows() const { return action_ == Action::Nothing ? keys_.empty() : !is_plain(); }
  WriteRecipe recipe(const StatementScope& scope, const WrittenTable& table, const NamedTarget& target,
                     NewRows rows) const;
  [[noreturn]] void fail(const std::string& message) const { place_.fail(message); }

 private:
  using Key = std::vector<size_t>;

  /// Whether matched rows just take the new rows' values.
  bool is_plain() const;
  /// Only DO NOTHING may have several. The rows have values for all their columns.
  std::vector<Key> keys_in(const SourceTable& table, const NewRows& rows) const;
  WriteRecipe upsert(const StatementScope& scope, const WrittenTable& table, const Key& key, NewRows rows) const;
  WriteRecipe changes(const StatementScope& scope, const WrittenTable& table, const NamedTarget& target, const Key& key,
                      const NewRows& rows) const;

  Action action_ = Action::Nothing;
  SqlPart place_;
  std::vector<SqlPart> keys_;
  std::vector<SetItem> items_;
  std::optional<SqlPart> condition_;
};

}  // namespace dalang
