#pragma once

#include "exact_sql.h"

namespace dalang::postgres {

/// The statements that apply staged rows. Those have the staged_type() of each column.
class PostgresStaging final : public StagingSql {
 public:
  /// `staged` is a table or a subquery, and its column `arrival` orders its rows.
  PostgresStaging(const WritePlan& plan, const std::string& staged, const std::string& arrival, const Source& source,
                  const Server& server);

  /// The steps, but for emptying the table.
  std::vector<Step> own_steps() const;
  /// If an upsert can be one MERGE, which joins only once: a query that does it, and gives the rows inserted and
  /// updated.
  std::optional<std::string> merge_query() const;

 private:
  std::string comparable(size_t column, const std::string& value) const override;
  std::string matches(size_t column, const std::string& stored, const std::string& staged) const override;
  std::string differs(size_t column, const std::string& stored, const std::string& staged) const override;
  std::string stored(size_t column, const std::string& staged) const override;
  std::string insert_defaults(const std::string& from) const override;
  std::string insert_option() const override;

  /// The staged rows, sorted by the keys where that changes no value.
  std::string in_key_order(const UpsertRows& upsert) const;
  /// Whether the server's `=` on the column and its staged values is ours.
  bool compares_as_stored(size_t column) const;
  /// The column's value and the staged one as text, which is equal just if they are the same.
  std::pair<std::string, std::string> texts(size_t column, const std::string& stored, const std::string& staged) const;

  const WritePlan& plan_;
  const Source& source_;
  const Server& server_;
};

}  // namespace dalang::postgres
