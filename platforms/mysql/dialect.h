#pragma once

#include "source.h"
#include "values.h"

namespace dalang::mysql {

/// The SQL that MySQL and MariaDB share. Where a value would not be DuckDB's, a statement fails or warns.
class MysqlDialect final : public Dialect {
 public:
  explicit MysqlDialect(const Source& source);

  Sql type_name(const Type& type) const override { return cast_type(type); }
  Sql literal(const Value& value, const Type& type) const override;
  Sql cast(const Expr& cast, const std::string& operand) const override;
  bool compares(const Type& type) const override { return cast_type(type).has_value(); }
  Sql ordered(const std::string& operand, const Type& type) const override;
  std::string row_key(const std::string& operand, const Type& type) const override;

  std::string table(const SourceTable& table) const override;
  ColumnSql column(const SourceTable& table, size_t field, const std::string& alias) const override;
  std::string stored_output(const SourceTable& table, size_t field, const std::string& bare) const override;
  Sql stored_comparison(const Expr& comparison, const std::vector<Comparand>& operands,
                        const std::string& exact) const override;

  /// For WriteOptions::restrict_scan: conditions by which an index finds the rows that start with a constant.
  static std::string prefix_searches(const Scan& scan, const std::string& alias);

 private:
  bool in_utc_;
};

}  // namespace dalang::mysql
