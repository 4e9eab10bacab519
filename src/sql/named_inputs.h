// Rows that a query reads by name, but that are parts of a plan and no source's tables.
#pragma once

#include "sql/references.h"
#include "sql/relation.h"

namespace dalang {

struct NamedInput {
  std::string name;
  /// Called for each place that reads it, and gives other columns each time.
  std::function<Relation()> read;
};

/// While the query is bound, each input is a table with its columns.
class InputTables {
 public:
  /// `inputs` must outlive it.
  explicit InputTables(const std::vector<NamedInput>& inputs) : inputs_(inputs) {}

  std::vector<std::string> names() const;
  /// Sets the table of each reference that names an input. Throws QueryError if the text mentions a name that two of
  /// its columns have.
  void resolve(std::vector<TableReference>& references, const QueryText& text);
  /// The query with the inputs in the place of those tables' scans.
  Relation splice(const Relation& query);

 private:
  struct Use {
    const NamedInput* input = nullptr;
    std::optional<Relation> unused;
  };

  std::vector<Field> distinguish(const std::vector<Field>& fields, const QueryText& text);

  const std::vector<NamedInput>& inputs_;
  std::map<TablePtr, Use> uses_;
  std::map<std::string, std::string> real_names_;  ///< Of the columns that distinguish() renamed.
};

}  // namespace dalang
