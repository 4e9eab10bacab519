#include "embedded/optimizer_list.h"

#include <chrono>

namespace dalang::embedded {
namespace {

constexpr auto kLongestWait = std::chrono::milliseconds(200);

std::shared_timed_mutex& list_mutex() {
  static std::shared_timed_mutex mutex;
  return mutex;
}

void disable(duckdb_connection connection, const char* more) {
  const std::string sql = std::string("SET GLOBAL disabled_optimizers = '") + kDisabledOptimizers + more + "'";
  Result result;
  duckdb_query(connection, sql.c_str(), result.address());
}

}  // namespace

PlanningLock::PlanningLock() : shared_(list_mutex()) {}

PlanningLock::PlanningLock(duckdb_database database)
    : connection_(connect_to(database)), alone_(list_mutex(), kLongestWait) {
  if (alone_) {
    disable(connection_.get(), ",join_order");
  } else {
    shared_ = std::shared_lock(list_mutex());
  }
}

PlanningLock::~PlanningLock() {
  if (alone_) disable(connection_.get(), "");
}

}  // namespace dalang::embedded
