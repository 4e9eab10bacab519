#pragma once

#include "dalang/sqlgen/dialect.h"
#include "source.h"

namespace dalang::postgres {

/// PostgreSQL's SQL. An expression has its type's wire type, with three liberties that spare work and keep indexes
/// in use: an integer may be narrower, a numeric has any scale, and text has the database's collation.
class PostgresDialect final : public Dialect {
 public:
  PostgresDialect(const Source& source, const Server& server);

  const Source& source() const { return source_; }
  const Server& server() const { return server_; }

  Sql type_name(const Type& type) const override;
  Sql literal(const Value& value, const Type& type) const override;
  Sql cast(const Expr& cast, const std::string& operand) const override;
  bool compares(const Type& type) const override;
  Sql ordered(const std::string& operand, const Type& type) const override;
  Sql null_safe_key(const std::string& operand, const Type& type) const override;
  std::string table(const SourceTable& table) const override;
  ColumnSql column(const SourceTable& table, size_t field, const std::string& alias) const override;
  Sql stored_comparison(const Expr& comparison, const std::vector<Comparand>& operands,
                        const std::string& exact) const override;
  std::string recheck(const std::string& condition) const override;
  std::string unfolded(const std::string& constant) const override;
  std::string output(const std::string& operand, const Type& type) const override;
  Sql into_form(const std::string& operand, const Type& type) const override;
  Sql out_of_form(const std::string& column, const Type& type) const override;

 private:
  const Source& source_;
  const Server& server_;
};

std::vector<FunctionRule> aggregate_rules(const Source& source, const Server& server);
Sql write_cast(const Expr& cast, const std::string& operand, const Source& source);

/// Whether the server can hold the text, and gives it back unchanged.
bool can_hold_text(std::string_view text, const Server& server);
/// In a form that every version of the server reads.
std::string interval_text(const Interval& interval);

}  // namespace dalang::postgres
