#include "file_probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "dalang/plan/effects.h"
#include "dalang/platform/sampling.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "file_table.h"
#include "parquet_footer.h"
#include "statement.h"
#include "table_statistics.h"

namespace dalang::duck {
namespace {

/// Roughly what starting a scan takes, and how many bytes of Parquet it reads in a millisecond.
constexpr double kScanStartMs = 1;
constexpr double kBytesPerMs = 1e6;
constexpr int64_t kRowsOfPart = 2048;
constexpr double kFewestParts = 2;
constexpr double kMostParts = 16;
/// Past this, a few row groups say little about the others.
constexpr double kClustered = 0.5;

/// A function that is not known here may be a user's, and take any time.
bool may_be_slow(const Expr& step) {
  constexpr std::array kQuick = {"+", "-", "*", "//", "%", "negate", "abs", "round", "date_trunc", "date_diff"};
  const auto is_it = [&](const char* function) { return step.calls(function); };
  return step.as<Call>() != nullptr && step_can_raise(step) && std::ranges::none_of(kQuick, is_it);
}

/// The query for the share of `rows` rows in `from` that pass the scan's filters.
std::string share_sql(Scan scan, const std::string& from, double rows) {
  auto table = std::make_shared<DuckDbTable>(static_cast<const DuckDbTable&>(*scan.table));
  table->from = from;
  scan.table = std::move(table);
  return fmt::format("SELECT count(*) / {} FROM ({})", rows, write_sql(make_node(std::move(scan)), dialect(), {}).sql);
}

class Prober {
 public:
  Prober(const FilterProbe& probe, const FileTable& table, JobDatabase& job)
      : scan_(*probe.scan), worth_ms_(probe.worth_ms), table_(table), job_(job) {
    ColumnSet filtered;
    for (const ExprPtr& filter : scan_.filters) collect_columns(*filter, filtered);
    for (size_t i = 0; i < scan_.columns.size(); ++i) {
      if (filtered.contains(scan_.columns[i].id)) fields_.push_back(scan_.fields[i]);
    }
  }

  std::optional<Cardinality> run() {
    const TableStatistics statistics = table_statistics({scan_.table, fields_, {}}, job_);
    const double starts_ms = kScanStartMs * static_cast<double>(table_.files.size());
    if (starts_ms + statistics.bytes * statistics.scan_factor / kBytesPerMs <= worth_ms_) return count();
    const auto is_clustered = [&](size_t field) { return statistics.columns[field].clustering > kClustered; };
    if (table_.files[0].format != Format::Parquet || statistics.columns.empty() ||
        std::ranges::any_of(fields_, is_clustered)) {
      return std::nullopt;
    }
    return sample(statistics);
  }

 private:
  std::vector<double> ask(const std::string& sql) {
    std::vector<double> answers;
    for (const auto& row : job_.connection().rows(sql)) answers.push_back(std::get<double>(row.at(0)));
    return answers;
  }

  Cardinality count() { return Cardinality::exact(ask(share_sql(scan_, table_.from, 1)).at(0)); }

  /// To give its first rows, DuckDB may have to unpack all of a row group's column. Nothing for a column that is not
  /// in the file, as a partition's is not.
  std::optional<double> part_ms(const ParquetFooter& footer) const {
    double bytes = 0;
    for (const size_t field : fields_) {
      const auto column = footer.columns.find(table_.fields[field].name);
      if (column == footer.columns.end() || column->second.chunks.empty()) return std::nullopt;
      bytes += static_cast<double>(std::max<int64_t>(column->second.chunks[0].uncompressed_bytes, 0));
    }
    return kScanStartMs + bytes / kBytesPerMs;
  }

  std::optional<Cardinality> sample(const TableStatistics& statistics) {
    const DataFile* file = &table_.files.front();
    ParquetFooter footer = read_footer(*file);
    const auto each_ms = part_ms(footer);
    const double affordable = each_ms ? std::min({worth_ms_ / *each_ms, kMostParts, statistics.blocks}) : 0;
    if (affordable < std::clamp(statistics.blocks, 1.0, kFewestParts)) return std::nullopt;

    const auto parts = static_cast<int>(affordable);
    std::vector<std::string> queries;
    double tried = 0;
    for (int part = 0; part < parts; ++part) {
      const double place = (part + 0.5) / parts * static_cast<double>(table_.files.size());
      const auto index = static_cast<size_t>(place);
      if (file != &table_.files[index]) footer = read_footer(*(file = &table_.files[index]));
      const auto& starts = footer.group_starts;
      if (starts.empty()) continue;
      const auto group = static_cast<size_t>((place - static_cast<double>(index)) * static_cast<double>(starts.size()));
      const int64_t rows = std::min(kRowsOfPart, footer.rows - starts[group]);
      if (rows <= 0) continue;
      // The LIMIT keeps the filters from being tried on the whole row group first.
      const std::string from = fmt::format(
          "(FROM read_parquet({}, file_row_number = true) WHERE file_row_number BETWEEN {} AND {} LIMIT {})",
          quote_text(literal_glob(file->path)), starts[group], starts[group] + rows - 1, rows);
      queries.push_back(share_sql(scan_, from, static_cast<double>(rows)));
      tried += static_cast<double>(rows);
    }
    if (queries.empty()) return std::nullopt;

    // Neighbours are alike, so the interval also covers what each part alone would say.
    const std::vector<double> shares = ask(join(queries, " UNION ALL "));
    double mean = 0;
    for (const double share : shares) mean += share / static_cast<double>(shares.size());
    const double all = statistics.rows.expected;
    Cardinality rows = scaled_up(std::min(mean, 1.0) * tried, tried, all);
    rows.low = std::min(rows.low, std::ranges::min(shares) * all);
    rows.high = std::max(rows.high, std::ranges::max(shares) * all);
    return rows;
  }

  const Scan& scan_;
  double worth_ms_;
  const FileTable& table_;
  JobDatabase& job_;
  std::vector<size_t> fields_;  ///< Those that the filters use.
};

std::optional<Cardinality> probe_file(const FilterProbe& probe, JobDatabase& job) {
  const auto* table = dynamic_cast<const FileTable*>(probe.scan->table.get());
  // An Arrow table's input would remember a failure.
  const auto is_unfit = [](const ExprPtr& filter) { return is_volatile(*filter) || any_part(*filter, may_be_slow); };
  if (table == nullptr || table->input || std::ranges::any_of(probe.scan->filters, is_unfit)) {
    return std::nullopt;
  }
  try {
    return Prober(probe, *table, job).run();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {  // The job may never read that row.
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::optional<Cardinality>> probe_files(const std::vector<FilterProbe>& probes, JobDatabase& job) {
  std::vector<std::optional<Cardinality>> all;
  for (const FilterProbe& probe : probes) all.push_back(probe_file(probe, job));
  return all;
}

}  // namespace dalang::duck
