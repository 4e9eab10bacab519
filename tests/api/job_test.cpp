// Jobs from C++: several sinks, failure, cancelling, progress, streams and threads.
#include <dalang/dalang.h>

#include <future>
#include <numeric>
#include <thread>

#include "support.h"

namespace dalang::test {
namespace {

std::vector<int64_t> numbers(int64_t count) {
  std::vector<int64_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Passes its elements on, and counts them.
Dataset<int64_t> counted(const Dataset<int64_t>& input, std::atomic<int64_t>& calls) {
  return input.filter([&calls](int64_t) { return ++calls > 0; });
}

TEST(Job, SinksShareTheirCommonWork) {
  const TempFolder folder;
  const Context context(Settings().set("threads", "1").set("executor.queue_batches", "1"));
  std::atomic<int64_t> calls = 0;
  const auto shared = counted(context.collection(numbers(50'000)), calls);
  std::vector<int64_t> all;
  std::vector<int64_t> first;
  Job job = context.job({shared.to_vector(all), shared.limit(3).to_vector(first),
                         context.sql("SELECT sum(value) AS s FROM t", {{"t", shared}}).to_file(folder / "sum.csv")});
  job.run();

  EXPECT_EQ(calls, 50'000);
  EXPECT_EQ(all, numbers(50'000));
  EXPECT_EQ(first, numbers(3));
  EXPECT_EQ(folder.read("sum.csv"), "s\n1249975000\n");
  EXPECT_EQ(job.report().rows, 50'004);
  EXPECT_EQ(job.progress(), 1);
}

TEST(Job, SinksOfASortedTableAllKeepItsOrder) {
  const TempFolder folder;
  const Context context;
  context.sql("SELECT (range * 7919) % 300000 AS n FROM range(300000)").write(folder / "n.parquet");
  const Table sorted = context.sql("FROM t ORDER BY n", {{"t", context.read_parquet(folder / "n.parquet")}});
  std::vector<int64_t> all;
  std::vector<int64_t> first;
  context.job({sorted.as<int64_t>().to_vector(all), sorted.limit(5).as<int64_t>().to_vector(first)}).run();
  EXPECT_EQ(all, numbers(300'000));
  EXPECT_EQ(first, numbers(5));
}

TEST(Job, AFailedSinkLeavesTheOthersAsTheyWere) {
  const TempFolder folder;
  folder.write("out.csv", "old");
  const Context context(Settings().attach("lite", sqlite_database(folder / "a.db", "CREATE TABLE t (value INTEGER)")));
  const auto input = context.collection(numbers(10'000));
  std::vector<int64_t> kept = {42};
  Job job = context.job(
      {input.to_file(folder / "out.csv"), input.to_vector(kept), input.to_table("lite.t", WriteMode::Append),
       context.sql("SELECT error('no ' || max(value)) FROM t", {{"t", input}}).to_file(folder / "b.csv")});

  EXPECT_TRUE(has(message_of<Error>([&] { job.run(); }), "no 9999"));
  EXPECT_EQ(job.report().status, Report::Status::Failed);
  EXPECT_EQ(folder.read("out.csv"), "old");
  EXPECT_FALSE(std::filesystem::exists(folder / "b.csv"));
  EXPECT_EQ(kept, std::vector<int64_t>{42});
  EXPECT_EQ(context.sql("SELECT count(*) FROM lite.t").collect<int64_t>(), std::vector<int64_t>{0});
}

TEST(Job, RefusesSinksThatCannotBeOneJob) {
  const Context context;
  const Table rows = context.sql("SELECT 1");
  EXPECT_THROW(context.job({}), UsageError);
  EXPECT_TRUE(
      has(message_of<UsageError>([&] { context.job({rows.to_file("a.csv"), rows.to_file("./a.csv")}); }), "two sinks"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { Context().job({rows.to_file("a.csv")}); }), "context"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { rows.to_file("a.what"); }), "a.what"));
  EXPECT_TRUE(has(message_of<QueryError>([&] { rows.write_table("t"); }), "source.table"));
}

TEST(Job, CancelStopsALoopThatReportsProgress) {
  const Context context;
  std::vector<int64_t> result;
  const auto endless = context.collection(numbers(1)).repeat(1'000'000'000, [](const Dataset<int64_t>& state) {
    return state.map([](int64_t n) { return n + 1; });
  });
  Job job = endless.to_vector(result).job();
  auto running = std::async(std::launch::async, [&] { job.run(); });
  while (job.progress() < 1e-6) std::this_thread::yield();
  EXPECT_LT(job.progress(), 1);
  job.cancel();
  EXPECT_THROW(running.get(), Cancelled);
  EXPECT_EQ(job.report().status, Report::Status::Interrupted);
  EXPECT_TRUE(result.empty());
}

TEST(Job, ExplainPlansWithoutRunningAndShowsFiguresAfterARun) {
  const Context context;
  std::atomic<int64_t> calls = 0;
  std::vector<int64_t> result;
  Job job = counted(context.collection(numbers(7)), calls).named("all").to_vector(result).job();
  EXPECT_TRUE(has(job.explain(), "filter \"all\"\n    stays in this process: "));
  EXPECT_EQ(calls, 0);
  job.run();
  EXPECT_TRUE(has(job.explain(), "actual rows: 7"));
}

TEST(Job, ACacheIsFilledOnlyByAJobThatSucceeds) {
  const Context context;
  std::atomic<int64_t> calls = 0;
  const auto cached = counted(context.collection(numbers(100)), calls).cache();
  EXPECT_THROW(cached.for_each([](int64_t) { throw std::runtime_error("no"); }), FunctionError);
  calls = 0;
  EXPECT_EQ(cached.limit(2).collect(), numbers(2));
  EXPECT_EQ(cached.collect(), numbers(100));
  EXPECT_EQ(calls, 100);
}

TEST(Job, OneContextServesManyThreads) {
  const PostgresDatabase database("CREATE TABLE t AS SELECT n::bigint FROM generate_series(0, 999) n");
  Context context(Settings().attach("pg", database.url()));
  const auto source = context.table("pg.t").as<int64_t>().cache();
  std::vector<std::future<int64_t>> sums;
  for (int64_t i = 0; i < 8; ++i) {
    sums.push_back(std::async(std::launch::async, [&, i] {
      const std::string name = "t" + std::to_string(i);
      context.add_table(name, source.map([](int64_t n, int64_t by) { return n * by; }, i));
      return context.sql("SELECT sum(value)::BIGINT FROM " + name).as<int64_t>().single();
    }));
  }
  for (int64_t i = 0; i < 8; ++i) EXPECT_EQ(sums[i].get(), 499'500 * i);
}

TEST(Job, TextHasOneLineForEachRow) {
  const TempFolder folder;
  const Context context;
  const std::vector<std::string> lines = {"a,\"b\"", "", "caf\xe9"};
  context.collection(lines).write(folder / "out.txt");
  EXPECT_EQ(context.read_text(folder / "out.txt").collect(), lines);

  context.collection(std::vector<std::string>{"a\nb"}).write(folder / "out.txt");
  EXPECT_EQ(context.read_text(folder / "out.txt").single(), "a\\nb");
  context.sql("SELECT 1, NULL::DATE").write(folder / "out.txt");
  EXPECT_EQ(context.read_text(folder / "out.txt").single(), "[1, null]");
}

TEST(ArrowStream, GivesTheSchemaAndAllRowsAndOutlivesItsContext) {
  ArrowArrayStream stream = Context().collection(numbers(100'000)).arrow_stream();
  ArrowSchema schema{};
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  EXPECT_STREQ(schema.children[0]->name, "value");
  EXPECT_STREQ(schema.children[0]->format, "l");
  schema.release(&schema);

  std::vector<ArrowArray> arrays;
  for (ArrowArray array{}; stream.get_next(&stream, &array) == 0 && array.release != nullptr;) arrays.push_back(array);
  EXPECT_EQ(stream.get_last_error(&stream), nullptr);
  stream.release(&stream);

  std::vector<int64_t> all;
  for (auto& array : arrays) {
    const auto* values = static_cast<const int64_t*>(array.children[0]->buffers[1]) + array.children[0]->offset;
    all.insert(all.end(), values, values + array.length);
    array.release(&array);
  }
  EXPECT_EQ(all, numbers(100'000));
}

TEST(ArrowStream, BecomesATableThatManyJobsRead) {
  const Context context;
  ArrowArrayStream stream = Context().collection(numbers(100'000)).arrow_stream();
  const Table rows = context.from_arrow(std::move(stream));
  EXPECT_EQ(rows.collect<int64_t>(), numbers(100'000));
  const Table below =
      context.sql("FROM t WHERE value < $n", {{"t", rows}, {"n", Argument::typed("DECIMAL(2,1)", "2.5")}});
  EXPECT_EQ(below.collect<int64_t>(), numbers(3));
  EXPECT_THROW(context.from_arrow(ArrowArrayStream{}), UsageError);
  EXPECT_THROW(context.from_arrow(context.sql("SELECT error('late ' || max(range)) FROM range(9)").arrow_stream()),
               SourceError);
}

TEST(ArrowStream, ReportsErrorsAndStopsWhenReleased) {
  const Context context;
  EXPECT_THROW(context.sql("FROM nowhere").arrow_stream(), QueryError);

  ArrowArrayStream failing = context.sql("SELECT error('late ' || max(range)) FROM range(9)").arrow_stream();
  ArrowArray array{};
  EXPECT_NE(failing.get_next(&failing, &array), 0);
  EXPECT_TRUE(has(failing.get_last_error(&failing), "late 8"));
  failing.release(&failing);

  ArrowArrayStream endless = context.sql("FROM range(1000000000000)").arrow_stream();
  ASSERT_EQ(endless.get_next(&endless, &array), 0);
  EXPECT_GT(array.length, 0);
  array.release(&array);
  endless.release(&endless);
  EXPECT_EQ(endless.release, nullptr);
}

}  // namespace
}  // namespace dalang::test
