// How keys hash and compare.
#include "dalang/dataflow/compare.h"

#include <unordered_set>

#include "dalang/dalang.h"
#include "element_samples.h"
#include "support.h"

namespace dalang::test {
namespace {

using detail::equal_values, detail::hash_value, detail::less_values;
using std::optional, std::pair, std::string, std::string_view, std::tuple, std::vector;

struct Key {
  optional<double> number;
  vector<optional<string>> words;
  std::array<bool, 2> flags;
  tuple<Colour, Day> rest;
};

template <class T>
class Keys : public testing::Test {};
using KeySamples = testing::Types<float, uint64_t, string, vector<bool>, optional<optional<int8_t>>, Key>;
TYPED_TEST_SUITE(Keys, KeySamples);

TYPED_TEST(Keys, HashAndCompareAsDuckDbRanksThem) {
  using T = TypeParam;
  using Row = tuple<T>;
  const Context context;
  const Dataset<Row> rows = context.collection(Sampler(3).many<Row>(150));
  const auto ranked = context.sql("SELECT dense_rank() OVER (ORDER BY _0), _0 FROM t", {{"t", rows}})
                          .template collect<pair<int64_t, T>>();
  ASSERT_EQ(ranked.size(), 150U);
  for (const auto& [rank_a, a] : ranked) {
    for (const auto& [rank_b, b] : ranked) {
      ASSERT_EQ(less_values(a, b), rank_a < rank_b) << spelled(a) << " and " << spelled(b);
      ASSERT_EQ(equal_values(a, b), rank_a == rank_b) << spelled(a) << " and " << spelled(b);
      ASSERT_EQ(hash_value(a) == hash_value(b), rank_a == rank_b) << spelled(a) << " and " << spelled(b);
    }
  }
}

TEST(Compare, AViewIsLikeItsOwnedForm) {
  using Views = pair<optional<string_view>, vector<string_view>>;
  const vector<Views> samples = Sampler(4).many<Views>(100);
  for (const Views& a : samples) {
    const auto owned = to_owned(a);
    ASSERT_EQ(hash_value(a), hash_value(owned));
    for (const Views& b : samples) {
      ASSERT_EQ(equal_values(owned, b), a == b);
      ASSERT_EQ(less_values(owned, b), less_values(a, b));
    }
  }
}

// Each text has a block of exactly its size, so that a sanitizer sees a read past either end.
TEST(Compare, EveryByteOfATextCounts) {
  std::unordered_set<uint64_t> hashes;
  for (size_t size = 0; size <= 70; ++size) {
    const vector<char> zeros(size);
    const string_view plain(zeros.data(), size);
    ASSERT_TRUE(hashes.insert(hash_value(plain)).second) << size;
    ASSERT_TRUE(equal_values(plain, string(size, '\0')));
    for (size_t i = 0; i < size; ++i) {
      vector<char> bytes = zeros;
      bytes[i] = '\x80';
      const string_view changed(bytes.data(), size);
      ASSERT_TRUE(hashes.insert(hash_value(changed)).second) << i << " of " << size;
      ASSERT_FALSE(equal_values(plain, changed)) << i << " of " << size;
      ASSERT_TRUE(less_values(plain, changed));
    }
  }
}

/// How far from even the odds are that some bit of the input changes some bit of the hash.
double worst_bias(size_t size, uint64_t (*hash)(const string& bytes)) {
  constexpr int kTrials = 1000;
  std::mt19937_64 random(5);
  double worst = 0;
  for (size_t bit = 0; bit < 8 * size; ++bit) {
    int changes[64] = {};
    string bytes(size, '\0');
    for (int trial = 0; trial < kTrials; ++trial) {
      for (char& byte : bytes) byte = static_cast<char>(random());
      const uint64_t before = hash(bytes);
      bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
      const uint64_t changed = before ^ hash(bytes);
      for (int i = 0; i < 64; ++i) changes[i] += static_cast<int>(changed >> i & 1);
    }
    for (const int count : changes) worst = std::max(worst, std::abs(1.0 * count / kTrials - 0.5));
  }
  return worst;
}

template <class T>
uint64_t hash_as(const string& bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return hash_value(value);
}

TEST(Hash, EveryBitChangesEveryBit) {
  constexpr double kChance = 0.08;  // Five standard deviations.
  EXPECT_LT(worst_bias(4, hash_as<int32_t>), kChance);
  EXPECT_LT(worst_bias(8, hash_as<uint64_t>), kChance);
  EXPECT_LT(worst_bias(8, hash_as<double>), kChance);
  for (const size_t size : {3, 5, 16, 33}) EXPECT_LT(worst_bias(size, hash_value<string>), kChance) << size;
}

TEST(Hash, KeepsSimilarKeysApart) {
  std::unordered_set<uint64_t> pairs;
  std::unordered_set<uint64_t> cuts;
  for (int64_t a = 0; a < 200; ++a) {
    for (int64_t b = 0; b < 200; ++b) {
      ASSERT_TRUE(pairs.insert(hash_value(pair(a, b))).second);
      ASSERT_TRUE(cuts.insert(hash_value(pair(string(a, 'x'), string(b, 'x')))).second);
    }
  }
}

// Workers partition by these, so they must not depend on the process or the compiler.
TEST(Hash, IsFixed) {
  EXPECT_EQ(hash_value(int64_t{42}), 0x4d035ba70376a6ceU);
  EXPECT_EQ(hash_value(pair(string("word"), 0.5)), 0xb5dde122b5dfe7b4U);
}

}  // namespace
}  // namespace dalang::test
