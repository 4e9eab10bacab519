// What the tests of the public API share.
#pragma once

#include <gtest/gtest.h>
#include <libpq-fe.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "dalang/report.h"

namespace dalang::test {

/// A folder that is removed with all that is in it.
class TempFolder {
 public:
  TempFolder() {
    std::string name = std::filesystem::temp_directory_path() / "dalang-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
  }
  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path_ / name, std::ios::binary).rdbuf();
    return text.str();
  }

 private:
  std::filesystem::path path_;
};

inline void run_in_postgres(const std::string& url, const std::string& statements) {
  const std::unique_ptr<PGconn, decltype(&PQfinish)> connection(PQconnectdb(url.c_str()), PQfinish);
  const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection.get(), statements.c_str()), PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status == PGRES_FATAL_ERROR) throw std::runtime_error(PQerrorMessage(connection.get()));
}

/// A database of its own on the server that TEST_POSTGRES_URL names.
class PostgresDatabase {
 public:
  /// Makes it, and runs these statements in it.
  explicit PostgresDatabase(const std::string& statements = "") {
    const char* server = std::getenv("TEST_POSTGRES_URL");
    if (server == nullptr) throw std::runtime_error("TEST_POSTGRES_URL is not set; use ./dev test");
    static std::atomic<int> made = 0;
    server_ = server;
    name_ = "api_" + std::to_string(::getpid()) + "_" + std::to_string(++made);
    url_ = server_.substr(0, server_.rfind('/') + 1) + name_;
    run_in_postgres(server_, "CREATE DATABASE " + name_);
    execute(statements);
  }
  PostgresDatabase(const PostgresDatabase&) = delete;
  PostgresDatabase& operator=(const PostgresDatabase&) = delete;
  ~PostgresDatabase() { EXPECT_NO_THROW(run_in_postgres(server_, "DROP DATABASE " + name_ + " WITH (FORCE)")); }

  void execute(const std::string& statements) const { run_in_postgres(url_, statements); }
  const std::string& url() const { return url_; }

 private:
  std::string server_;
  std::string name_;
  std::string url_;
};

/// Runs statements in an SQLite file, which is made if needed, and gives the target that attaches it.
inline std::string sqlite_database(const std::filesystem::path& path, const std::string& statements) {
  sqlite3* opened = nullptr;
  sqlite3_open(path.c_str(), &opened);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  if (sqlite3_exec(opened, statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(opened));
  }
  return "sqlite:" + path.string();
}

/// The kinds of the platforms that ran an operator of this name.
inline std::set<std::string> platforms_of(const Report& report, const std::string& operator_name) {
  std::set<std::string> kinds;
  for (const auto& stage : report.stages) {
    if (std::ranges::count(stage.operators, operator_name) > 0) kinds.insert(stage.platform);
  }
  return kinds;
}

template <class T>
std::vector<T> sorted(std::vector<T> items) {
  std::sort(items.begin(), items.end());
  return items;
}

/// The message of the E that `action` throws. The test fails if it throws none.
template <class E, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

}  // namespace dalang::test
