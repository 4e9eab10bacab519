// C++ functions in SQL.
#include <numeric>
#include <thread>

#include "dalang/dalang.h"
#include "element_samples.h"
#include "support.h"

namespace dalang::test {
namespace {

using std::optional, std::string, std::vector;

struct TooBig : std::runtime_error {
  explicit TooBig(int64_t number) : std::runtime_error("too big: " + std::to_string(number)), number(number) {}
  int64_t number;
};

int64_t only_small(int64_t number) {
  if (number >= 5000) throw TooBig(number);
  return number;
}

class SqlFunction : public testing::Test {
 protected:
  SqlFunction() { context.add_function("only_small", only_small); }

  /// The query's one column.
  string answer(const string& query) const {
    const Table result = context.sql(query);
    string text;
    for (const auto& value :
         context.sql("SELECT v::VARCHAR FROM r t(v)", {{"r", result}}).collect<optional<string>>()) {
      text += (text.empty() ? "" : " ") + value.value_or("NULL");
    }
    return text;
  }

  /// The number in the exception that the query's FunctionError holds.
  int64_t failure_of(const string& query) const {
    try {
      context.job({context.sql(query).to_file(folder / "unwritten.csv")}).analyze();
    } catch (const FunctionError& error) {
      EXPECT_EQ(error.operator_name(), "only_small");
      EXPECT_TRUE(has(error.what(), "only_small failed: too big"));
      try {
        error.rethrow_nested();
      } catch (const TooBig& original) {
        return original.number;
      }
    }
    return -1;
  }

