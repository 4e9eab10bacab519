#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "catalog_table.h"
#include "dalang/text.h"
#include "data_queries.h"
#include "types.h"

namespace dalang::spark {
namespace {

/// A table of unknown size is more likely to be on a cluster for being big.
constexpr double kUnknownBytes = 1e9;
constexpr double kVariableBytes = 20;
constexpr double kStoredShare = 0.4;

std::optional<double> leading_number(std::string_view text) {
  double value = 0;
  const bool is_read = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return is_read && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// A user may have the right to read a table, but not to ask about it.
SmallRows rows_if_allowed(ClusterJob& job, std::string statement) {
  try {
    return small_rows(job.client(), std::move(statement), job.environment().stop);
  } catch (const Error& error) {
    if (failure_of(error) == nullptr) throw;
    return {};
  }
}

/// Spark's plans say `sizeInBytes=1.5 MiB`, and give exbibytes where they do not know.
std::optional<double> planned_bytes(ClusterJob& job, const std::string& from) {
  constexpr std::string_view kMark = "sizeInBytes=";
  constexpr std::string_view kUnits = "BKMGTP";
  const SmallRows rows = rows_if_allowed(job, "EXPLAIN COST SELECT * FROM " + from);
  const std::string_view plan = rows.empty() ? std::string_view() : rows[0].at(0);
  const size_t start = plan.find(kMark);
  const size_t blank = plan.find(' ', start);
  if (blank == std::string_view::npos) return std::nullopt;
  const std::optional<double> size = leading_number(plan.substr(start + kMark.size()));
  const size_t power = kUnits.find(plan.substr(blank + 1, 1));
  if (!size || power == std::string_view::npos) return std::nullopt;
  const double bytes = *size * std::pow(1024, power);
  return bytes < 1e18 ? std::optional(bytes) : std::nullopt;
}

TableStatistics guess_from_size(ClusterJob& job, const CatalogTable& table) {
  std::optional<double> bytes = planned_bytes(job, table.sql());
  if (!bytes && !table.location.empty()) bytes = planned_bytes(job, "binaryFile." + spark_name(table.location));
  double row_bytes = 1;
  for (const Field& field : table.fields) {
    row_bytes += kStoredShare * (field.type.fixed_bytes() > 0 ? field.type.fixed_bytes() : kVariableBytes);
  }
  const double rows = std::max(1.0, bytes.value_or(kUnknownBytes) / row_bytes);
  return {.rows = bytes ? Cardinality::about(rows, 8, 0.8) : Cardinality::about(rows, 1000, 0.3),
          .bytes = bytes.value_or(kUnknownBytes)};
}

std::optional<double> position_of(const std::string& text, const Type& type) {
  if (type.is_number()) return leading_number(text);
  const auto days = type == TypeId::Date ? parse_date(text) : std::nullopt;
  return days ? std::optional<double>(*days) : std::nullopt;
}

ColumnStatistics analyzed_column(ClusterJob& job, const CatalogTable& table, const Field& field, double rows) {
  std::map<std::string, std::string> facts;
  for (const auto& row :
       rows_if_allowed(job, fmt::format("DESCRIBE TABLE EXTENDED {} {}", table.sql(), spark_name(field.name)))) {
    facts[row.at(0)] = row.at(1);
  }
  ColumnStatistics column{.distinct = leading_number(facts["distinct_count"]),
                          .min = position_of(facts["min"], field.type),
                          .max = position_of(facts["max"], field.type)};
  if (const auto nulls = leading_number(facts["num_nulls"]))
    column.null_fraction = std::min(1.0, *nulls / std::max(rows, 1.0));
  if (field.type.fixed_bytes() == 0) column.average_bytes = leading_number(facts["avg_col_len"]);
  return column;
}

}  // namespace

TableStatistics catalog_statistics(ClusterJob& job, const TableUse& use) {
  const auto& table = dynamic_cast<const CatalogTable&>(*use.table);
  const std::vector<std::string> parts = split(table.analyzed, ',');
  const std::optional<double> rows = parts.size() == 2 ? leading_number(parts[1]) : std::nullopt;
  if (!rows) return guess_from_size(job, table);
  // It may have changed since.
  TableStatistics statistics{.rows = Cardinality::about(std::max(*rows, 1.0), 1.5, 0.9),
                             .bytes = leading_number(parts[0]).value_or(0),
                             .columns = std::vector<ColumnStatistics>(table.fields.size())};
  for (const size_t field : use.compared) {
    statistics.columns[field] = analyzed_column(job, table, table.fields[field], *rows);
  }
  return statistics;
}

}  // namespace dalang::spark
