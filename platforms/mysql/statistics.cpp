#include "statistics.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/columns.h"
#include "dalang/platform/sampling.h"
#include "dalang/text.h"
#include "dalang/timed_stop.h"
#include "dialect.h"
#include "errors.h"
#include "result.h"

namespace dalang::mysql {
namespace {

constexpr int kSampledKeys = 600;
/// A table of up to so many rows is read whole, and no sample has more.
constexpr int kMostRows = 3000;
/// With fewer, the keys are too sparse to draw from.
constexpr int kFewestRows = 60;
constexpr int kSampledBytes = 200;
/// A view's rows are unknown until it is run.
constexpr double kViewRows = 100'000;
constexpr double kRowBytes = 100;
constexpr std::chrono::milliseconds kLeastProbeTime{250};

struct SampleSink final : BatchSink {
  explicit SampleSink(const std::vector<Field>& fields) : fields(fields), columns(fields.size()) {}

  void declare(std::vector<Field> /*fields*/) override {}
  void push(Batch batch) override {
    for (size_t i = 0; i < fields.size(); ++i) {
      for (int64_t row = 0; row < batch.rows(); ++row) {
        Value value = ColumnView(batch.column(i)).value(row, fields[i].type);
        const auto* text = std::get_if<std::string>(&value);
        columns[i].bytes += text != nullptr ? static_cast<double>(text->size()) : fields[i].type.fixed_bytes();
        if (is_null(value)) {
          ++columns[i].nulls;
        } else {
          columns[i].values.push_back(std::move(value));
        }
      }
    }
    rows += batch.rows();
  }

