#include "embedded/scanners.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "dalang/text.h"
#include "embedded/types.h"

namespace dalang::embedded {

struct RegisteredScanner {
  EmbeddedScanner scanner;
  size_t threads = 1;
  std::vector<LogicalType> types;
  /// An exception cannot pass through DuckDB. It waits here, and the error's text says where.
  std::string failure_text;

  std::mutex mutex;
  std::exception_ptr failure;
};

namespace {

constexpr const char* kFunction = "dalang_scan";
constexpr const char* kParts = "parts";
/// To count rows, DuckDB reads a function's first column. This one costs nothing, and cannot fail.
constexpr const char* kCountingColumn = "\x01";
constexpr size_t kChunkRows = 2048;
constexpr size_t kInlinedBytes = 12;

using DuckDbValue = Handle<duckdb_value, duckdb_destroy_value>;

const char* keep_failure(RegisteredScanner& registered) {
  const std::lock_guard lock(registered.mutex);
  registered.failure = std::current_exception();
  return registered.failure_text.c_str();
}

struct BoundScan {
  std::shared_ptr<RegisteredScanner> registered;
  std::optional<std::vector<size_t>> parts;
};

struct SharedScan {
  std::vector<idx_t> columns;  ///< The function's, in the order of a chunk's.
  StartedScan started;
};

/// DuckDB is done with a chunk when it asks for the next, so the rows' text lives long enough.
struct ThreadScan {
  ScanCursor cursor;
  const ScannedRows* rows = nullptr;
  size_t next_row = 0;
};

template <class T>
void destroy(void* data) {
  delete static_cast<T*>(data);
}

void bind(duckdb_bind_info info) {
  const std::string key = take_text(duckdb_get_varchar(DuckDbValue(duckdb_bind_get_parameter(info, 0)).get()));
  auto bound = std::make_unique<BoundScan>(static_cast<Scanners*>(duckdb_bind_get_extra_info(info))->find(key));
  if (!bound->registered) return duckdb_bind_set_error(info, "there is no such table");
  if (const DuckDbValue parts(duckdb_bind_get_named_parameter(info, kParts)); parts.get() != nullptr) {
    bound->parts.emplace();
    for (const auto& part : split(take_text(duckdb_get_varchar(parts.get())), ' ')) {
      bound->parts->push_back(std::strtoull(part.c_str(), nullptr, 10));
    }
  }

  const RegisteredScanner& registered = *bound->registered;
  duckdb_bind_add_result_column(info, kCountingColumn,
                                LogicalType(duckdb_create_logical_type(duckdb_type::Boolean)).get());
  for (size_t i = 0; i < registered.types.size(); ++i) {
    duckdb_bind_add_result_column(info, registered.scanner.fields[i].name.c_str(), registered.types[i].get());
  }
  constexpr double kMostRows = 1e18;
  const double rows = std::min(kMostRows, std::max(1.0, registered.scanner.estimated_rows));
  duckdb_bind_set_cardinality(info, static_cast<idx_t>(rows), false);
  duckdb_bind_set_bind_data(info, bound.release(), destroy<BoundScan>);
}

void start_scan(duckdb_init_info info) {
  const auto& [registered, parts] = *static_cast<BoundScan*>(duckdb_init_get_bind_data(info));
  try {
    auto shared = std::make_unique<SharedScan>();
    ScanRequest request{.parts = parts, .threads = registered->threads};
    for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i) {
      const idx_t column = shared->columns.emplace_back(duckdb_init_get_column_index(info, i));
      if (column > registered->types.size()) throw InternalError("DuckDB asked a scanner for an unknown column");
      if (column > 0) request.fields.push_back(column - 1);
    }
    shared->started = registered->scanner.start(request);
    duckdb_init_set_max_threads(info, std::clamp<size_t>(shared->started.useful_threads, 1, registered->threads));
    duckdb_init_set_init_data(info, shared.release(), destroy<SharedScan>);
  } catch (...) {
    duckdb_init_set_error(info, keep_failure(*registered));
  }
}

void start_thread(duckdb_init_info info) { duckdb_init_set_init_data(info, new ThreadScan, destroy<ThreadScan>); }

template <class To, class From>
void copy_as(const From* values, size_t count, void* target) {
  if constexpr (sizeof(To) == sizeof(From)) {
    std::memcpy(target, values, count * sizeof(To));
  } else {
    std::transform(values, values + count, static_cast<To*>(target), [](From value) { return static_cast<To>(value); });
  }
}

/// Short text lies in the value itself, followed by zeros. Other text stays where it is.
void copy_texts(const std::string_view* texts, size_t count, void* target) {
  auto* values = static_cast<duckdb_string_t*>(target);
  std::memset(target, 0, count * sizeof(duckdb_string_t));
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = texts[i];
    values[i].length = static_cast<uint32_t>(text.size());
    char* inlined = reinterpret_cast<char*>(&values[i]) + sizeof(uint32_t);
    if (text.size() > kInlinedBytes) {
      std::memcpy(inlined, text.data(), sizeof(values[i].prefix));
      values[i].pointer = const_cast<char*>(text.data());
    } else if (!text.empty()) {
      std::memcpy(inlined, text.data(), text.size());
    }
  }
}

