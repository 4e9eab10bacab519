// Every form of element survives SQL and the file formats that keep types.
#include "dalang/dalang.h"
#include "element_samples.h"
#include "support.h"

namespace dalang::test {
namespace {

template <class T>
class ElementFormats : public testing::Test {
 protected:
  /// More than one of DuckDB's chunks, so that it reads batches at an offset.
  const std::vector<T> values = Sampler(6).many<T>(2500);
  const Context context;
  const Dataset<T> dataset = context.collection(values);
  const TempFolder folder;
};
using FormatSamples = testing::Types<bool, std::optional<Part>, Scalars, Containers, Arrays>;
TYPED_TEST_SUITE(ElementFormats, FormatSamples);

TYPED_TEST(ElementFormats, Sql) {
  using Numbered = std::pair<int64_t, TypeParam>;
  std::vector<Numbered> numbered;
  for (const auto& value : this->values) numbered.emplace_back(numbered.size(), value);
  const Bindings tables = {{"t", this->context.collection(numbered)}};
  const Table query = this->context.sql("SELECT first, second FROM t ORDER BY first + 1", tables);

  std::vector<Numbered> result;
  Job job = this->context.job({query.as<Numbered>().to_vector(result)}, Settings().set("prefer", "duckdb"));
  job.run();
  EXPECT_EQ(first_difference(result, numbered), "");
  EXPECT_EQ(platforms_of(job.report(), "sort"), std::set<std::string>{"duckdb"});
}

TYPED_TEST(ElementFormats, Parquet) {
  const auto path = this->folder / "elements.parquet";
  this->dataset.write(path);
  const auto read = this->context.read_parquet(path).template collect<TypeParam>();
  // DuckDB's dictionaries keep one of 0.0 and -0.0.
  EXPECT_TRUE(detail::equal_values(read, this->values)) << first_difference(read, this->values);
}

TYPED_TEST(ElementFormats, ArrowFile) {
  const auto path = this->folder / "elements.arrow";
  this->dataset.write(path);
  EXPECT_EQ(first_difference(this->context.read_arrow(path).template collect<TypeParam>(), this->values), "");
}

TEST(ElementColumns, AreAStructsMembers) {
  struct Order {
    int64_t id;
    std::optional<std::string> note;
    std::vector<double> prices;
  };
  const Context context;
  const std::vector<Order> orders =
      context.sql("SELECT 1 AS id, NULL::TEXT AS note, [2.5::DOUBLE] AS prices").collect<Order>();
  EXPECT_EQ(spelled(orders), "[{1 null [0x1.4p+1 ] } ]");
}

}  // namespace
}  // namespace dalang::test
