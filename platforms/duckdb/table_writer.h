#pragma once

#include "attachment.h"
#include "dalang/platform/table_write.h"

namespace dalang::duck {

/// The type itself, unless it has a struct whose members have no names, as `(1, 2)` is.
std::optional<Type> stored_type(const Type& type);

/// A job's writes to one DuckDB file.
class DatabaseWrites final : public WriteTransaction {
 public:
  explicit DatabaseWrites(Attachment::Use& use) : use_(use) {}
  ~DatabaseWrites() override;

  /// `table` is its qualified and quoted name in the embedded database.
  void load(const std::string& table, const TableWrite& write, BatchReader& rows);

 private:
  void begin() override;
  void commit() override;
  void prepare(const std::string& table, const TableWrite& write);

  Attachment::Use& use_;
  /// It follows the job's until the commit.
  std::stop_source stop_;
  std::optional<std::stop_callback<std::function<void()>>> follow_job_;
  std::unique_ptr<EmbeddedConnection> connection_;
};

}  // namespace dalang::duck
