// Runs each operator of a dataset on awkward data, so that tests can compare placements.
//
//   test_operators FOLDER SIZE CASE,CASE... [KEY VALUE]...
//
// It writes each case's elements to FOLDER/CASE.arrow, and its figures to FOLDER/CASE.json. The case `lines` and those
// after it read FOLDER/../text. With no arguments, it lists the cases.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>

#include <dalang/dalang.h>
#include <dalang/worker/serve.h>

namespace {

using dalang::broadcast;
using dalang::broadcast_one;
using dalang::Dataset;
using dalang::Sample;
using dalang::SortOrder;
using std::optional;
using std::pair;
using std::string;
using std::vector;

using Key = optional<double>;
using Pair = pair<Key, int64_t>;

struct Wide {
  optional<float> ratio;
  string text;
  uint64_t big;
  vector<optional<int16_t>> items;
  std::array<int8_t, 2> point;
  pair<bool, uint8_t> flags;
  optional<optional<uint32_t>> twice;
  std::chrono::sys_days day;
  std::chrono::sys_time<std::chrono::microseconds> time;
};

/// Few values for each member, so that a sort must look at them all.
vector<Wide> wide_elements(int64_t size) {
  std::mt19937 random(1);
  const auto pick = [&]<class T>(std::initializer_list<T> values) { return values.begin()[random() % values.size()]; };
  vector<Wide> elements;
  while (std::ssize(elements) < size) {
    elements.push_back({pick.operator()<optional<float>>({std::nullopt, NAN, -0.0F, 0.0F, -1.5F, INFINITY}),
                        pick.operator()<string>({"", "a", string("a\0", 2), "a\1", "é"}),
                        pick.operator()<uint64_t>({1, UINT64_MAX}),
                        pick.operator()<vector<optional<int16_t>>>({{}, {-1}, {-1, std::nullopt}, {256}}),
                        {pick.operator()<int8_t>({-128, 127}), 0},
                        {random() % 2 == 0, pick.operator()<uint8_t>({0, 255})},
                        pick.operator()<optional<optional<uint32_t>>>({std::nullopt, optional<uint32_t>(), UINT32_MAX}),
                        std::chrono::sys_days(std::chrono::days(pick({-1, 20'000}))),
                        std::chrono::sys_time<std::chrono::microseconds>(std::chrono::microseconds(pick({-1, 1})))});
  }
  return elements;
}

/// With `skewed`, half of them have one key. There are enough keys for many to agree in the hash's bits that count.
vector<Pair> pairs(int64_t size, unsigned seed, bool skewed) {
  const vector<Key> odd = {std::nullopt, NAN, -NAN, -0.0, 0.0, -INFINITY};
  std::mt19937 random(seed);
  vector<Pair> elements;
  for (int64_t i = 0; i < size; ++i) {
    const Key plain = skewed && i % 2 == 0 ? 7.0 : static_cast<double>(random() % size) - 10;
    elements.emplace_back(i % 10 == 3 && i < 200 ? odd[i / 10 % odd.size()] : plain, i);
  }
  return elements;
}

constexpr auto split = [](const string& line, dalang::Emit<std::string_view>& emit) {
  for (size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = std::min(line.find(' ', start), line.size());
    emit(std::string_view(line).substr(start, end - start));
  }
};
constexpr auto is_rare = [](int64_t n, int64_t every) { return n % every == 0; };
constexpr auto shifted = [](int64_t n, int64_t by) { return n + by; };
constexpr auto add_modulo = [](int64_t a, int64_t b, int64_t count) { return (a + b) % (count + 1000); };
/// Depends on the order of the broadcast.
constexpr auto folded = [](int64_t n, const vector<int64_t>& all) {
  for (const int64_t each : all) n = (n * 31 + each) % 1'000'003;
  return n;
};
constexpr auto is_below = [](const vector<int64_t>& state, int64_t end) { return !state.empty() && state[0] < end; };

using Cases = vector<pair<string, dalang::Rows>>;

Cases cases(const dalang::Context& context, int64_t size, const std::filesystem::path& text) {
  const auto wide = context.collection(wide_elements(std::min<int64_t>(size, 3000)));
  const auto left = context.collection(pairs(size, 2, true));
  const auto right = context.collection(pairs(size / 2, 3, false));
  const auto none = context.collection(vector<Pair>());
  const auto numbers = left.values();
  const auto rare = numbers.filter(is_rare, size / 50 + 1);
  const auto start = context.collection({int64_t{3}, int64_t{1}, int64_t{2}});
  const auto total = numbers.count();
  const auto words = context.read_text(text).flat_map(split);

  const auto step = [&](const Dataset<int64_t>& state) { return state.map(shifted, 1); };
  const auto draw = [&](const Dataset<int64_t>& state) {
    return state.map(folded, broadcast(numbers.sample(Sample::fixed(5), 4)));
  };
  const auto combine = [&](const Dataset<int64_t>& state) {
    return state.map(folded, broadcast(numbers.reduce(add_modulo, broadcast_one(state.reduce(std::plus{})))));
  };
  const auto both = [&](const Dataset<int64_t>& state, const Dataset<int64_t>& rounds) {
    return pair{state.map(folded, broadcast(rounds)), step(rounds)};
  };

  return {
      {"map", numbers.map(shifted, broadcast_one(total))},
      {"map_values", left.map_values(shifted, 5)},
      {"map_partitions", numbers.map_partitions([](const vector<int64_t>& part) { return part; })},
      {"filter", rare},
      {"keys", left.keys()},
      {"broadcast", start.map(folded, broadcast(numbers))},
      {"zip_with_id", numbers.zip_with_id()},
      {"zip_wide", wide.zip_with_id()},
      {"limit", numbers.limit(size / 3 + 2)},
      {"limit_none", numbers.limit(0)},
      {"bernoulli", numbers.sample(Sample::bernoulli(0.3), 1)},
      {"bernoulli_all", wide.sample(Sample::bernoulli(1))},
      {"reservoir", numbers.sample(Sample::reservoir(40), 2)},
      {"fixed", numbers.sample(Sample::fixed(2500), 3)},
      {"sort", wide.sort()},
      {"sort_down", wide.sort(SortOrder::Descending)},
      {"sort_by", left.sort_by([](const Pair& each) { return each.first; }, SortOrder::Descending)},
      {"sorted_ids", numbers.sort(SortOrder::Descending).zip_with_id().limit(9)},
      {"top_k", left.top_k(30)},
      {"top_k_by", left.top_k(
                       3, [](const Pair& each) { return each.second; }, SortOrder::Ascending)},
      {"union_all", rare.union_all(numbers).union_all(start)},
      {"cache", rare.cache().map(shifted, 1)},
      {"count", total},
      {"reduce", numbers.union_all(rare).reduce(std::plus{})},
      {"reduce_by_key", left.reduce_by_key(std::plus{})},
      {"reduce_broadcast", left.reduce_by_key(add_modulo, broadcast_one(total.map(shifted, size * size)))},
      {"group", numbers.group()},
      {"group_by_key", left.group_by_key()},
      {"co_group", left.co_group(right)},
      {"join", left.join(right)},
      {"left_join", left.left_join(right)},
      {"right_join", left.right_join(right)},
      {"full_join", left.full_join(right)},
      {"full_join_none", none.full_join(right)},
      {"semi_join", left.semi_join(right)},
      {"anti_join", left.anti_join(right)},
      {"cartesian", numbers.limit(4000).cartesian(rare.limit(3))},
      {"cartesian_wide", start.cartesian(numbers.limit(4000))},
      {"distinct", wide.distinct()},
      {"intersect", wide.intersect(wide.limit(100))},
      {"difference", wide.difference(wide.limit(100))},
      {"repeat", start.repeat(3, draw)},
      {"repeat_reduce", start.repeat(2, combine)},
      {"do_while", start.do_while(step, is_below, 10, 5)},
      {"loop", start.loop(rare.limit(1), both, is_below, 10, 2)},
      {"lines", words.owned().zip_with_id()},
      {"count_words", words.count()},
      {"distinct_words", words.distinct()},
      {"word_count",
       words.map([](std::string_view word) { return pair{word, int64_t{1}}; }).reduce_by_key(std::plus{})},
      // These have no one answer to compare.
      {"_tossed", numbers.sample(Sample::bernoulli(0.5))},
      {"_unseeded", numbers.sample(Sample::fixed(100))},
      {"_captures", numbers.reduce([size](int64_t a, int64_t b) { return std::min(std::max(a, b), size); })},
      {"_throws", left.reduce_by_key([](int64_t, int64_t) -> int64_t { throw std::runtime_error("no sum"); })},
  };
}

}  // namespace

int main(int argc, char** argv) try {
  if (std::getenv("NEVER_SERVE") == nullptr) dalang::worker::serve_if_worker();
  if (argc < 4) {
    for (const auto& [name, rows] : cases(dalang::Context(), 0, "text")) std::cout << name << '\n';
    return 0;
  }
  dalang::Settings settings;
  for (int i = 4; i + 1 < argc; i += 2) settings.set(argv[i], argv[i + 1]);
  const std::filesystem::path folder = argv[1];
  const Cases all = cases(dalang::Context(settings), std::stoll(argv[2]), folder.parent_path() / "text");
  std::istringstream names(argv[3]);
  for (string name; std::getline(names, name, ',');) {
    const auto found = std::ranges::find(all, name, &Cases::value_type::first);
    if (found == all.end()) throw std::invalid_argument("there is no case " + name);
    dalang::Job job = found->second.to_file(folder / (name + ".arrow")).job();
    try {
      if (std::getenv("PIN") != nullptr) job.pin(job.pin());
      job.run();
    } catch (const dalang::Error& error) {
      std::cerr << name << ": " << error.what() << '\n';
    }
    std::ofstream(folder / (name + ".json")) << dalang::stats_json(job.report());
    std::ofstream(folder / (name + ".txt")) << dalang::explain_text(job.report());
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
