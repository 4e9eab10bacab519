#pragma once

#include "dalang/sqlgen/dialect.h"
#include "source.h"

namespace dalang::adbc {

/// Plain SQL for an unknown engine: the operators and types that the source's settings call exact, and no functions.
class AdbcDialect final : public Dialect {
 public:
  explicit AdbcDialect(const Source& source);

  /// Why the engine is not trusted with the operator, or nothing if it is.
  std::optional<std::string> refusal(const NodePtr& node) const;

  Sql type_name(const Type& type) const override { return type.sql(); }
  Sql literal(const Value& value, const Type& type) const override;
  Sql cast(const Expr& cast, const std::string& operand) const override;
  bool compares(const Type& type) const override;
  Sql ordered(const std::string& operand, const Type& type) const override;
  std::string table(const SourceTable& table) const override;
  ColumnSql column(const SourceTable& table, size_t field, const std::string& alias) const override;
  std::string stored_output(const SourceTable& table, size_t field, const std::string& bare) const override;

 private:
  const Source& source_;
};

}  // namespace dalang::adbc
