#include <cmath>
#include <limits>

#include "dalang/dalang.h"
#include "dalang/platform/plugin.h"
#include "support.h"

namespace dalang::test {
namespace {

using std::chrono::microseconds;
using std::chrono::sys_days;
using std::chrono::sys_time;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Place {
  int8_t floor;
  std::optional<std::string> room;
  bool operator==(const Place&) const = default;
};

struct Reading {
  int64_t id;
  uint64_t count;
  bool valid;
  float low;
  double high;
  std::string note;
  sys_days day;
  sys_time<microseconds> at;
  std::vector<Place> places;
  std::array<int32_t, 2> corner;
  bool operator==(const Reading&) const = default;
};

std::string json_of(const Rows& rows) { return plan_json({rows.to_output({})}); }

/// The rows of a plan that was written and read again. Writing those must give the same text.
Table round_trip(const Context& context, const Rows& rows) {
  const std::string json = json_of(rows);
  const std::vector<Sink> sinks = context.read_plan(json);
  EXPECT_EQ(plan_json(sinks), json);
  return Table(sinks.at(0).rows);
}

TEST(PlanJson, IsOneLineForEachOperatorAndSink) {
  const Context context;
  const Table orders = context.table("pg.orders");
  const Table big(steps::hint(context.sql("FROM o WHERE total > $min", {{"o", orders}, {"min", 2.0}}).flow(),
                              {.name = "big", .platforms = {"pg"}, .selectivity = 0.5, .cost_ns = 3}));
  const std::string json = plan_json({big.to_file("big.parquet"), orders.to_table("pg.copy", WriteMode::Append)});
  EXPECT_EQ(json, R"({
  "version": 1,
  "operators": [
    {"id": "table", "op": "table", "name": "pg.orders"},
    {"id": "big", "op": "sql", "inputs": ["table"], "names": ["o"], "text": "FROM o WHERE total > $min", )"
                  R"("parameters": {"min": 2.0}, )"
                  R"("hints": {"name": "big", "platforms": ["pg"], "selectivity": 0.5, "cost_ns": 3.0}}
  ],
  "sinks": [
    {"input": "big", "path": "big.parquet", "format": "parquet"},
    {"input": "table", "table": "pg.copy", "mode": "append"}
  ]
}
)");
  const std::vector<Sink> sinks = context.read_plan(json);
  EXPECT_EQ(sinks[0].rows.step->inputs[0], sinks[1].rows.step);
  EXPECT_EQ(sinks[0].rows.step->arguments, big.flow().step->arguments);
  EXPECT_EQ(plan_json(sinks), json);
}

TEST(PlanJson, RunsInAnotherContextWithOtherParameters) {
  const TempFolder folder;
  const Context context;
  const Table squares = context.sql("SELECT range * range AS square FROM range($count)", {{"count", 2}});
  const std::string json = dalang::plan_json({squares.to_file(folder / "squares.csv")});

  const Context other;
  other.job(other.read_plan(json, {{"count", 4}})).run();
  EXPECT_EQ(folder.read("squares.csv"), "square\n0\n1\n4\n9\n");
}

TEST(PlanJson, KeepsAnyArgumentOfAPluginsOperator) {
  const auto make = [](const auto& /*inputs*/, const Arguments& /*arguments*/) { return CustomOperator(); };
  const Context context({}, {Plugin{.name = "test", .operators = {{.name = "odd", .inputs = 0, .make = make}}}});
  const Arguments arguments = {{"id", INT64_MIN},
                               {"op", INT64_MAX},
                               {"inputs", Argument::List{nullptr, true, Argument::List{1.0, 1e300, 5e-324}}},
                               {"hints", kInfinity},
                               {"parameters", -kInfinity},
                               {"arguments", std::string("\xff\0", 2)},
                               {"parameter_names", std::string("é\"\n\0", 5)},
                               {"next", 0.1},
                               {"", ""}};
  EXPECT_EQ(round_trip(context, context.apply("odd", {}, arguments)).flow().step->arguments, arguments);

  const Table special = round_trip(context, context.apply("odd", {}, {{"nan", std::nan("")}, {"zero", -0.0}}));
  EXPECT_TRUE(std::isnan(special.flow().step->arguments.number("nan")));
  EXPECT_TRUE(std::signbit(special.flow().step->arguments.number("zero")));
}

TEST(PlanJson, WritesACollectionAsValues) {
  const Context context;
  const sys_days ides = std::chrono::year{-43} / 3 / 15;
  const sys_days far = std::chrono::year{12345} / 6 / 7;
  const std::vector<Reading> readings = {
      {INT64_MIN,
       UINT64_MAX,
       true,
       0.1F,
       -kInfinity,
       "it's \"é\"\n",
       ides,
       ides + microseconds(1),
       {{-1, "a"}, {2, {}}},
       {1, 2}},
      {INT64_MAX, 0, false, 3.4028235e38F, 0.1 + 0.2, "", far, far - microseconds(1), {}, {3, 4}}};
  EXPECT_EQ(round_trip(context, context.collection(readings)).collect<Reading>(), readings);
  EXPECT_TRUE(round_trip(context, context.collection(std::vector<Reading>())).collect<Reading>().empty());
  EXPECT_TRUE(std::isnan(round_trip(context, context.collection({std::nan("")})).collect<double>().at(0)));
}

TEST(PlanJson, KeepsCastsAndTheOperatorsOfDatasets) {
  const Context context;
  const Table rows = context.sql("SELECT 'x' AS room, 2::TINYINT AS floor, 3 AS other");
  EXPECT_EQ(round_trip(context, rows.as<Place>()).collect<Place>(), (std::vector<Place>{{2, "x"}}));

  const auto numbers = context.sql("SELECT (range % 5)::INTEGER AS n FROM range(20)").as<int64_t>();
  const auto program =
      numbers.distinct().difference(context.collection<int64_t>({1})).sort().limit(3).zip_with_id().values();
  EXPECT_EQ(round_trip(context, program).collect<int64_t>(), (std::vector<int64_t>{0, 2, 3}));
}

TEST(PlanJson, KeepsNestedLoopsAndCopiesOfALoop) {
  const Context context;
  const auto grown = context.collection<int64_t>({1}).repeat(2, [&](const Dataset<int64_t>& outer) {
    return outer.repeat(3, [&](const Dataset<int64_t>& inner) {
      return context.sql("SELECT a.value + b.value FROM a, b", {{"a", inner}, {"b", outer}}).as<int64_t>();
    });
  });
  EXPECT_EQ(round_trip(context, grown.union_all(grown.named("copy"))).collect<int64_t>(),
            (std::vector<int64_t>{16, 16}));
}

TEST(PlanJson, NamesWhatItCannotHold) {
  const Context context;
  const auto numbers = context.collection<int64_t>({1});
  const auto refusal = [](const std::vector<Sink>& sinks) { return message_of<UsageError>([&] { plan_json(sinks); }); };
  const auto doubled = numbers.map([](int64_t n) { return 2 * n; }).named("double");
  EXPECT_TRUE(has(refusal({doubled.limit(1).to_file("a.csv")}), "\"double\" (map)"));
  std::vector<int64_t> kept;
  EXPECT_TRUE(has(refusal({numbers.named("ones").to_vector(kept)}), "\"ones\""));
  EXPECT_TRUE(has(refusal({context.collection<std::string>({"\xff"}).to_file("a.csv")}), "UTF-8"));
  EXPECT_TRUE(has(refusal({numbers.to_file("a.csv"), numbers.to_file("a.csv")}), "sinks 1 and 2"));
  EXPECT_TRUE(has(refusal({context.apply("filter", {numbers}).to_file("a.csv")}), "\"condition\" is missing"));
  EXPECT_TRUE(has(refusal({}), "needs a sink"));

  std::optional<Dataset<int64_t>> escaped;
  (void)numbers.repeat(1, [&](const Dataset<int64_t>& state) { return escaped.emplace(state); });
  EXPECT_TRUE(has(refusal({escaped->to_file("a.csv")}), "outside the body"));
}

}  // namespace
}  // namespace dalang::test
