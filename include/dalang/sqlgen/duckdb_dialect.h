#pragma once

#include "dalang/sqlgen/dialect.h"

namespace DALANG_API dalang {

/// A table that the embedded DuckDB scans. Its columns there have the names and types of its fields.
struct DuckDbTable : SourceTable {
  std::string from;  ///< What names it after FROM.
};

/// DuckDB's SQL, which defines what plans mean, and so can write every operator. Results and inputs have carrier types.
class DuckDbDialect : public Dialect {
 public:
  DuckDbDialect();

  Sql type_name(const Type& type) const override;
  Sql literal(const Value& value, const Type& type) const override;
  Sql cast(const Expr& cast, const std::string& operand) const override;
  bool compares(const Type& type) const override;
  Sql ordered(const std::string& operand, const Type& type) const override;
  Sql other_function(const CallSite& call, bool aggregate) const override;
  std::string table(const SourceTable& table) const override;
  ColumnSql column(const SourceTable& table, size_t field, const std::string& alias) const override;
  std::string output(const std::string& operand, const Type& type) const override;
  std::string input(const std::string& column, const Type& type) const override;
  Sql into_form(const std::string& operand, const Type& type) const override;
  Sql out_of_form(const std::string& column, const Type& type) const override;
};

}  // namespace DALANG_API dalang