int integer_bytes(const Type& type) {
  if (type.id() == TypeId::Decimal) return type.width() <= 4 ? 2 : type.width() <= 9 ? 4 : 8;
  return type.id() == TypeId::Boolean ? 1 : type.fixed_bytes();
}

void copy_values(const ScannedColumn& column, const Type& type, size_t first, size_t count, void* target) {
  if (type.id() == TypeId::Text) return copy_texts(&column.texts[first], count, target);
  if (type.id() == TypeId::Double) return copy_as<double>(&column.reals[first], count, target);
  if (type.id() == TypeId::Float) return copy_as<float>(&column.reals[first], count, target);
  if (type.id() == TypeId::UInt64) return copy_as<uint64_t>(&column.wide[first], count, target);
  if (ScannedColumn::is_wide(type)) return copy_as<Int128>(&column.wide[first], count, target);
  switch (integer_bytes(type)) {
    case 1:
      return copy_as<uint8_t>(&column.integers[first], count, target);
    case 2:
      return copy_as<uint16_t>(&column.integers[first], count, target);
    case 4:
      return copy_as<uint32_t>(&column.integers[first], count, target);
    default:
      return copy_as<int64_t>(&column.integers[first], count, target);
  }
}

void copy_nulls(const std::vector<uint32_t>& nulls, size_t first, size_t count, duckdb_vector vector) {
  auto row = std::ranges::lower_bound(nulls, first);
  if (row == nulls.end() || *row >= first + count) return;
  duckdb_vector_ensure_validity_writable(vector);
  uint64_t* valid = duckdb_vector_get_validity(vector);
  for (; row != nulls.end() && *row < first + count; ++row) {
    valid[(*row - first) / 64] &= ~(uint64_t{1} << (*row - first) % 64);
  }
}

void scan(duckdb_function_info info, duckdb_data_chunk output) {
  RegisteredScanner& registered = *static_cast<BoundScan*>(duckdb_function_get_bind_data(info))->registered;
  const auto& [columns, started] = *static_cast<SharedScan*>(duckdb_function_get_init_data(info));
  auto& [cursor, rows, next_row] = *static_cast<ThreadScan*>(duckdb_function_get_local_init_data(info));
  try {
    if (!cursor) cursor = started.cursor();
    // An empty chunk would end the scan.
    while (rows == nullptr || next_row == rows->count) {
      rows = nullptr;
      rows = cursor();
      next_row = 0;
      if (rows == nullptr) return;
    }
    const size_t count = std::min(kChunkRows, rows->count - next_row);
    auto column = rows->columns.begin();
    for (idx_t i = 0; i < columns.size(); ++i) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(output, i);
      if (columns[i] == 0) {
        std::memset(duckdb_vector_get_data(vector), 0, count);
        continue;
      }
      const Type& type = registered.scanner.fields[columns[i] - 1].type;
      copy_values(*column, type, next_row, count, duckdb_vector_get_data(vector));
      copy_nulls(column->nulls, next_row, count, vector);
      ++column;
    }
    duckdb_data_chunk_set_size(output, count);
    next_row += count;
  } catch (...) {
    duckdb_function_set_error(info, keep_failure(registered));
  }
}

