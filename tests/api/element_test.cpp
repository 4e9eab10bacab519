// Which types are elements, their columns, and their way to Arrow and back.
#include "dalang/dataflow/element.h"

#include <any>
#include <map>

#include "dalang/error.h"
#include "element_samples.h"
#include "support.h"

namespace dalang::test {
namespace {

using detail::TypedBuffer;
using std::optional, std::pair, std::string, std::string_view, std::tuple, std::vector;

// clang-format off
struct Empty {};
struct Derived : Part { int more; };
struct WithCArray { int items[3]; };
struct WithConst { const int value; };
struct WithReference { int& value; };
struct WithPointer { const char* text; };
struct WithAny { std::any anything; int value; };
struct WithConstructor { explicit WithConstructor(int) {} int value = 0; };
struct Tree { int value; vector<Tree> children; };
struct Incomplete;
union Either { int a; float b; };
struct WithView { string_view text; };
struct OnlyOptional { optional<int> value; };
// clang-format on

template <class... T>
constexpr bool kNoElements = (!Element<T> && ...);

static_assert(Element<Scalars> && Element<Containers> && Element<Arrays> && Element<OnlyOptional>);
static_assert(kNoElements<Empty, Derived, WithCArray, WithConst, WithReference, WithPointer, WithAny, WithConstructor,
                          Tree, Incomplete, Either, vector<Tree>, optional<Empty>>);
static_assert(kNoElements<void, int&, const int, int*, int[2], int(), long double, Int128, tuple<>, std::array<int, 0>,
                          pair<const int, int>, std::map<int, int>, std::chrono::sys_seconds>);

static_assert(kBorrows<string_view> && kBorrows<vector<optional<WithView>>> && !kBorrows<Containers> &&
              !kBorrows<Tree>);
static_assert(std::is_same_v<Owned<tuple<int, vector<optional<string_view>>>>, tuple<int, vector<optional<string>>>>);
static_assert(std::is_same_v<Owned<Containers>, Containers>);
static_assert(Ownable<pair<string_view, Part>> && !Ownable<WithView> && !Ownable<vector<WithView>>);

template <class T>
string columns_of() {
  string text;
  for (const Field& field : element_type<T>().fields) {
    text += (text.empty() ? "" : ", ") + field.name + " " + field.type.sql() + (field.nullable ? "?" : "");
  }
  return text;
}

template <class T>
Batch encoded(const vector<T>& values, bool checked = true) {
  TypedBuffer<T> buffer;
  for (const auto& value : values) buffer.push_back(value);
  return element_type<T>().encode(buffer.elements(), checked);
}

template <class T>
vector<T> decoded(const Batch& batch, int64_t first, int64_t count) {
  TypedBuffer<T> buffer;
  buffer.decode(batch, first, count);
  return vector<T>(buffer.begin(), buffer.end());
}

TEST(ElementType, HasAColumnForEachMember) {
  EXPECT_EQ(columns_of<Scalars>(),
            "flag BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INTEGER, i64 BIGINT, u8 UTINYINT, u16 USMALLINT, "
            "u32 UINTEGER, u64 UBIGINT, letter USMALLINT, f32 FLOAT, f64 DOUBLE, colour UTINYINT, text VARCHAR, "
            "day DATE, instant TIMESTAMP");
  EXPECT_EQ((columns_of<pair<string_view, optional<double>>>()), "first VARCHAR, second DOUBLE?");
  EXPECT_EQ((columns_of<tuple<vector<bool>, std::array<float, 3>>>()), "_0 BOOLEAN[], _1 FLOAT[3]");
  EXPECT_EQ(columns_of<int64_t>(), "value BIGINT");
  EXPECT_EQ(columns_of<optional<WithView>>(), R"(value STRUCT("text" VARCHAR)?)");
  EXPECT_EQ(columns_of<optional<optional<int>>>(), R"(value STRUCT("value" INTEGER)?)");
}

TEST(ElementType, NamesLocalStructsAndTheirMembers) {
  struct Local {
    int first_1;
    WithView inner;
  };
  EXPECT_EQ(columns_of<Local>(), R"(first_1 INTEGER, inner STRUCT("text" VARCHAR))");
  EXPECT_EQ(element_type<Local>().name, "Local");
  EXPECT_EQ(element_type<Local>().shape, ElementType::Shape::Named);
  EXPECT_TRUE(element_type<Local>().borrows);
  const ElementType& paired = element_type<pair<string_view, optional<double>>>();
  EXPECT_EQ(paired.name, "std::pair<std::string_view, std::optional<double>>");
  EXPECT_EQ(paired.shape, ElementType::Shape::Positional);
  EXPECT_EQ(element_type<string>().shape, ElementType::Shape::Single);
}

template <class T>
class ThroughArrow : public testing::Test {};
using ArrowSamples = testing::Types<bool, string_view, optional<optional<optional<bool>>>, Scalars, Containers, Arrays>;
TYPED_TEST_SUITE(ThroughArrow, ArrowSamples);

TYPED_TEST(ThroughArrow, ComesBackFromAnyOffset) {
  using T = TypeParam;
  const vector<T> values = Sampler(1).many<T>(1300);
  const Batch batch = encoded(values);
  EXPECT_EQ(first_difference(decoded<T>(batch, 0, batch.rows()), values), "");

  const Batch slice(batch.view(13, 700), types_of(element_type<T>().fields));
  const vector<T> expected(values.begin() + 18, values.begin() + 618);
  EXPECT_EQ(first_difference(decoded<T>(slice, 5, 600), expected), "");
  EXPECT_TRUE(decoded<T>(encoded<T>({}), 0, 0).empty());
}

TEST(Codec, NamesTheFieldOfANull) {
  // clang-format off
  struct LooseItem { optional<double> price; };
  struct Loose { int id; vector<LooseItem> items; };
  struct Item { double price; };
  struct Order { int id; vector<Item> items; };
  // clang-format on
  const Batch batch = encoded<Loose>({{1, {{1.5}}}, {2, {{2.5}, {std::nullopt}}}});
  TypedBuffer<Order> orders;
  orders.decode(batch, 0, 1);
  EXPECT_EQ(message_of<DataError>([&] { orders.decode(batch, 0, 2); }),
            R"(field "items[].price" of Order is NULL, which double cannot hold; use std::optional<double>)");
  EXPECT_EQ(orders.size(), 1U);
}

TEST(Codec, RefusesWhatSqlCannotHold) {
  const vector<WithView> binary = {{"\xFF"}};
  EXPECT_TRUE(has(message_of<DataError>([&] { encoded(binary); }), "WithView is not valid UTF-8"));
  const Batch unchecked = encoded(binary, false);
  EXPECT_EQ(decoded<WithView>(unchecked, 0, 1)[0].text, "\xFF");
  EXPECT_TRUE(has(message_of<DataError>([] { encoded<Day>({Day(std::chrono::days(int64_t{1} << 31))}); }), "DATE"));
}

TEST(TypedBuffer, GrowsFromItsOwnObjects) {
  const string long_text(100, 'x');
  TypedBuffer<string> buffer;
  buffer.emplace_back(100, 'x');
  for (int i = 0; i < 40; ++i) buffer.push_back(buffer[0]);
  EXPECT_EQ(std::ranges::count(buffer, long_text), 41);
  EXPECT_GE(element_type<string>().bytes(buffer.elements()), 41 * (sizeof(string) + 100));

  const size_t capacity = buffer.capacity();
  buffer.clear();
  EXPECT_EQ(buffer.capacity(), capacity);
  EXPECT_THROW(buffer.append_made([]() -> string { throw std::runtime_error("no"); }), std::runtime_error);
  EXPECT_EQ(buffer.size(), 0U);
}

TEST(TypedBuffer, MovesOnlyWhatIsMovable) {
  vector<string> source = {string(50, 'a'), string(50, 'b')};
  const char* const storage = source[1].data();
  const vector<uint32_t> second = {1};
  TypedBuffer<string> buffer;
  buffer.append({source.data(), 2, false});
  buffer.gather({source.data(), 2, false}, second);
  buffer.gather(vector<const void*>{source.data()});
  element_type<string>().make_vector({source.data(), 2, false});
  buffer.gather({source.data(), 2, true}, second);
  string initials;
  for (const string& text : buffer) initials += text.at(49);
  EXPECT_EQ(initials, "abbab");
  EXPECT_EQ(static_cast<const void*>(buffer[4].data()), storage);
}

TEST(TypedBuffer, HoldsBools) {
  TypedBuffer<bool> buffer;
  buffer.reserve(1);
  buffer.append_made([] { return true; });
  buffer.push_back(false);
  const auto copy = element_type<bool>().make_vector(buffer.elements());
  EXPECT_EQ(*static_cast<const vector<bool>*>(copy.get()), (vector{true, false}));
}

TEST(Owned, CopiesEveryView) {
  using Views = tuple<optional<optional<string_view>>, vector<pair<string_view, Part>>, std::array<string_view, 2>>;
  for (const Views& views : Sampler(2).many<Views>(50)) EXPECT_EQ(spelled(to_owned(views)), spelled(views));
}

}  // namespace
}  // namespace dalang::test
