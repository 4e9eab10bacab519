// SQL text to a logical plan.
#pragma once

#include <map>

#include "dalang/argument.h"
#include "dalang/platform/catalog.h"
#include "dalang/platform/embedded.h"
#include "sql/named_inputs.h"

namespace dalang {

struct NamedCatalog {
  std::string name;
  Catalog* catalog = nullptr;
  bool attached = true;     ///< If not, it is an embedded engine's, and is asked for paths and calls only.
  bool is_default = false;  ///< It is asked for a bare name first, and the others only if it has no such table.
  /// It is slow to reach, so it is asked only for its own names, as the default, and for URLs, before the others.
  bool cluster = false;

  /// Whether a name or a listing that does not say which source it means can mean this one.
  bool is_searched() const { return attached && (!cluster || is_default); }
};

struct BoundQuery {
  /// It has no outputs when the result's columns depend on the data.
  Plan plan;
  /// Why the query runs whole in DuckDB, or nothing when it was lowered.
  std::optional<std::string> fallback_reason;
  /// The catalog that found each table.
  std::map<const SourceTable*, Catalog*> catalogs;
};

/// What a query has around it when it is one step of a program.
struct QueryScope {
  /// They hide the sources' tables of these bare names.
  std::vector<NamedInput> inputs;
  /// If set, the plan takes its ids from it.
  ColumnFactory* columns = nullptr;
  QueryText::Author author = QueryText::Author::User;
  bool is_view = false;
  std::shared_ptr<const TextOrigin> origin{};
};

/// Throws QueryError, with the place in `sql`, and the sources' errors. It changes settings of `connection`.
BoundQuery bind_query(const std::string& sql, const Arguments& parameters, const std::vector<NamedCatalog>& catalogs,
                      EmbeddedDatabase& database, EmbeddedConnection& connection, const QueryScope& scope = {});

/// Evaluates constant expressions of scalar types, all at one moment. NULL also stands for a failure.
std::vector<Value> evaluate_constants(const Exprs& expressions, EmbeddedConnection& connection);

}  // namespace dalang
