// A database file that several contexts of one process use, which the operating system's locks do not keep apart.
#include <future>

#include "dalang/dalang.h"
#include "support.h"

namespace dalang::test {
namespace {

void count_up_from_many_contexts(const std::string& target) {
  constexpr int kContexts = 3;
  constexpr int kWrites = 5;
  std::vector<std::future<void>> threads(kContexts);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      Context context(Settings().attach("db", target));
      context.execute("CREATE TABLE IF NOT EXISTS db.t AS SELECT 0::BIGINT AS n");
      for (int i = 1; i <= kWrites; ++i) {
        context.execute("UPDATE db.t SET n = n + 1");
        EXPECT_GE(context.table("db.t").as<int64_t>().single(), i);
      }
    });
  }
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(Context(Settings().attach("db", target)).table("db.t").as<int64_t>().single(), kContexts * kWrites);
}

TEST(DatabaseFile, ContextsLoseNoWriteToSqlite) {
  const TempFolder folder;
  count_up_from_many_contexts("sqlite:" + std::string(folder / "lite.db"));
}

TEST(DatabaseFile, ContextsLoseNoWriteToDuckDb) {
  const TempFolder folder;
  count_up_from_many_contexts("duckdb:" + std::string(folder / "duck.db"));
}

}  // namespace
}  // namespace dalang::test
