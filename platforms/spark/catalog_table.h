// A table that only Spark has: one of its catalog, or the files at one of its paths.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

struct CatalogColumn {
  std::string declared;     ///< Its type as Spark spells it, in lower case.
  bool is_as_text = false;  ///< The plan has no such type, and so gets its values as text.

  /// CHAR(n), whose values have no padding in the plan.
  bool is_padded() const { return declared.starts_with("char("); }
  /// The n of CHAR(n) and VARCHAR(n).
  std::optional<size_t> length() const;
  /// Whether a list, a struct or a map holds text with a length.
  bool has_inner_lengths() const { return !length() && declared.find("char(") != std::string::npos; }
};

struct CatalogTable : SourceTable {
  std::vector<CatalogColumn> columns;  ///< By field.

  /// For a path. Its `name` is without secrets.
  std::optional<SparkRelation::Read> files;

  // For a table of the catalog. What Spark does not say is empty.
  std::string database;
  std::string own_name;
  std::string kind;  ///< MANAGED, EXTERNAL or VIEW.
  std::string provider;
  std::string location;
  std::string analyzed;  ///< Such as `1024 bytes, 10 rows`.
  std::set<std::string> partition_keys;

  /// What follows FROM in Spark's SQL.
  std::string sql() const;
};

/// `database`.`table`, in Spark's SQL.
std::string table_sql(std::string_view database, std::string_view table);

/// Null if there is no table of exactly that name.
std::shared_ptr<const CatalogTable> open_catalog_table(ClusterJob& job, const std::string& database,
                                                       const std::string& name);
/// A URL of Parquet or ORC files. Throws SourceError.
std::shared_ptr<const CatalogTable> open_cluster_path(ClusterJob& job, const std::string& url);

/// What ANALYZE TABLE has found, or else a guess from the size of the files.
TableStatistics catalog_statistics(ClusterJob& job, const TableUse& use);

}  // namespace dalang::spark