  Context context;
  const TempFolder folder;
};

TEST_F(SqlFunction, TakesItsTypesFromItsSignature) {
  context.add_function("initial", [](std::string_view name) { return name.substr(0, 1); });
  context.add_function("or_zero", [](std::optional<double> number) { return number.value_or(0); });
  auto table = context.sql("SELECT initial(name), or_zero(score) FROM (VALUES ('Ada', NULL)) people(name, score)");
  EXPECT_EQ((table.collect<std::pair<string, double>>()), (vector<std::pair<string, double>>{{"A", 0}}));

  context.add_function("Answer", [value = std::make_unique<int>(42)]() noexcept { return *value; });
  EXPECT_EQ(answer("SELECT ANSWER() FROM range(2)"), "42 42");
  EXPECT_TRUE(has(message_of<QueryError>([&] { answer("SELECT initial(1, 2)"); }), "initial(VARCHAR) -> VARCHAR"));
}

TEST_F(SqlFunction, ANullGivesNullUnlessTheParameterIsOptional) {
  context.add_function("pad", [](string text, const optional<int32_t>& more) -> optional<string> {
    if (text.empty()) return std::nullopt;
    return text.append(more.value_or(1), '.');
  });
  EXPECT_EQ(answer("SELECT pad(a, b) FROM (VALUES ('x', 2), (NULL, 2), ('y', NULL), ('', 0)) t(a, b)"),
            "x.. NULL y. NULL");
  EXPECT_EQ(answer("SELECT [pad(NULL, 1), pad('z', NULL)]"), "[NULL, z.]");
}

TEST_F(SqlFunction, TakesAndGivesEveryType) {
  using Everything = std::tuple<Scalars, Containers, Arrays>;
  using Numbered = std::pair<int64_t, Everything>;
  vector<Numbered> rows;
  for (Everything& value : Sampler(7).many<Everything>(2500)) rows.emplace_back(rows.size(), std::move(value));
  context.add_function("same", [](Everything value) { return value; });
  const Table result = context.sql("SELECT first, same(second) FROM t ORDER BY 1", {{"t", context.collection(rows)}});
  EXPECT_EQ(first_difference(result.collect<Numbered>(), rows), "");
}

TEST_F(SqlFunction, NamesAnArgumentThatDoesNotFit) {
  context.add_function("total", [](const vector<double>& all) { return std::accumulate(all.begin(), all.end(), 0.0); });
  context.add_function("binary_text", [](int64_t) { return string("\xFF"); });
  EXPECT_EQ(answer("SELECT total([1, 2])"), "3.0");
  const string message = message_of<FunctionError>([&] { answer("SELECT total([1, NULL])"); });
  EXPECT_TRUE(has(message, "total failed: argument 1"));
  EXPECT_TRUE(has(message, "use std::optional<double>"));
  EXPECT_TRUE(has(message_of<FunctionError>([&] { answer("SELECT binary_text(1)"); }), "not valid UTF-8"));
}

TEST_F(SqlFunction, RefusesAnArrayThatSqlCannotHold) {
  const auto first = [](const std::array<int8_t, 100'000>& all) { return all[0]; };
  EXPECT_TRUE(has(message_of<Error>([&] { context.add_function("head_of", first); }), "too long for SQL"));
  EXPECT_NO_THROW(context.add_function("head_of", only_small));
}

TEST_F(SqlFunction, RefusesANameThatIsTaken) {
  const auto refusal = [&](const string& name) {
    return message_of<UsageError>([&] { context.add_function(name, only_small); });
  };
  EXPECT_TRUE(has(refusal("Only_Small"), "added before"));
  for (const char* name : {"UPPER", "sum", "nullif", "range", "row_number", "rank_dense", "coalesce", "like", "if",
                           "unnest", "negate", "dalang_input"}) {
    EXPECT_TRUE(has(refusal(name), "SQL has")) << name;
  }
  for (const char* name : {"", "1st", "a.b", "a b", "+"}) EXPECT_TRUE(has(refusal(name), "letters")) << name;
  EXPECT_THROW(context.add_function(ScalarFunction{.name = "nothing"}), UsageError);
  EXPECT_THROW(Context().sql("SELECT only_small(1)").fields(), QueryError);
}

TEST_F(SqlFunction, AnExceptionReachesTheCaller) {
  EXPECT_EQ(failure_of("SELECT sum(only_small(range)) FROM range(5001)"), 5000);
  EXPECT_EQ(failure_of("SELECT only_small(5001)"), 5001);
  EXPECT_EQ(failure_of("SELECT 1 LIMIT only_small(5002)"), 5002);
  EXPECT_EQ(failure_of("FROM range(only_small(5003))"), 5003);
  EXPECT_EQ(failure_of("SELECT TRY(only_small(range + 6000)), only_small(range + 5) FROM range(4996)"), 5000);
  EXPECT_EQ(answer("SELECT only_small(7)"), "7");
}

TEST_F(SqlFunction, WorksWhenTheQueryRunsWholeInDuckDb) {
  const string query = "SELECT [a, only_small(range)] FROM (SELECT 1 AS a) POSITIONAL JOIN range(4999, ";
  EXPECT_EQ(answer(query + "5000)"), "[1, 4999]");
  EXPECT_EQ(failure_of(query + "5001)"), 5000);
  Job job = context.job({context.sql(query + "5000)").to_file(folder / "unwritten.csv")});
  job.plan();
  EXPECT_TRUE(job.report().fallback_reason);
}

TEST_F(SqlFunction, AGuardProtectsIt) {
  EXPECT_EQ(answer("SELECT count(TRY(only_small(range))) FROM range(5100)"), "5000");
  EXPECT_EQ(answer("SELECT count(CASE WHEN range < 5000 THEN only_small(range) END) FROM range(5100)"), "5000");
  EXPECT_EQ(answer("SELECT CASE WHEN range > 0 THEN only_small(9000) END FROM range(1)"), "NULL");
}

TEST(SqlFunctionOverPostgres, FiltersAroundItArePushedDown) {
  const PostgresDatabase database("CREATE TABLE t AS SELECT g::bigint AS id FROM generate_series(1, 9000) g; ANALYZE");
  Context context(Settings().attach("pg", database.url()));
  context.add_function("only_small", only_small);
  vector<int64_t> ids;
  const Table query = context.sql("SELECT id FROM pg.t WHERE only_small(id) % 2 = 0 AND id < 7");
  Job job = context.job({query.as<int64_t>().to_vector(ids)}, Settings().set("prefer", "postgres"));
  job.run();
  EXPECT_EQ(sorted(ids), (vector<int64_t>{2, 4, 6}));
  const Report report = job.report();
  EXPECT_FALSE(report.fallback_reason);
  EXPECT_EQ(report.stages.at(0).platform, "postgres");
  EXPECT_EQ(report.stages.at(0).rows, 6);
  EXPECT_EQ(report.stages.at(1).platform, "duckdb");
  EXPECT_TRUE(has(report.stages.at(1).sql, "only_small"));
}

TEST_F(SqlFunction, MayBeAddedWhileJobsRun) {
  std::atomic<int> winners = 0;
  const auto work = [&](int64_t thread) {
    for (int64_t round = 0; round < 5; ++round) {
      const string name = "plus_" + std::to_string(thread) + "_" + std::to_string(round);
      context.add_function(name, [thread](int64_t number) { return number + thread; });
      EXPECT_EQ(answer("SELECT max(" + name + "(range)) FROM range(10000)"), std::to_string(9999 + thread));
      EXPECT_EQ(failure_of("SELECT only_small(" + name + "(range + 5000)) FROM range(1)"), 5000 + thread);
    }
    try {
      context.add_function("contested", only_small);
      ++winners;
    } catch (const UsageError& error) {
      EXPECT_TRUE(has(error.what(), "added before"));
    }
  };
  vector<std::jthread> threads;
  for (int64_t thread = 0; thread < 4; ++thread) threads.emplace_back(work, thread);
  threads.clear();
  EXPECT_EQ(winners, 1);
}

}  // namespace
}  // namespace dalang::test
