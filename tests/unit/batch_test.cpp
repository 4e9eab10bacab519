#include <gtest/gtest.h>

#include "batches.h"
#include "dalang/platform/arrow_ipc.h"
#include "dalang/platform/columns.h"

namespace dalang {
namespace {

const std::vector<Field> kFields = {
    {"n", TypeId::Int64}, {"text", TypeId::Json}, {"flag", TypeId::Boolean}, {"list", Type::list(TypeId::Int32)}};

/// Every third row is all NULL.
std::deque<Batch> build(int64_t rows, size_t batch_rows) {
  test::BatchList list;
  BatchBuilder builder(types_of(kFields), batch_rows, list);
  for (int64_t row = 0; row < rows; ++row) {
    if (row % 3 == 2) {
      for (size_t i = 0; i < kFields.size(); ++i) builder.column(i).add_null();
    } else {
      builder.column(0).add(row);
      builder.column(1).add_bytes(std::to_string(row));
      builder.column(2).add_boolean(row % 2 == 1);
      builder.column(3).elements().add(int32_t{7});
      builder.column(3).end_list();
    }
    builder.end_row();
  }
  builder.flush();
  return list.batches;
}

void expect_rows_from(int64_t first, const Batch& batch) {
  for (int64_t i = 0; i < batch.rows(); ++i) {
    const int64_t row = first + i;
    const auto value = [&](size_t column) { return ColumnView(batch.column(column)).value(i, kFields[column].type); };
    EXPECT_TRUE(value(0) == (row % 3 == 2 ? Value() : Int128{row})) << row;
    EXPECT_TRUE(value(1) == (row % 3 == 2 ? Value() : std::to_string(row))) << row;
    EXPECT_TRUE(value(2) == (row % 3 == 2 ? Value() : Int128{row % 2})) << row;
    EXPECT_EQ(ColumnView(batch.column(3)).is_null(i), row % 3 == 2) << row;
  }
}

TEST(Batch, BuilderCutsRowsIntoBatches) {
  const auto batches = build(25, 10);
  ASSERT_EQ(batches.size(), 3U);
  EXPECT_EQ(batches[2].rows(), 5);
  for (int i = 0; i < 3; ++i) expect_rows_from(10 * i, batches[i]);
  EXPECT_TRUE(build(0, 10).empty());
}

TEST(Batch, LongValuesEndABatchEarly) {
  test::BatchList list;
  BatchBuilder builder({TypeId::Blob}, 1000, list);
  builder.column(0).add_bytes(std::string(16 << 20, 'x'));
  builder.end_row();
  EXPECT_EQ(list.batches.size(), 1U);
}

TEST(Batch, ViewOutlivesItsBatchAndCountsOnlyItsRows) {
  const Batch part(build(1000, 1000)[0].view(101, 10), types_of(kFields));
  EXPECT_EQ(part.rows(), 10);
  EXPECT_LT(part.bytes(), 250U);
  expect_rows_from(101, part);
  expect_rows_from(104, Batch(part.view(3, 4), types_of(kFields)));
}

TEST(Batch, SurvivesSerializing) {
  const Batch part(build(100, 100)[0].view(13, 50), types_of(kFields));
  const Batch back = ArrowIpc::get().deserialize(kFields, ArrowIpc::get().serialize(kFields, part));
  EXPECT_EQ(back.rows(), 50);
  expect_rows_from(13, back);
}

TEST(Batch, RowsWithoutColumnsStillHaveAField) { EXPECT_EQ(channel_fields({}).at(0).type, TypeId::Boolean); }

}  // namespace
}  // namespace dalang