class ScannerRegistration : public ScannerHandle {
 public:
  ScannerRegistration(Scanners& scanners, std::string key) : scanners_(scanners), key_(std::move(key)) {}
  ~ScannerRegistration() override { scanners_.remove(key_); }

  std::string sql(const std::optional<std::vector<size_t>>& parts) const override {
    const std::string chosen = parts ? fmt::format(", {} = '{}'", kParts, fmt::join(*parts, " ")) : "";
    return fmt::format("{}({}{})", kFunction, quote_text(key_), chosen);
  }

 private:
  Scanners& scanners_;
  std::string key_;
};

}  // namespace

Scanners::Scanners(duckdb_database database, int64_t threads) : database_(database), threads_(threads) {
  const Handle<duckdb_table_function, duckdb_destroy_table_function> function(duckdb_create_table_function());
  const LogicalType text = to_duckdb(TypeId::Text, database);
  duckdb_table_function_set_name(function.get(), kFunction);
  duckdb_table_function_add_parameter(function.get(), text.get());
  duckdb_table_function_add_named_parameter(function.get(), kParts, text.get());
  duckdb_table_function_supports_projection_pushdown(function.get(), true);
  duckdb_table_function_set_extra_info(function.get(), this, nullptr);
  duckdb_table_function_set_bind(function.get(), bind);
  duckdb_table_function_set_init(function.get(), start_scan);
  duckdb_table_function_set_local_init(function.get(), start_thread);
  duckdb_table_function_set_function(function.get(), scan);
  if (duckdb_register_table_function(connect_to(database).get(), function.get()) != duckdb_state::Success) {
    throw InternalError("cannot register a table function with DuckDB");
  }
}

std::unique_ptr<ScannerHandle> Scanners::add(EmbeddedScanner scanner) {
  auto registered = std::make_shared<RegisteredScanner>();
  for (const auto& field : scanner.fields) registered->types.push_back(to_duckdb(field.type, database_));
  registered->threads = threads_;
  const std::string name = is_utf8(scanner.name) ? scanner.name : "table";
  registered->scanner = std::move(scanner);

  const std::lock_guard lock(mutex_);
  // The name alone, where it is free, keeps a plan's SQL the same from one run to the next.
  std::string key = name;
  for (int number = 2; scanners_.contains(key); ++number) key = fmt::format("{} #{}", name, number);
  registered->failure_text = fmt::format("dalang's scanner {} failed", ++last_id_);
  scanners_[key] = std::move(registered);
  return std::make_unique<ScannerRegistration>(*this, key);
}

std::shared_ptr<RegisteredScanner> Scanners::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = scanners_.find(key);
  return found != scanners_.end() ? found->second : nullptr;
}

void Scanners::remove(const std::string& key) {
  const auto destroyed_outside_the_lock = find(key);
  const std::lock_guard lock(mutex_);
  scanners_.erase(key);
}

void Scanners::rethrow_failure(std::string_view message) {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, registered] : scanners_) {
    if (message.find(registered->failure_text) == std::string_view::npos) continue;
    const std::lock_guard failure_lock(registered->mutex);
    if (registered->failure) std::rethrow_exception(registered->failure);
  }
}

}  // namespace dalang::embedded
