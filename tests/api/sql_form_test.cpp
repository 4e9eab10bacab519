// Operators that bring their own SQL, on each engine.
#include <dalang/dalang.h>
#include <dalang/platform/plugin.h>
#include <dalang/sqlgen/sql_form.h>
#include <dalang/text.h>

#include "support.h"

namespace dalang::test {
namespace {

using Texts = std::vector<std::string>;

/// Runs the SQL in `text`, in which `?` and `??` are its inputs, on the engine `on`. It gives one column, `v`.
CustomOperator raw_form(const std::vector<std::vector<Field>>& /*inputs*/, const Arguments& arguments) {
  CustomOperator op{.name = "form", .fields = {{"v", type_from_name(arguments.text("type"))}}};
  if (arguments.contains("sorted")) op.order = CustomOperator::Order::Fixed;
  for (const auto& platform : arguments.texts("on")) {
    SqlForm form;
    form.platform = platform;
    form.write = [text = arguments.text("text")](const Texts& inputs) {
      return replace_all(replace_all(text, "??", inputs.back()), "?", inputs.front());
    };
    if (arguments.contains("dear_on") && arguments.text("dear_on") == platform) {
      form.cost = [](const std::vector<double>& input_rows, double) { return Cost{.cpu_ns = 1e12 * input_rows[0]}; };
    }
    op.add(form);
  }
  return op;
}

class SqlFormOn : public testing::TestWithParam<std::string> {
 protected:
  SqlFormOn()
      : context_(settings(), {{.name = "forms", .operators = {{"form", 1, raw_form}, {"form2", 2, raw_form}}}}) {}

  /// The table `words`, whose column ignores case where the engine allows that.
  Settings settings() {
    const std::string rows = "INSERT INTO words VALUES (0, 'a'), (1, 'B'), (2, 'A'), (3, 'b'), (4, NULL)";
    if (GetParam() == "postgres") {
      pg_.emplace(
          "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
          "CREATE TABLE words (id int, w char(3) COLLATE nocase);" +
          rows);
      return Settings().attach("db", pg_->url());
    }
    if (GetParam() == "duckdb") {
      return Settings().attach("db", folder_.write("words.csv", "id,w\n0,a\n1,B\n2,A\n3,b\n4,\n").parent_path());
    }
    return Settings().attach(
        "db", sqlite_database(folder_ / "words.db", "CREATE TABLE words (id INTEGER, w TEXT COLLATE NOCASE);" + rows));
  }

  Table form(const std::string& input, const std::string& text, const std::string& type, Arguments more = {}) const {
    more.insert({{"text", text}, {"type", type}, {"on", Texts{GetParam()}}});
    return context_.apply("form", {context_.sql(input)}, more);
  }

  /// Runs a query over `f`, and expects the form to run on this engine.
  Texts query(const std::string& sql, const Table& f) const {
    Texts texts;
    Job job = context_.job({context_.sql(sql, {{"f", f}}).as<std::string>().to_vector(texts)},
                           Settings().set("prefer", GetParam()));
    job.run();
    EXPECT_EQ(platforms_of(job.report(), "form"), std::set{GetParam()});
    return texts;
  }

