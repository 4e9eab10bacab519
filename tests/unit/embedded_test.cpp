#include "dalang/platform/embedded.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <thread>

#include "batches.h"
#include "dalang/error.h"
#include "dalang/platform/columns.h"

namespace dalang {
namespace {

class Embedded : public testing::Test {
 protected:
  std::string text(const std::string& sql) {
    return std::get<std::string>(connection_->rows("SELECT (" + sql + ")::VARCHAR").at(0).at(0));
  }
  std::unique_ptr<InputHandle> input(std::vector<Field> fields, const std::shared_ptr<BatchReader>& reader,
                                     bool ordered = false) {
    return database_->add_input({std::move(fields), [reader] { return reader; }, 1000, ordered});
  }
  static std::shared_ptr<BatchReader> numbers(int64_t count) {
    auto list = std::make_shared<test::BatchList>();
    BatchBuilder builder({TypeId::Int64}, 5000, *list);
    for (int64_t i = 0; i < count; ++i) {
      builder.column(0).add(i);
      builder.end_row();
    }
    builder.flush();
    return list;
  }

  std::stop_source stop_;
  std::unique_ptr<EmbeddedDatabase> database_ = EmbeddedDatabase::open({.threads = 3});
  std::unique_ptr<EmbeddedConnection> connection_ = database_->connect("UTC", stop_.get_token());
};

TEST_F(Embedded, InputsAreFilteredJoinedAndKeptInOrder) {
  const auto a = input({{"n", TypeId::Int64}}, numbers(100'000));
  const auto b = input({{"n", TypeId::Int64}}, numbers(10));
  EXPECT_EQ(text(fmt::format("SELECT sum(n) FROM {} a JOIN {} b USING (n) WHERE n > 6", a->sql(), b->sql())), "24");
  const auto c = input({{"n", TypeId::Int64}}, numbers(100'000), true);
  EXPECT_EQ(text("SELECT list(n) = range(100000) FROM " + c->sql()), "true");
}

TEST_F(Embedded, CarrierTypesSurviveAnyCutIntoBatches) {
  for (std::string value : {"i % 2 = 0",
                            "i::TINYINT",
                            "i::UBIGINT",
                            "i::HUGEINT << 120",
                            "i::FLOAT",
                            "(i / 7)::DECIMAL(9, 2)",
                            "(i / 7)::DECIMAL(38, 9)",
                            "repeat('é', i)",
                            "encode(repeat('x', i))",
                            "DATE '2020-01-01' + i::INT",
                            "TIME '01:00' + to_seconds(i)",
                            "to_timestamp(i)",
                            "make_timestamp(i)",
                            "make_timestamp_ns(i)",
                            "make_timestamp(i * 1000000)::TIMESTAMP_S",
                            "to_months(i::INT) + to_microseconds(i)",
                            "range(i % 4)",
                            "[i::HUGEINT, NULL]",
                            "array_value(i, NULL)",
                            "MAP {coalesce(i, 0): 'v' || i}",
                            "[{a: {b: i}}]",
                            "{a: {b: i, c: [i], d: CASE WHEN i % 3 = 0 THEN {e: i} END}}"}) {
    SCOPED_TRACE(value);
    const std::string query = "SELECT CASE WHEN i % 5 > 0 THEN i END AS i FROM range(100) t(i)";
    const auto values = fmt::format("SELECT {} AS v FROM ({})", value, query);
    const auto fields = connection_->describe(values);
    test::BatchList whole;
    connection_->stream(values, whole);
    const auto cut = std::make_shared<test::BatchList>();
    for (int64_t first : {0, 25, 50, 75}) cut->push(Batch(whole.batches.at(0).view(first, 25), types_of(fields)));
    const auto handle = input(fields, cut, true);
    EXPECT_EQ(text("SELECT list(v) FROM " + handle->sql()), text("SELECT list(v) FROM (" + values + ")"));
  }
}

TEST_F(Embedded, StandInsHaveAnyTypeAndSerialize) {
  const auto fields = connection_->describe(
      "SELECT 'a'::ENUM('a', 'b') e, '{}'::JSON j, uuid() u, {a: [1]} s, MAP {1: '1'::JSON} m, '1'::BIT b, "
      "[TIMETZ '01:00+02'] z, union_value(k := 1) k, 1::VARIANT v");
  EXPECT_EQ(fields[1].type, TypeId::Json);
  EXPECT_EQ(fields[5].type, Type::other("BIT"));
  const auto handle = database_->add_input({.fields = fields});
  EXPECT_EQ(types_of(connection_->describe("FROM " + handle->sql())), types_of(fields));
  EXPECT_EQ(text("SELECT count(*) FROM " + handle->sql()), "0");
  EXPECT_EQ(text("json_serialize_plan('FROM " + handle->sql() + "') ->> 'error'"), "false");
  EXPECT_THROW(database_->add_input({.fields = {{"x", Type::other("nothing")}}}), QueryError);
}

TEST_F(Embedded, ErrorsHaveKindsAndNoEcho) {
  EXPECT_THROW(connection_->execute("SELEC 1"), QueryError);
  EXPECT_THROW(connection_->describe("FROM 'no such file.parquet'"), SourceError);
  try {
    text("SELECT max(i::TINYINT) FROM range(1000) t(i)");
    FAIL();
  } catch (const DataError& error) {
    EXPECT_EQ(std::string(error.what()).find("LINE"), std::string::npos) << error.what();
  }
  EXPECT_THROW(connection_->rows("SELECT error('late') FROM range(9000000) t(i) WHERE i = 8000000"), DataError);
  EXPECT_EQ(text("1"), "1");
}

TEST_F(Embedded, AReadersExceptionComesThrough) {
  struct Failing : BatchReader {
    std::optional<Batch> next() override { throw std::range_error("mine"); }
  };
  const auto handle = input({{"n", TypeId::Int64}}, std::make_shared<Failing>());
  EXPECT_THROW(connection_->rows("FROM " + handle->sql()), std::range_error);
}

TEST_F(Embedded, AnEndlessResultStreamsUntilTheSinkRefuses) {
  struct Refusing : test::BatchList {
    void push(Batch /*batch*/) override { throw Cancelled(); }
  } sink;
  EXPECT_THROW(connection_->stream("FROM range(1000000000000)", sink), Cancelled);
}

TEST_F(Embedded, NoStopIsLost) {
  for (int micros = 0; micros < 4000; micros += 100) {
    std::stop_source stop;
    const auto connection = database_->connect("UTC", stop.get_token());
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(micros));
      stop.request_stop();
    });
    EXPECT_THROW(connection->rows("SELECT max(i) FROM range(1000000000000) t(i)"), Cancelled);
  }
}

TEST_F(Embedded, TheTimeZoneIsTheConnections) {
  const std::string sql = "SELECT hour(to_timestamp(0))";
  EXPECT_TRUE(database_->connect("Asia/Tokyo", {})->rows(sql)[0][0] == Value(Int128{9}));
  EXPECT_EQ(text(sql), "0");
  EXPECT_THROW(database_->connect("Nowhere/City", {}), UsageError);
}

}  // namespace
}  // namespace dalang
