#include "scans_csv.h"

#include <fmt/format.h>

#include "dalang/platform/stored_files.h"
#include "data_queries.h"
#include "dialect.h"
#include "types.h"

namespace dalang::spark {
namespace {

constexpr const char* kIrregular = "CSV that is not plain";

/// The cells of a line that matches the row's pattern, with their quotes.
std::string cells_of(const std::string& line, char delimiter) {
  const std::string cell = fmt::format(R"(((?:"[^"]*+")++|[^{0}]*+)[{0}])", delimiter);
  return fmt::format(
      "CASE WHEN contains({0}, {1}) THEN regexp_extract_all(concat({0}, {2}), {3}, 1) ELSE split({0}, {4}, -1) END",
      line, spark_text("\""), spark_text({&delimiter, 1}), spark_text(cell),
      spark_text(delimiter == '|' ? std::string("\\|") : std::string(1, delimiter)));
}

std::string value_of(const std::string& cell, const Type& type) {
  if (type != TypeId::Text) {
    return fmt::format("CASE WHEN {0} <> '' THEN coalesce(try_cast({0} AS {1}), {2}) END", cell, ddl_type(type),
                       decline_sql(kIrregular));
  }
  return fmt::format(
      "CASE WHEN {0} IN ('', {2}) THEN NULL WHEN startswith({0}, {1}) THEN "
      "replace(substring({0}, 2, length({0}) - 2), {2}, {1}) ELSE {0} END",
      cell, spark_text("\""), spark_text("\"\""));
}

}  // namespace

std::optional<std::string> csv_refusal(const ClusterJob& job, const Scan& scan) {
  if (scan.table->stored->layout().csv && !job.avoids(kIrregular)) return std::nullopt;
  return kIrregular;
}

RelationPtr csv_relation(ClusterJob& job, const Scan& scan, RelationPtr lines) {
  const PlainCsv& csv = scan.table->stored->layout().csv.value();
  std::vector<std::string> values;
  for (const size_t field : scan.fields) {
    values.push_back(value_of(fmt::format("cells[{}]", field), scan.table->fields[field].type));
  }
  // Spark neither drops a generator nor moves a filter into it, so each line is checked first, and only once.
  const std::string rows = fmt::format(
      "LATERAL VIEW explode(CASE WHEN c0 IN ('', {}) THEN NULL WHEN c0 RLIKE {} THEN array({}) ELSE {} END) AS cells",
      spark_text(csv.header), spark_text(csv.row_pattern), cells_of("c0", csv.delimiter), decline_sql(kIrregular));
  return select_from(job, numbered_items(values), std::move(lines), rows);
}

}  // namespace dalang::spark
