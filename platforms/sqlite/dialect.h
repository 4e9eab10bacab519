#pragma once

#include "dalang/sqlgen/dialect.h"

namespace dalang::sqlite {

/// SQLite's SQL over the forms of representation.h and the helpers in functions/.
///
/// No value that it writes has an affinity or a column's collation. So it never uses CAST, and a table's column is
/// bare only as ColumnSql::stored.
class SqliteDialect final : public Dialect {
 public:
  /// `unusual_text` allows what may decline kUnusualText.
  SqliteDialect(bool zone_is_utc, bool unusual_text);

  /// The file's encoding changes how text is ordered, but not what can be written.
  void set_utf8(bool utf8) { utf8_ = utf8; }

  Sql type_name(const Type& type) const override;
  Sql literal(const Value& value, const Type& type) const override;
  Sql cast(const Expr& cast, const std::string& operand) const override;
  bool compares(const Type& type) const override;
  Sql ordered(const std::string& operand, const Type& type) const override;
  std::string table(const SourceTable& table) const override;
  ColumnSql column(const SourceTable& table, size_t field, const std::string& alias) const override;
  bool compares_stored_columns() const override { return true; }
  Sql stored_comparison(const Expr& comparison, const std::vector<Comparand>& operands,
                        const std::string& exact) const override;
  Sql into_form(const std::string& operand, const Type& type) const override;
  Sql out_of_form(const std::string& column, const Type& type) const override;

 private:
  bool can_cast(const Type& from, const Type& to) const;

  bool zone_is_utc_;
  bool unusual_text_;
  bool utf8_ = true;
};

}  // namespace dalang::sqlite
