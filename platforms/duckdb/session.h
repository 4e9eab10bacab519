// What this plugin's instances share for one job.
#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::duck {

/// The platform's name and kind. It scans the tables of all of this plugin's sources.
constexpr const char* kPlatform = "duckdb";

/// The embedded database with a catalog's own connection to it, which is made on first use.
class JobDatabase {
 public:
  JobDatabase(EmbeddedDatabase& database, const JobEnvironment& job)
      : database_(database), time_zone_(job.settings.text("time_zone")), stop_(job.stop) {}

  EmbeddedDatabase& database() const { return database_; }
  EmbeddedConnection& connection() {
    if (!connection_) connection_ = database_.connect(time_zone_, stop_);
    return *connection_;
  }
  void check_stop() const {
    if (stop_.stop_requested()) throw Cancelled();
  }

 private:
  EmbeddedDatabase& database_;
  std::string time_zone_;
  std::stop_token stop_;
  std::unique_ptr<EmbeddedConnection> connection_;
};

std::unique_ptr<Session> make_session(std::unique_ptr<Catalog> catalog, std::unique_ptr<Platform> platform = nullptr);

/// "1 table" or "3 tables".
std::string count_of(size_t count, const std::string& noun);

}  // namespace dalang::duck
