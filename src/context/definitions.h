// What statements and add_table() have changed in a context.
#pragma once

#include <mutex>

#include "context/schema.h"
#include "program/view.h"
#include "sql/statement.h"

namespace dalang {

class ScriptTransaction;

/// The settings and views of one job, as they were when it was made.
struct JobScope {
  Configuration settings;
  std::shared_ptr<const SqlViews> views;
  std::shared_ptr<ScriptTransaction> transaction;  ///< Null outside BEGIN.
};

struct NamedRows {
  std::string name;
  StepPtr step;
};

/// Many threads may use it. Views and named rows share one set of names, in which case is ignored.
class Definitions {
 public:
  /// `schema` must outlive it.
  explicit Definitions(const SettingsSchema& schema) : schema_(schema) {}

  /// `job` has the last word. Throws UsageError.
  JobScope scope(const Settings& job = {}) const;

  /// Throws UsageError if a view has the name.
  void add_table(NamedRows rows);
  /// Null if there is none.
  StepPtr table(const std::string& name) const;
  std::vector<NamedRows> tables() const;

  /// False if the statement leaves the name to what has it. These throw QueryError.
  bool may_create(const CreateViewStatement& create) const;
  void create_view(const CreateViewStatement& create, SqlView view);
  /// Unless it `applies`, it only checks.
  void drop_view(const DropViewStatement& drop, bool applies);

  /// Its key and value have been checked, and the key is spelled as the schema does.
  void set(const SetStatement& set);

 private:
  bool is_free_for(const CreateViewStatement& create) const;

  const SettingsSchema& schema_;
  mutable std::mutex mutex_;
  std::map<std::string, NamedRows> tables_;
  std::shared_ptr<const SqlViews> views_ = std::make_shared<SqlViews>();  ///< Jobs share it, so a change copies it.
  std::map<std::string, std::string> settings_;
};

}  // namespace dalang
