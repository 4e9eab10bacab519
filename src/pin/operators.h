// Operators to JSON and back.
#pragma once

#include "dalang/plan/custom.h"
#include "pin/document.h"

namespace dalang::pinning {

using Functions = std::vector<std::shared_ptr<const CustomOperator>>;

/// What a plan refers to by number, since each run has its own.
struct ProgramParts {
  std::vector<TablePtr> tables;
  Functions functions;

  /// Tables are the same when their platforms and names are.
  std::optional<size_t> number_of(const SourceTable& table) const;
};

/// By this, a constant of the rewritten plan is known again in the placed one. Placing keeps the address of a literal,
/// and the value and the columns of a limit or of a whole query.
using ConstantKey = std::variant<const Expr*, std::string>;

/// How to write what differs between a placed operator and the shape of one.
struct Spelling {
  std::function<Json(ColumnId id, const std::string& name)> column;
  /// For a literal, a limit or the text of a query.
  std::function<Json(const ConstantKey& key, Json value)> constant;
};

/// A column as "name#id", and a constant as it is.
Spelling plain_spelling();

/// Gives `take` an object for each of `nodes`, which has inputs before their readers.
/// Throws QueryError for a function that is not among the parts.
void write_operators(const Nodes& nodes, const ProgramParts& parts, const Spelling& spelling,
                     const std::function<void(const NodePtr&, Json)>& take);

/// Reads what plain_spelling() wrote, in which {"constant": N} may stand for a constant. Throws what reading() takes.
Nodes read_operators(const Json& list, const ProgramParts& parts, const Json& constants);

/// The table's field of that name.
std::optional<size_t> field_named(const SourceTable& table, const std::string& name);

}  // namespace dalang::pinning
