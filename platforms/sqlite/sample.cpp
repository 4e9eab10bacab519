#include "sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/text.h"
#include "stored.h"

namespace dalang::sqlite {
namespace {

constexpr int kSampleRows = 200;
/// Leaves room for the rowid within SQLite's limit on the columns of a result.
constexpr size_t kMaxSampledFields = 1000;
/// With fewer probes that hit a rowid, their share says little.
constexpr int kEnoughHits = 10;

class Sampler {
 public:
  Sampler(Connection& connection, const SqliteTable& table, const std::vector<size_t>& compared)
      : connection_(connection), table_(table) {
    sample_.columns.resize(table.fields.size());
    select_ = "SELECT " + (table.rowid.empty() ? "0" : table.rowid);
    for (size_t field = 0; field < std::min(table.fields.size(), kMaxSampledFields); ++field) {
      if (table.storage[field].generated) continue;
      const bool wants_values = std::ranges::find(compared, field) != compared.end();
      const std::string name = quote_name(table.fields[field].name);
      // octet_length() does not load a long value.
      select_ += wants_values ? ", " + name : ", octet_length(" + name + ")";
      selected_.push_back({field, wants_values});
    }
    select_ += " FROM " + table.from();
  }

  Sample take() {
    const bool is_small = connection_.integer(fmt::format("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {})",
                                                          table_.from(), kSampleRows + 1)) <= kSampleRows;
    if (is_small || table_.rowid.empty()) {
      sample_.coverage = is_small ? Sample::Coverage::Whole : Sample::Coverage::FirstRows;
      for (Statement row = connection_.prepare(fmt::format("{} LIMIT {}", select_, kSampleRows)); row.step();) add(row);
    } else {
      take_spread();
    }
    return std::move(sample_);
  }

 private:
  struct Selected {
    size_t field;
    bool wants_values;
  };

  void take_spread() {
    const RowidSpread spread = spread_rowids(connection_, table_, kSampleRows);
    Statement row = connection_.prepare(fmt::format("{0} WHERE {1} >= ? ORDER BY {1} LIMIT 1", select_, table_.rowid));
    std::optional<int64_t> previous;
    int hits = 0;
    double distances = 0;
    for (const int64_t probe : spread.probes) {
      row.reset();
      sqlite3_bind_int64(row.handle(), 1, probe);
      if (!row.step()) continue;
      const int64_t found = row.integer(0);
      hits += found == probe ? 1 : 0;
      distances += static_cast<double>(Int128{found} - probe + 1);
      if (found != previous) add(row);
      previous = found;
    }
    sample_.coverage = Sample::Coverage::Spread;
    sample_.rowid_span = spread.span;
    sample_.rowid_density = hits >= kEnoughHits ? static_cast<double>(hits) / kSampleRows : kSampleRows / distances;
  }

  void add(const Statement& row) {
    ++sample_.rows;
    int position = 0;
    for (const auto [field, wants_values] : selected_) {
      ColumnSample& column = sample_.columns[field];
      sqlite3_value* stored = row.value(++position);
      if (sqlite3_value_type(stored) == SQLITE_NULL) {
        ++column.nulls;
      } else if (wants_values) {
        Value value = sampled_value(stored, table_.fields[field].type);
        if (!is_null(value)) column.values.push_back(std::move(value));
        column.bytes += sqlite3_value_bytes(stored);
      } else {
        column.bytes += sqlite3_value_double(stored);
      }
    }
  }

  Connection& connection_;
  const SqliteTable& table_;
  std::string select_;
  std::vector<Selected> selected_;
  Sample sample_;
};

}  // namespace

RowidSpread spread_rowids(Connection& connection, const SqliteTable& table, int count) {
  const int64_t first = connection.integer(fmt::format("SELECT min({}) FROM {}", table.rowid, table.from()));
  const int64_t last = connection.integer(fmt::format("SELECT max({}) FROM {}", table.rowid, table.from()));
  const Int128 span = Int128{last} - first + 1;
  RowidSpread spread{.span = static_cast<double>(span)};
  for (const double place : sample_places(count)) {
    spread.probes.push_back(static_cast<int64_t>(first + std::min(static_cast<Int128>(spread.span * place), span - 1)));
  }
  return spread;
}

Sample take_sample(Connection& connection, const SqliteTable& table, const std::vector<size_t>& compared) {
  return Sampler(connection, table, compared).take();
}

Value sampled_value(sqlite3_value* value, const Type& type) {
  if (sqlite3_value_type(value) == SQLITE_NULL) return {};
  if (type == TypeId::Double) {
    // NaN has no place in a range, and would not sort.
    const auto real = stored_real(value);
    return real && !std::isnan(*real) ? Value(*real) : Value();
  }
  if (type == TypeId::Text || type == TypeId::Blob) {
    const auto bytes = stored_bytes(value, type);
    return bytes ? Value(std::string(*bytes)) : Value();
  }
  const auto number = stored_number(value, type);
  return number ? Value(*number) : Value();
}

}  // namespace dalang::sqlite