  TempFolder folder_;
  std::optional<PostgresDatabase> pg_;
  Context context_;
};

TEST_P(SqlFormOn, ReadsTextByItsBytes) {
  const Table early =
      form("SELECT w FROM words", "SELECT DISTINCT c0 FROM ? AS i WHERE c0 < 'b' -- comment", "VARCHAR");
  EXPECT_EQ(query("SELECT v || '.' FROM f ORDER BY v", early), (Texts{"A.", "B.", "a."}));
}

TEST_P(SqlFormOn, ItsCollationDoesNotReachLaterOperators) {
  const Table caseless = form("SELECT w FROM words", "SELECT c0 COLLATE nocase AS c0 FROM ? AS i", "VARCHAR");
  EXPECT_EQ(query("SELECT DISTINCT v FROM f JOIN words ON v = w WHERE id < 3 ORDER BY v", caseless),
            (Texts{"A", "B", "a"}));
}

TEST_P(SqlFormOn, ItsInputsHaveTheirFullWidth) {
  const Table big =
      form("SELECT id::BIGINT FROM words WHERE id = 2", "SELECT c0 * 2000000000 AS c0 FROM ? AS i", "BIGINT");
  EXPECT_EQ(query("SELECT v::VARCHAR FROM f", big), Texts{"4000000000"});
}

TEST_P(SqlFormOn, ItsResultGetsTheOperatorsTypes) {
  const Table count = form("SELECT w FROM words", "SELECT count(*) AS c0 FROM ? AS i", "DOUBLE");
  EXPECT_EQ(query("SELECT (v / 2 * 10)::INTEGER::VARCHAR FROM f", count), Texts{"25"});
  const Table text = form("SELECT id FROM words", "SELECT c0 * 5 AS c0 FROM ? AS i", "VARCHAR");
  EXPECT_EQ(query("FROM f ORDER BY v", text), (Texts{"0", "10", "15", "20", "5"}));
}

TEST_P(SqlFormOn, NeverSeesRowsThatItsInputDrops) {
  const Table safe = form("SELECT id FROM words WHERE w || w || w NOT IN ('aaa', 'bbb', 'BBB')",
                          "SELECT c0 FROM ? AS i WHERE 6 / c0 > 0", "BIGINT");
  EXPECT_EQ(query("SELECT v::VARCHAR FROM f", safe), Texts{"2"});
}

TEST_P(SqlFormOn, TakesLimitedGroupedAndUploadedInputs) {
  const Arguments sum = {
      {"text", "WITH a AS ? SELECT a.c0 + b.c0 AS c0 FROM a, ?? AS b"}, {"type", "BIGINT"}, {"on", Texts{GetParam()}}};
  const Table last = context_.sql("SELECT max(id) FROM words GROUP BY w ORDER BY 1 DESC LIMIT 2");
  const Table sums = context_.apply("form2", {last, context_.collection<int64_t>({10, 20})}, sum);
  EXPECT_EQ(query("SELECT v::VARCHAR FROM f ORDER BY v", sums), (Texts{"13", "14", "23", "24"}));
}

TEST_P(SqlFormOn, IsRefusedWhenItsRowsNeedAnOrder) {
  const Table rows = form("SELECT id FROM words", "SELECT c0 FROM ? AS i ORDER BY c0", "BIGINT", {{"sorted", true}});
  EXPECT_TRUE(has(message_of<QueryError>([&] { rows.explain(); }), "the operator form with its rows in order"));
}

INSTANTIATE_TEST_SUITE_P(Engines, SqlFormOn, testing::Values("duckdb", "postgres", "sqlite"),
                         [](const auto& engine) { return engine.param; });

class SqlFormInDatabase : public SqlFormOn {};

TEST_P(SqlFormInDatabase, IsRefusedForATypeThatTheEngineLacks) {
  const Table rows = form("SELECT to_days(id::INTEGER) FROM words", "SELECT count(*) AS c0 FROM ? AS i", "BIGINT");
  EXPECT_TRUE(has(message_of<QueryError>([&] { rows.explain(); }), "the type INTERVAL in the operator form"));
}

TEST_P(SqlFormInDatabase, RunsWhereItsFormIsCheaper) {
  for (const auto& [dear, cheap] :
       {std::pair<std::string, std::string>{GetParam(), "duckdb"}, {"duckdb", GetParam()}}) {
    const Arguments both = {{"on", Texts{dear, cheap}}, {"dear_on", dear}};
    Job job = context_.job({form("SELECT id FROM words", "SELECT c0 FROM ? AS i", "BIGINT", both).to_output({})});
    job.plan();
    EXPECT_EQ(platforms_of(job.report(), "form"), std::set{cheap});
  }
}

TEST_P(SqlFormInDatabase, ExplainSaysWhyALambdaIsNotThere) {
  const auto known = context_.sql("SELECT w FROM words").as<std::optional<std::string>>().map([](const auto& word) {
    return word.has_value();
  });
  EXPECT_TRUE(has(known.explain(), "it has a C++ function"));
}

INSTANTIATE_TEST_SUITE_P(Databases, SqlFormInDatabase, testing::Values("postgres", "sqlite"),
                         [](const auto& engine) { return engine.param; });

}  // namespace
}  // namespace dalang::test
