// Spark's SQL, written so that it computes exactly what DuckDB would on values that are held as types.h says.
#pragma once

#include <map>

#include "client.h"
#include "dalang/sqlgen/dialect.h"

namespace dalang::spark {

/// What every session must set before it runs the dialect's SQL. Users must not be able to change these.
const std::map<std::string, std::string>& session_settings();

/// An expression that fails so that declined_feature() gives `feature`, which is letters, digits, hyphens and spaces.
std::string decline_sql(std::string_view feature);
/// The Declined feature that a failed query stands for, or nothing if the failure is the user's or the cluster's.
/// Some forms raise such a failure on the rare values for which Spark would differ from DuckDB.
std::optional<std::string> declined_feature(const SparkFailure& failure);
/// Whether SQL that the dialect wrote has such a form.
bool may_decline(std::string_view sql);

struct DialectOptions {
  /// Whether the job avoids a feature. The dialect asks while it writes, and refuses what could decline with one.
  std::function<bool(const std::string&)> avoids;
  bool in_utc = false;  ///< Whether the job's `time_zone` is UTC.
};

/// It writes no Scan. The platform puts an Input in its place, whose columns c0, c1 and so on have held types, as do
/// those of the result. The result's names are unspecified, unless WriteOptions::numbered_outputs is set.
class SparkDialect : public Dialect {
 public:
  explicit SparkDialect(DialectOptions options);
  /// Its rules refer to it.
  SparkDialect(const SparkDialect&) = delete;
  SparkDialect& operator=(const SparkDialect&) = delete;

  Sql type_name(const Type& type) const override;
  Sql literal(const Value& value, const Type& type) const override;
  Sql cast(const Expr& cast, const std::string& operand) const override;
  bool compares(const Type& type) const override;
  Sql ordered(const std::string& operand, const Type& type) const override;
  Sql comparison(const Expr& comparison, const std::string& left, const std::string& right) const override;
  Unnesting unnesting(const std::vector<std::string>& lists, const std::string& alias) const override;
  std::string unfolded(const std::string& constant) const override;
  std::string table(const SourceTable& table) const override;
  ColumnSql column(const SourceTable& table, size_t field, const std::string& alias) const override;
  Sql into_form(const std::string& operand, const Type& type) const override;
  Sql out_of_form(const std::string& column, const Type& type) const override;

 private:
  DialectOptions options_;
};

}  // namespace dalang::spark
