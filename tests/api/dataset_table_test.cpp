// Datasets as tables: their operators inside databases, and in JSON plans.
#include "dataset_support.h"

namespace dalang::test {
namespace {

struct Visit {
  std::string page;
  std::optional<int64_t> user;

  auto operator<=>(const Visit&) const = default;
};

constexpr const char* kVisits = R"(
    CREATE TABLE visits AS SELECT 'page ' || i % 10 AS page, nullif(i % 3, 0)::int8 AS "user", i AS unread
    FROM generate_series(1, 100000) i;
    CREATE TABLE recent AS SELECT * FROM visits WHERE page < 'page 2';
    ANALYZE)";

TEST(DatasetInDatabase, OperatorsWithoutAFunctionRunWhereTheRowsAre) {
  const PostgresDatabase database(kVisits);
  const Context context(Settings().attach("pg", database.url()).set("prefer", "postgres"));
  const auto visits = context.table("visits").as<Visit>();
  const auto recent = context.table("recent").as<Visit>();
  const auto count_in_postgres = [&](const Dataset<Visit>& dataset) {
    std::vector<int64_t> count;
    Job job = dataset.count().to_vector(count).job();
    job.run();
    EXPECT_EQ(job.report().stages.size(), 1) << job.explain();
    EXPECT_EQ(job.report().stages.at(0).platform, "postgres");
    return count.at(0);
  };
  EXPECT_EQ(count_in_postgres(visits.distinct()), 30);
  EXPECT_EQ(count_in_postgres(visits.limit(7)), 7);
  EXPECT_EQ(count_in_postgres(visits.union_all(recent)), 120'000);
  EXPECT_EQ(count_in_postgres(visits.intersect(recent)), 6);
  EXPECT_EQ(count_in_postgres(visits.difference(recent)), 24);
}

TEST(DatasetInDatabase, TheCheaperPlaceWinsUnlessAHintSaysOtherwise) {
  const PostgresDatabase database(kVisits);
  const Context context(Settings().attach("pg", database.url()));
  const auto distinct = context.table("visits").as<Visit>().distinct();
  std::vector<Visit> pushed;
  Job job = distinct.to_vector(pushed).job();
  job.run();
  EXPECT_EQ(platforms_of(job.report(), "aggregate"), std::set<std::string>{"postgres"}) << job.explain();

  std::vector<Visit> pulled;
  job = distinct.hint({.platforms = {"native"}}).to_vector(pulled).job();
  job.run();
  EXPECT_EQ(platforms_of(job.report(), "distinct"), std::set<std::string>{"native"});
  EXPECT_EQ(sorted(pulled), sorted(pushed));
}

TEST(DatasetAsTable, ItsColumnsCanBeRenamedAndReadAsAnotherType) {
  const Context context;
  const auto pairs = context.collection<std::pair<int64_t, std::string>>({{1, "home"}});
  EXPECT_EQ(mapped(pairs.as_table().fields(), &Field::name), (std::vector<std::string>{"first", "second"}));
  EXPECT_EQ(pairs.as_table({"user", "page"}).collect<Visit>(), (std::vector<Visit>{{"home", 1}}));
  EXPECT_EQ((pairs.as<std::tuple<int64_t, std::string>>().single()), std::tuple(1, "home"));
  EXPECT_THROW(pairs.as_table({"only"}).fields(), QueryError);
}

TEST(DatasetPlacement, TextThatIsNotUtf8StaysOutOfSql) {
  const Context context(Settings().set("prefer", "duckdb"));
  const auto words = context.collection<std::string>({"caf\xe9", "tea", "caf\xe9"});
  const auto tea = context.sql("SELECT 'tea'").as<std::string>();
  EXPECT_EQ(words.count().single(), 3);
  EXPECT_EQ(words.distinct().limit(5).count().single(), 2);
  EXPECT_EQ(tea.intersect(words).single(), "tea");
  EXPECT_EQ(words.difference(tea).single(), "caf\xe9");
}

TEST(DatasetPlacement, ViewsThatAreNotUtf8PassBetweenStages) {
  const Context context;
  const TempFolder folder;
  const auto views = context.collection<std::string>({"caf\xe9", "tea"}).map([](const std::string& word) {
    return std::string_view(word);
  });
  std::vector<std::string> first;
  context.job({views.limit(1).to_vector(first), views.to_file(folder / "words", Format::Text)}).run();
  EXPECT_EQ(first, std::vector<std::string>{"caf\xe9"});
  EXPECT_EQ(folder.read("words"), "caf\xe9\ntea\n");
  EXPECT_TRUE(has(message_of<DataError>([&] { views.write(folder / "words.csv"); }), "not valid UTF-8"));
}

TEST(DatasetPlacement, AUnionOfTheProgramsRowsKeepsItsOrder) {
  const Context context(Settings().set("prefer", "duckdb"));
  const auto numbers = context.collection(counting(3));
  Job job = numbers.distinct().union_all(numbers.count()).to_callback([](int64_t) {}).job();
  job.run();
  EXPECT_EQ(platforms_of(job.report(), "union_all"), std::set<std::string>{"native"});
}

/// The dataset's elements, as its JSON plan computes them.
template <class T>
std::vector<T> through_json(const Context& context, const Dataset<T>& dataset) {
  const auto sinks = context.read_plan(plan_json({dataset.to_output({})}));
  return Table(sinks.at(0).rows).collect<T>();
}

TEST(DatasetInJson, OperatorsWithoutAFunctionGiveTheSameElements) {
  const Context context;
  const auto visits = context.collection<Visit>({{"b", 1}, {"a", {}}, {"a", 2}, {"b", 1}});
  const auto numbers = context.collection<int64_t>({3, 1, 2});
  const auto same_order = [&](const auto& dataset) { EXPECT_EQ(through_json(context, dataset), dataset.collect()); };
  const auto same = [&](const auto& dataset) {
    EXPECT_EQ(sorted(through_json(context, dataset)), sorted(dataset.collect()));
  };
  same_order(visits.sort());
  same_order(visits.sort(SortOrder::Descending).limit(3));
  same_order(visits.top_k(3));
  same_order(numbers.sort().zip_with_id());
  same(visits.union_all(visits).distinct().count());
  same(visits.intersect(visits.sort().limit(2)));
  same(visits.difference(visits.sort().limit(2)));
  same(visits.cartesian(numbers).keys());
  same(visits.cartesian(numbers).values());
  same(numbers.sample(Sample::reservoir(5), UINT64_MAX));
  same(numbers.repeat(2, [](const Dataset<int64_t>& state) { return state.union_all(state); }));
}

}  // namespace
}  // namespace dalang::test
