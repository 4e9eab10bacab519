#pragma once

#include "dalang/platform/table_write.h"
#include "table.h"

namespace dalang::mysql {

/// The statements that apply staged rows. A step that starts with SELECT counts rows of defaults, which the writer
/// must then insert: the server has no statement that does both.
class MysqlStagingSql final : public StagingSql {
 public:
  MysqlStagingSql(const CheckedWrite& write, const MysqlTable& table, const std::string& staged);

  /// The staged columns by which rows are matched.
  std::vector<size_t> key_columns() const;

 private:
  std::string comparable(size_t column, const std::string& value) const override;
  std::string matches(size_t column, const std::string& stored, const std::string& staged) const override;
  std::string differs(size_t column, const std::string& stored, const std::string& staged) const override;
  std::string stored(size_t column, const std::string& staged) const override;
  std::string insert_defaults(const std::string& from) const override { return "SELECT count(*) FROM " + from; }
  std::string assigned(const std::string& quoted_name) const override { return "t." + quoted_name; }
  std::string identifies(size_t column, const std::string& stored, const std::string& staged) const override;
  std::string update_statement(const std::string& assignments, const std::string& condition) const override;
  std::string delete_statement(const std::string& picked) const override;
  std::string text_type() const override { return "CHAR"; }

  ServerColumn column_for(size_t staged) const;

  const MysqlTable& table_;
};

}  // namespace dalang::mysql
