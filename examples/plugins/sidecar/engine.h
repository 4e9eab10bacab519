// One job's own DuckDB, with the source's file attached. It starts on first use.
#pragma once

#include <dalang/platform/plugin.h>
#include <dalang/text.h>

#include <mutex>

namespace sidecar {

class Engine {
 public:
  Engine(std::string source, std::string path, dalang::JobEnvironment job)
      : source_(std::move(source)), path_(std::move(path)), job_(std::move(job)) {}

  const std::string& source() const { return source_; }
  int64_t threads() const { return job_.settings.source(source_).count("threads"); }

  /// Stages call this from several threads.
  dalang::EmbeddedDatabase& database() {
    const std::lock_guard lock(mutex_);
    if (!database_) database_ = open();
    return *database_;
  }

  std::unique_ptr<dalang::EmbeddedConnection> connect(std::stop_token stop) {
    return database().connect(job_.settings.text("time_zone"), std::move(stop));
  }
  std::unique_ptr<dalang::EmbeddedConnection> connect() { return connect(job_.stop); }

  /// The functions that a program adds to its context are not among them.
  bool has_function(const std::string& name) {
    std::call_once(functions_read_, [&] {
      for (const auto& row : connect()->rows("SELECT DISTINCT function_name FROM duckdb_functions()")) {
        functions_.insert(std::get<std::string>(row[0]));
      }
    });
    return functions_.contains(name);
  }

 private:
  std::unique_ptr<dalang::EmbeddedDatabase> open() const {
    auto database = dalang::EmbeddedDatabase::open({.threads = threads(),
                                                    .memory_bytes = job_.settings.source(source_).bytes("memory"),
                                                    .temp_directory = job_.settings.text("temp.directory")});
    const std::string file = dalang::quote_text(std::filesystem::absolute(path_).string());
    try {
      database->connect("UTC", job_.stop)->execute("ATTACH " + file + " AS file (TYPE duckdb, READ_ONLY)");
    } catch (const dalang::Cancelled&) {
      throw;
    } catch (const dalang::Error& error) {
      throw dalang::SourceError("cannot open source " + dalang::quote_name(source_) + ": " + error.what());
    }
    return database;
  }

  std::string source_;
  std::string path_;
  dalang::JobEnvironment job_;
  std::mutex mutex_;
  std::unique_ptr<dalang::EmbeddedDatabase> database_;
  std::once_flag functions_read_;
  std::set<std::string> functions_;
};

}  // namespace sidecar
