#include "dalang/plan/value.h"

#include <gtest/gtest.h>

#include <chrono>

#include "dalang/plan/effects.h"
#include "dalang/text.h"

namespace dalang {
namespace {

TEST(Calendar, AgreesWithTheStandardLibrary) {
  for (int days = -1'000'000; days <= 1'000'000; days += 13) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(days))};
    const CivilDate date = civil_from_days(days);
    ASSERT_EQ(date.year, static_cast<int>(expected.year()));
    ASSERT_EQ(date.month, static_cast<unsigned>(expected.month()));
    ASSERT_EQ(date.day, static_cast<unsigned>(expected.day()));
    ASSERT_EQ(days_from_civil(date), days);
  }
}

TEST(Calendar, ReadsOnlyRealDates) {
  EXPECT_EQ(parse_date("2024-02-29"), 19782);
  EXPECT_EQ(parse_date("2023-02-29"), std::nullopt);
  EXPECT_EQ(parse_timestamp("1970-01-01T02:00:00.5+02:00"), 500'000);
  EXPECT_EQ(parse_timestamp("1970-01-01 02:00 noon"), std::nullopt);
  EXPECT_EQ(value_text(Int128{-719'163}, TypeId::Date), "0001-12-31 BC");
}

TEST(Decimals, AreReadExactlyOrNotAtAll) {
  EXPECT_EQ(decimal_text(parse_decimal("-0.050", 2).value(), 2), "-0.05");
  EXPECT_FALSE(parse_decimal("0.051", 2));
  EXPECT_FALSE(parse_decimal(std::string(40, '9'), 0));
  EXPECT_EQ(decimal_text(rescale(-125, 2, 1).value(), 1), "-1.3");
}

TEST(Effects, ArithmeticRaisesOnlyWhereItCanOverflow) {
  const ExprPtr narrow = make_ref({1, TypeId::Int32, "a"});
  const ExprPtr wide = make_cast(narrow, TypeId::Int64);
  EXPECT_TRUE(can_raise(*make_call("*", TypeId::Int32, {narrow, narrow})));
  EXPECT_FALSE(can_raise(*make_call("*", TypeId::Int64, {wide, wide})));
  EXPECT_TRUE(can_raise(*make_call("negate", TypeId::Int32, {narrow})));
  EXPECT_TRUE(can_raise(*make_call("never_heard_of", TypeId::Int32, {narrow})));
}

TEST(Text, RejectsMalformedUtf8) {
  EXPECT_TRUE(is_utf8("plain text, then \xC3\xA9\xF0\x9F\x98\x80"));
  for (const char* bad : {"\xC0\xAF", "\xED\xA0\x80", "12345678\xE2\x82", "\xF4\x90\x80\x80"})
    EXPECT_FALSE(is_utf8(bad));
}

}  // namespace
}  // namespace dalang
