#include <ranges>

#include "dataset_support.h"

namespace dalang::test {
namespace {

using Transforms = DatasetTest;
INSTANTIATE_TEST_SUITE_P(Dataset, Transforms, all_resources(), testing::PrintToStringParamName());

struct Person {
  std::string name;
  int64_t age;

  bool is_adult() const { return age >= 18; }
  bool operator==(const Person&) const = default;
};

int64_t twice(int64_t number) { return 2 * number; }

TEST_P(Transforms, MapAndFilterKeepTheOrder) {
  const auto numbers = random_numbers(kMany, 1000, 1);
  const auto is_odd = [](int64_t number) { return number % 2 == 1; };
  EXPECT_EQ(run(context.collection(numbers).filter(is_odd).map(twice).map(word_for)),
            mapped(mapped(filtered(numbers, is_odd), twice), word_for));
  EXPECT_EQ(platforms_of(report, "map"), std::set<std::string>{"native"});
}

TEST_P(Transforms, FilterTakesStringsThatAreConstOrMovable) {
  const auto numbers = random_numbers(kMany, 1000, 2);
  const auto words = mapped(numbers, word_for);
  const auto keeps = [](const std::string& word) { return word.back() < '7'; };
  EXPECT_EQ(run(context.collection(words).filter(keeps)), filtered(words, keeps));
  EXPECT_EQ(run(context.collection(numbers).map(word_for).filter(keeps)), filtered(words, keeps));
}

TEST_P(Transforms, PointersToMembersAreFunctions) {
  const auto people = context.collection<Person>({{"Ann", 40}, {"Bo", 7}, {"Cy", 18}});
  EXPECT_EQ(run(people.filter(&Person::is_adult).map(&Person::name)), (std::vector<std::string>{"Ann", "Cy"}));
}

TEST_P(Transforms, AParameterByValueIsMovedOnlyFromWhatNobodyElseReads) {
  const auto shout = [](std::string word) { return std::move(word) + "!"; };
  const auto words = random_words(kMany, 1000, 3);
  const auto source = context.collection(words);
  EXPECT_EQ(run(source.map(shout)), mapped(words, shout));
  EXPECT_EQ(run(source), words);

  using Located = std::pair<std::string, uint64_t>;
  const auto locate = [](int64_t /*number*/) {
    std::string text(100, 'x');
    const auto address = reinterpret_cast<uint64_t>(text.data());
    return Located(std::move(text), address);
  };
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the move is what is tested
  const auto stayed = [](Located located) {
    return reinterpret_cast<uint64_t>(located.first.data()) == located.second;
  };
  EXPECT_EQ(run(context.collection(counting(1000)).map(locate).map(stayed)), std::vector<bool>(1000, true));
}

TEST_P(Transforms, FlatMapTakesRangesOptionalsAndEmit) {
  const auto numbers = random_numbers(kMany, 4, 4);
  const auto source = context.collection(numbers);
  std::vector<int64_t> expected;
  for (const int64_t number : numbers) std::ranges::copy(counting(number), std::back_inserter(expected));

  EXPECT_EQ(run(source.flat_map(counting)), expected);
  EXPECT_EQ(run(source.flat_map([](int32_t n) { return std::views::iota(0, n); }).as<int64_t>().count()),
            std::vector{std::ssize(expected)});
  EXPECT_EQ(run(source.flat_map([](const auto& n, Emit<int64_t>& emit) {
              for (int64_t i = 0; i < n; ++i) emit(i);
            })),
            expected);
  EXPECT_EQ(run(source.flat_map([](int64_t n) { return n > 1 ? std::optional(n) : std::nullopt; })),
            filtered(numbers, [](int64_t n) { return n > 1; }));
}

TEST_P(Transforms, FlatMapCopiesFromARangeThatItDoesNotOwn) {
  const std::vector<std::string> words = {word_for(1), word_for(3)};
  const auto all = [](int64_t, const std::vector<std::string>& given) -> const auto& { return given; };
  EXPECT_EQ(run(context.collection(counting(2)).flat_map(all, words)),
            (std::vector{words[0], words[1], words[0], words[1]}));
}

TEST_P(Transforms, OneElementMayGiveManyBlocks) {
  const auto many = [](int64_t size, Emit<int64_t>& emit) {
    for (int64_t i = 0; i < size; ++i) emit(i);
  };
  EXPECT_EQ(run(context.collection({kMany}).flat_map(many)), counting(kMany));
  EXPECT_EQ(run(context.collection({INT64_MAX}).flat_map(many).limit(5)), counting(5));
}

TEST_P(Transforms, ViewsBecomeStringsWhereTheyAreKept) {
  const auto words = random_words(kMany, 1000, 5);
  const auto tail = [](const std::string& word) { return std::string_view(word).substr(1); };
  const auto tails = mapped(words, [](const std::string& word) { return word.substr(1); });
  const auto views = context.collection(words).map(tail);
  EXPECT_EQ(run(views), tails);
  EXPECT_EQ(run(views.owned().cache()), tails);
  EXPECT_EQ(run(views.limit(2)), (std::vector{tails[0], tails[1]}));
  EXPECT_EQ(views.count().single(), kMany);

  const auto of_temporary = [](const std::string& word, Emit<std::string_view>& emit) { emit(word.substr(1)); };
  EXPECT_EQ(run(context.collection(words).flat_map(of_temporary)), tails);
}

TEST_P(Transforms, MapPartitionsSeesEachElementOnceAndInOrder) {
  const auto numbers = context.collection(counting(kMany));
  EXPECT_EQ(run(numbers.map_partitions([](std::vector<int64_t> part) { return part; })), counting(kMany));

  const auto sizes =
      run(numbers.map_partitions([](std::span<const int64_t> part, Emit<int64_t>& emit) { emit(std::ssize(part)); }));
  EXPECT_GT(sizes.size(), 1);
  EXPECT_EQ(std::ranges::count(sizes, 0), 0);
  EXPECT_EQ(std::reduce(sizes.begin(), sizes.end()), kMany);
}

TEST_P(Transforms, AMapOfCountsGivesPairs) {
  const auto count = [](const std::vector<std::string>& words) {
    std::map<std::string, int> counts;
    for (const auto& word : words) ++counts[word];
    return counts;
  };
  const auto counts = context.collection<std::string>({"b", "a", "b"}).map_partitions(count);
  EXPECT_EQ(run(counts), (std::vector<std::pair<std::string, int>>{{"a", 1}, {"b", 2}}));
}

TEST_P(Transforms, KeysAndValuesUndoKeyBy) {
  const auto numbers = random_numbers(kMany, 1000, 6);
  const auto keyed = context.collection(numbers).key_by(word_for);
  EXPECT_EQ(run(keyed.keys()), mapped(numbers, word_for));
  EXPECT_EQ(run(keyed.values()), numbers);
}

TEST_P(Transforms, ZipWithIdGivesPositions) {
  const auto keeps = [](const std::string& word) { return word.back() != '3'; };
  const auto words = random_words(kMany, 1000, 7);
  std::vector<std::pair<int64_t, std::string>> expected;
  for (const auto& word : filtered(words, keeps)) expected.emplace_back(expected.size(), word);
  EXPECT_EQ(run(context.collection(words).filter(keeps).zip_with_id()), expected);
}

TEST_P(Transforms, ArgumentsAndBroadcastsFollowTheElement) {
  const auto describe = [](int64_t i, const std::vector<std::string>& names, const std::string& separator,
                           const std::vector<int64_t>& ages,
                           int64_t later) { return names[i] + separator + std::to_string(ages[i] + later); };
  const auto names = context.collection<std::string>({"Ann", "Bo"});
  const auto ages = context.collection<int64_t>({20, 30}).map(twice);
  EXPECT_EQ(run(context.collection<int64_t>({1, 0}).map(describe, broadcast(names), ": ", broadcast(ages), 2)),
            (std::vector<std::string>{"Bo: 62", "Ann: 42"}));
}

TEST_P(Transforms, SinksThatShareADatasetBothGetItsOrder) {
  std::atomic<int64_t> calls = 0;
  const auto shared = context.collection(counting(kMany)).map([&](int64_t n) { return ++calls, word_for(n); });
  std::vector<std::string> first;
  std::vector<std::string> second;
  context.job({shared.to_vector(first), shared.limit(kMany).to_vector(second)}).run();
  EXPECT_EQ(first, mapped(counting(kMany), word_for));
  EXPECT_EQ(second, first);
  EXPECT_EQ(calls, kMany);
}

TEST_P(Transforms, MapValuesKeepsEachKey) {
  using Entry = std::pair<std::string, std::string>;
  const auto exclaim = [](std::string word, char mark) { return word += mark; };
  const auto entry = [](int64_t n) { return Entry{word_for(n), word_for(n + 1)}; };
  EXPECT_EQ(run(context.collection(counting(kMany)).map(entry).map_values(exclaim, '!')),
            mapped(counting(kMany), [](int64_t n) { return Entry{word_for(n), word_for(n + 1) + "!"}; }));
}

TEST_P(Transforms, BroadcastOneNeedsExactlyOneElement) {
  const auto numbers = context.collection(std::make_shared<std::vector<int64_t>>(counting(3)));
  const auto scale = [](int64_t n, int64_t by, const bool& negate) { return negate ? -n * by : n * by; };
  const auto yes = broadcast_one(context.collection({true}));
  EXPECT_EQ(run(numbers.map(scale, broadcast_one(numbers.count()), yes)), (std::vector<int64_t>{0, -3, -6}));
  for (const int64_t count : {0, 2}) {
    const auto wrong = numbers.map(scale, broadcast_one(numbers.limit(count)), yes).named("scale");
    const std::string message = message_of<Error>([&] { run(wrong); });
    EXPECT_TRUE(has(message, "scale") && has(message, "needs one element, and got " + std::to_string(count)))
        << message;
  }
}

TEST_P(Transforms, AnEmptyDatasetStaysEmpty) {
  const auto none = context.collection(std::vector<int64_t>());
  EXPECT_TRUE(run(none.map(twice).flat_map(counting)).empty());
  EXPECT_EQ(none.count().single(), 0);
}

TEST_P(Transforms, ACollectionOfLiteralsHasStrings) {
  EXPECT_EQ(run(context.collection({"a", "bc"})), (std::vector<std::string>{"a", "bc"}));
}

TEST_P(Transforms, BoolsAreElements) {
  const std::vector<bool> flags = {true, false, false, true};
  EXPECT_EQ(run(context.collection(flags).map(std::logical_not{})), (std::vector<bool>{false, true, true, false}));
}

}  // namespace
}  // namespace dalang::test
