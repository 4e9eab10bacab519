#include <fmt/format.h>
#include <sys/stat.h>

#include <random>

#include "dalang/text.h"
#include "embedded/connection.h"
#include "embedded/money.h"
#include "embedded/optimizer_list.h"

namespace dalang {
namespace embedded {
namespace {

constexpr const char* kDefaultTimeZone = "UTC";

/// Where DuckDB spills. It would make the folder itself, but readable by everyone.
class SpillFolder {
 public:
  explicit SpillFolder(const std::filesystem::path& directory) {
    const auto parent =
        std::filesystem::absolute(directory.empty() ? std::filesystem::temp_directory_path() : directory);
    std::random_device random;
    path_ = parent / fmt::format("dalang-duckdb-{:08x}{:08x}", random(), random());
    // Only a job that spills needs the folder, and then DuckDB says why it cannot be made.
    std::error_code ignored;
    std::filesystem::create_directories(parent, ignored);
    made_ = ::mkdir(path_.c_str(), S_IRWXU) == 0;
  }
  SpillFolder(const SpillFolder&) = delete;
  SpillFolder& operator=(const SpillFolder&) = delete;
  ~SpillFolder() {
    std::error_code ignored;
    if (made_) std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  bool made_ = false;
};

RawDatabase open_database(const EmbeddedOptions& options, const SpillFolder& spill_folder) {
  const std::vector<std::pair<const char*, std::string>> settings = {
      {"threads", std::to_string(options.threads)},
      {"memory_limit", fmt::format("{}B", options.memory_bytes)},
      {"temp_directory", spill_folder.path().string()},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"disabled_optimizers", kDisabledOptimizers},
      // Batches hold carrier types, not DuckDB's extension types.
      {"arrow_lossless_conversion", "false"},
      // It would fill the memory budget with copies of what the operating system caches already.
      {"enable_external_file_cache", "false"},
  };
  Config config;
  if (duckdb_create_config(config.address()) != duckdb_state::Success) throw std::bad_alloc();
  for (const auto& [name, value] : settings) {
    if (duckdb_set_config(config.get(), name, value.c_str()) != duckdb_state::Success) {
      throw UsageError(fmt::format("the embedded DuckDB does not take {} = {}", name, value));
    }
  }
  RawDatabase database;
  char* error = nullptr;
  if (duckdb_open_ext(nullptr, database.address(), config.get(), &error) != duckdb_state::Success) {
    throw Error("cannot start the embedded DuckDB: " + take_text(error));
  }
  return database;
}

class Database : public EmbeddedDatabase {
 public:
  explicit Database(const EmbeddedOptions& options)
      : spill_folder_(options.temp_directory),
        database_(open_database(options, spill_folder_)),
        inputs_(database_.get(), options.threads),
        scanners_(database_.get(), options.threads),
        functions_(database_.get()) {
    // These belong to extensions, and so cannot be set before the database is open. The zone and the calendar would
    // come from the machine's locale. Footers are cached because a job binds each file several times.
    make_connection(database_.get(), inputs_, scanners_, functions_, {})
        ->execute(fmt::format("SET GLOBAL TimeZone = '{}'; SET GLOBAL Calendar = 'gregorian'; "
                              "SET GLOBAL parquet_metadata_cache = true",
                              kDefaultTimeZone));
    add_money_functions(database_.get());
  }

  std::unique_ptr<EmbeddedConnection> connect(const std::string& time_zone, std::stop_token stop) override {
    auto connection = make_connection(database_.get(), inputs_, scanners_, functions_, std::move(stop));
    if (time_zone.empty() || time_zone == kDefaultTimeZone) return connection;
    try {
      connection->execute("SET SESSION TimeZone = " + quote_text(time_zone));
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw UsageError(fmt::format("time_zone: {}", error.what()));
    }
    return connection;
  }

  std::unique_ptr<InputHandle> add_input(EmbeddedInput input) override { return inputs_.add(std::move(input)); }

  std::unique_ptr<ScannerHandle> add_scanner(EmbeddedScanner scanner) override {
    return scanners_.add(std::move(scanner));
  }

  void add_function(EmbeddedFunction function) override {
    functions_.add(std::move(function), *connect(kDefaultTimeZone, {}));
  }

 private:
  SpillFolder spill_folder_;
  RawDatabase database_;
  Inputs inputs_;
  Scanners scanners_;
  Functions functions_;
};

}  // namespace
}  // namespace embedded

std::unique_ptr<EmbeddedDatabase> EmbeddedDatabase::open(const EmbeddedOptions& options) {
  return std::make_unique<embedded::Database>(options);
}

}  // namespace dalang