  std::vector<Field> fields;
  std::vector<ColumnSample> columns;
  size_t rows = 0;
};

/// The first field of the primary key, in whose order InnoDB stores the rows.
std::optional<size_t> leading_key(const MysqlTable& table) {
  const auto primary = std::ranges::find_if(table.indexes, &Index::primary);
  return primary != table.indexes.end() ? std::optional(primary->fields[0]) : std::nullopt;
}

std::string key_test(const MysqlTable& table, const std::string& keys, const std::string& alias) {
  if (keys.empty()) return "TRUE";
  return fmt::format("{}.{} IN ({})", alias, quote_name(table.fields[*leading_key(table)].name), keys);
}

/// What an index says is better than a sample's guess.
void add_index_facts(const MysqlTable& table, TableStatistics& statistics) {
  const double rows = statistics.rows.expected;
  for (const auto& index : table.index_details) {
    if (index.parts.empty() || index.parts[0].second != 0) continue;
    ColumnStatistics& column = statistics.columns[index.parts[0].first];
    if (index.first_distinct >= 1) column.distinct = std::min(index.first_distinct, rows);
    if (index.is_unique && index.parts.size() == 1) column.distinct = rows * (1 - column.null_fraction.value_or(0));
  }
}

}  // namespace

StatisticsReader::Sample StatisticsReader::choose_sample(const MysqlTable& table) {
  Connection& connection = link_.connection(source_.stop);
  const std::string from = table.stored_at.sql();
  const auto count = [&](const std::string& keys) {
    const auto rows =
        connection.query(fmt::format("SELECT count(*) FROM (SELECT 1 FROM {} AS t WHERE {} LIMIT {}) AS s", from,
                                     key_test(table, keys, "t"), kMostRows),
                         source_.stop);
    return std::stod(rows.at(0).at(0).value_or("0"));
  };
  Sample sample{.rows = count("")};
  sample.is_whole = sample.rows < kMostRows;
  const auto key = leading_key(table);
  if (sample.is_whole || !key || table.columns[*key].kind != ServerColumn::Kind::Integer) return sample;

  const std::string name = quote_name(table.fields[*key].name);
  const TextRow ends =
      connection.query(fmt::format("SELECT min({0}), max({0}) FROM {1}", name, from), source_.stop).at(0);
  const auto least = parse_decimal(ends.at(0).value_or(""), 0);
  const auto greatest = parse_decimal(ends.at(1).value_or(""), 0);
  if (!least || !greatest) return sample;
  sample.key_range = {static_cast<double>(*least), static_cast<double>(*greatest)};
  std::vector<std::string> keys;
  for (const double place : sample_places(kSampledKeys)) {
    keys.push_back(decimal_text(*least + static_cast<Int128>(place * static_cast<double>(*greatest - *least)), 0));
  }
  if (const double rows = count(join(keys, ",")); rows >= kFewestRows && rows < kMostRows) {
    sample.keys = join(keys, ",");
    sample.rows = rows;
  }
  return sample;
}

void StatisticsReader::describe(const MysqlTable& table, const std::vector<size_t>& fields, Sample& sample) {
  std::vector<std::string> items;
  std::vector<Field> read;
  for (const size_t field : fields) {
    ServerColumn column = table.columns[field];
    column.zero_is_null = true;
    const std::string value = plain_value(column, "t." + quote_name(column.name));
    // A text that is cut may end within a character.
    const bool is_string = cast_type(column.type) == "BINARY";
    items.push_back(is_string ? fmt::format("LEFT({}, {})", value, kSampledBytes) : value);
    read.push_back({column.name, is_string ? Type(TypeId::Blob) : column.type});
    sample.columns[field] = {};
  }
  const std::string sql = fmt::format("SELECT {} FROM {} AS t WHERE {} LIMIT {}", join(items, ", "),
                                      table.stored_at.sql(), key_test(table, sample.keys, "t"), kMostRows);
  SampleSink sink(read);
  try {
    stream_result(link_.connection(source_.stop), source_, {sql}, read, sink, source_.stop);
  } catch (const StatementError&) {
    return;  // A job that needs that value says what is wrong with it.
  }
  if (sink.rows == 0) return;
  const double rows = sample.is_whole ? sample.rows : std::max<double>(table.estimated_rows, kMostRows);
  for (size_t i = 0; i < fields.size(); ++i) {
    ColumnStatistics& column = sample.columns[fields[i]];
    column = describe_sample(std::move(sink.columns[i]), table.columns[fields[i]].type, sink.rows, rows);
    if (sample.is_whole || !sample.keys.empty()) continue;
    // The first rows say little about the range of the others.
    column.min = column.max = std::nullopt;
    column.histogram.clear();
  }
}

TableStatistics StatisticsReader::read(const TableUse& use) {
  const MysqlTable& table = own_table(*use.table);
  if (table.is_view) return {.rows = Cardinality::about(kViewRows, 100, 0.5), .bytes = kViewRows * kRowBytes};
  // While a job is planned again, one of its stages may hold the connection.
  const bool may_ask = !link_.connection(source_.stop).is_busy();
  if (may_ask && !samples_.contains(table.stored_at)) samples_[table.stored_at] = choose_sample(table);
  Sample none;
  Sample& sample = samples_.contains(table.stored_at) ? samples_.at(table.stored_at) : none;

  std::vector<size_t> missing;
  for (const size_t field : use.fields) {
    const bool has_width = table.fields[field].type.fixed_bytes() > 0;
    const bool matters = !has_width || std::ranges::count(use.compared, field) > 0;
    if (matters && !sample.columns.contains(field) && table.fields[field].name == table.columns[field].name) {
      missing.push_back(field);
    }
  }
  if (may_ask && !missing.empty()) describe(table, missing, sample);

  TableStatistics statistics{.bytes = table.bytes, .columns = std::vector<ColumnStatistics>(table.fields.size())};
  statistics.rows = sample.is_whole ? Cardinality::exact(sample.rows)
                                    : Cardinality::about(std::max<double>(table.estimated_rows, kMostRows), 1.5, 0.9);
  for (const auto& [field, column] : sample.columns) statistics.columns[field] = column;
  if (!sample.is_whole) add_index_facts(table, statistics);
  if (const auto key = leading_key(table)) {
    ColumnStatistics& column = statistics.columns[*key];
    column.clustering = 1;
    if (sample.key_range) std::tie(column.min, column.max) = *sample.key_range;
  }
  return statistics;
}

std::optional<Cardinality> StatisticsReader::probe(const FilterProbe& probe) {
  const MysqlTable& table = own_table(*probe.scan->table);
  const auto found = samples_.find(table.stored_at);
  // A scan for a write would lock the sample's rows.
  if (found == samples_.end() || table.from != table.stored_at.sql()) return std::nullopt;
  const Sample& sample = found->second;
  Connection& connection = link_.connection(source_.stop);
  if ((!sample.is_whole && sample.keys.empty()) || connection.is_busy()) return std::nullopt;

  const WriteOptions options{
      .restrict_scan = [&](const Scan&, const std::string& alias) { return key_test(table, sample.keys, alias); }};
  const std::string passing = write_sql(make_node(*probe.scan, {}, {}), MysqlDialect(source_), options).sql;
  const TimedStop stop(std::max(kLeastProbeTime, std::chrono::milliseconds(static_cast<int64_t>(probe.worth_ms))),
                       source_.stop);
  try {
    const auto rows = connection.query("SELECT count(*) FROM (" + passing + ") AS s", stop.token());
    const double hits = std::stod(rows.at(0).at(0).value_or("0"));
    if (sample.is_whole) return Cardinality::exact(hits);
    return scaled_up(hits, sample.rows, std::max<double>(table.estimated_rows, kMostRows));
  } catch (const StatementError&) {
    return std::nullopt;
  } catch (const Cancelled&) {
    if (source_.stop.stop_requested()) throw;
    return std::nullopt;
  }
}

}  // namespace dalang::mysql
