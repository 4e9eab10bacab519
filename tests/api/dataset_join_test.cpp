#include "dataset_support.h"

namespace dalang::test {
namespace {

using Left = std::pair<int64_t, std::string>;
using Right = std::pair<int64_t, int64_t>;
using Sides = std::pair<std::optional<std::string>, std::optional<int64_t>>;
using Row = std::pair<int64_t, Sides>;

/// Each side has keys that the other lacks, and keys that it has several times.
class Joins : public DatasetTest {
 protected:
  static constexpr int64_t kKeys = 40'000;

  Joins() {
    for (const int64_t key : random_numbers(kMany / 4, kKeys, 1)) lefts.emplace_back(key, word_for(std::ssize(lefts)));
    for (const int64_t key : random_numbers(2 * kMany / 3, kKeys, 2)) rights.emplace_back(key, rights.size());
    for (const auto& [key, value] : lefts) groups[key].first.push_back(value);
    for (const auto& [key, value] : rights) groups[key].second.push_back(value);
  }

  std::vector<Row> expected(bool all_left, bool all_right) const {
    std::vector<Row> rows;
    for (const auto& [key, group] : groups) {
      for (const auto& left : group.first) {
        for (const int64_t right : group.second) rows.emplace_back(key, Sides(left, right));
        if (all_left && group.second.empty()) rows.emplace_back(key, Sides(left, std::nullopt));
      }
      if (!all_right || !group.first.empty()) continue;
      for (const int64_t right : group.second) rows.emplace_back(key, Sides(std::nullopt, right));
    }
    return sorted(rows);
  }

  template <class T>
  std::vector<Row> rows_of(const Dataset<T>& joined) {
    const auto rows = run(joined);
    return sorted(std::vector<Row>(rows.begin(), rows.end()));
  }

  /// Its elements are movable, unlike a collection's.
  Dataset<Left> left() const { return context.collection(lefts).map(std::identity{}); }
  Dataset<Right> right() const { return context.collection(rights); }

  std::vector<Left> lefts;
  std::vector<Right> rights;
  std::map<int64_t, std::pair<std::vector<std::string>, std::vector<int64_t>>> groups;
};
INSTANTIATE_TEST_SUITE_P(Dataset, Joins, all_resources(), testing::PrintToStringParamName());

TEST_P(Joins, InnerAndOuterJoinsMatchNestedLoops) {
  EXPECT_EQ(rows_of(left().join(right())), expected(false, false));
  expect_spill();
  EXPECT_EQ(rows_of(left().left_join(right())), expected(true, false));
  EXPECT_EQ(rows_of(left().right_join(right())), expected(false, true));
  EXPECT_EQ(rows_of(left().full_join(right())), expected(true, true));
  expect_spill();
}

TEST_P(Joins, SemiAndAntiJoinsSplitTheLeftSide) {
  const auto has_match = [&](const Left& pair) { return !groups.at(pair.first).second.empty(); };
  EXPECT_EQ(sorted(run(left().semi_join(right()))), sorted(filtered(lefts, has_match)));
  EXPECT_EQ(sorted(run(left().anti_join(right()))), sorted(filtered(lefts, std::not_fn(has_match))));
}

TEST_P(Joins, CoGroupGivesBothSidesOfEachKey) {
  auto result = run(left().co_group(right()));
  expect_spill();
  const auto normalize = [](auto& all) {
    for (auto& [key, group] : all) group = {sorted(group.first), sorted(group.second)};
  };
  normalize(result);
  normalize(groups);
  EXPECT_EQ(sorted(result), decltype(result)(groups.begin(), groups.end()));
}

using SmallJoins = DatasetTest;
INSTANTIATE_TEST_SUITE_P(Dataset, SmallJoins, all_resources(), testing::PrintToStringParamName());

TEST_P(SmallJoins, KeyFunctionsJoinAnyElements) {
  const auto a = context.collection<int64_t>({1, 2});
  const auto b = context.collection<int64_t>({12, 13});
  const auto digit = [](int64_t number, int64_t base) { return number % base; };
  const int64_t base = 10;
  using Maybe = std::optional<int64_t>;
  using Numbers = std::vector<int64_t>;

  EXPECT_EQ(run(a.join(b, digit, digit, base)), (std::vector<Right>{{2, 12}}));
  EXPECT_EQ(sorted(run(a.left_join(b, digit, digit, base))),
            (std::vector<std::pair<int64_t, Maybe>>{{1, {}}, {2, 12}}));
  EXPECT_EQ(sorted(run(a.right_join(b, digit, digit, base))),
            (std::vector<std::pair<Maybe, int64_t>>{{{}, 13}, {2, 12}}));
  EXPECT_EQ(sorted(run(a.full_join(b, digit, digit, base))),
            (std::vector<std::pair<Maybe, Maybe>>{{{}, 13}, {1, {}}, {2, 12}}));
  EXPECT_EQ(run(a.semi_join(b, digit, digit, base)), Numbers{2});
  EXPECT_EQ(run(a.anti_join(b, digit, digit, base)), Numbers{1});
  EXPECT_EQ(sorted(run(a.co_group(b, digit, digit, base))),
            (std::vector<std::pair<int64_t, std::pair<Numbers, Numbers>>>{
                {1, {{1}, {}}}, {2, {{2}, {12}}}, {3, {{}, {13}}}}));
}

TEST_P(SmallJoins, AViewMatchesAString) {
  const auto names = context.collection<std::string>({"#1", "#2"});
  const auto tail = [](const std::string& name) { return std::string_view(name).substr(1); };
  const auto text = [](int64_t number) { return std::to_string(number); };
  EXPECT_EQ(run(context.collection<int64_t>({2, 3}).join(names, text, tail)), (std::vector<Left>{{2, "#2"}}));
}

TEST_P(SmallJoins, OneKeyMayFanOutWidely) {
  const auto many = context.collection(mapped(counting(1500), [](int64_t number) { return Right(0, number); }));
  EXPECT_EQ(many.join(many).count().single(), 1500 * 1500);
}

TEST_P(SmallJoins, ASideMayBeEmpty) {
  const auto none = context.collection(std::vector<Right>());
  const auto one = context.collection<Right>({{1, 2}});
  EXPECT_TRUE(run(one.join(none)).empty());
  EXPECT_EQ(one.left_join(none).count().single(), 1);
  EXPECT_EQ(none.right_join(one).count().single(), 1);
}

TEST_P(SmallJoins, CartesianGivesAllPairs) {
  std::vector<Right> expected;
  for (const int64_t first : counting(300)) {
    for (const int64_t second : counting(700)) expected.emplace_back(first, second);
  }
  EXPECT_EQ(sorted(run(context.collection(counting(300)).cartesian(context.collection(counting(700))))), expected);
}

}  // namespace
}  // namespace dalang::test
