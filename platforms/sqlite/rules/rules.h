// The functions that SQLite can compute exactly, and how each is written.
#pragma once

#include "dalang/sqlgen/dialect.h"

namespace dalang::sqlite {

std::vector<FunctionRule> number_rules();
/// `unusual_text` allows those that may decline kUnusualText.
std::vector<FunctionRule> text_rules(bool unusual_text);
std::vector<FunctionRule> date_rules(bool zone_is_utc);
std::vector<FunctionRule> aggregate_rules();

// What the rules are made of.

using Writer = std::function<Sql(const CallSite&)>;

constexpr TypeSet kAny = TypeSet::any();
constexpr TypeSet kInteger = {TypeId::Int8,  TypeId::Int16,  TypeId::Int32,  TypeId::Int64, TypeId::Int128,
                              TypeId::UInt8, TypeId::UInt16, TypeId::UInt32, TypeId::UInt64};
constexpr TypeSet kDecimal = {TypeId::Decimal};
constexpr TypeSet kExact = kInteger | kDecimal;
constexpr TypeSet kCount = {TypeId::Int32, TypeId::Int64};
constexpr TypeSet kDouble = {TypeId::Double};
constexpr TypeSet kBoolean = {TypeId::Boolean};
constexpr TypeSet kText = {TypeId::Text};
constexpr TypeSet kDate = {TypeId::Date};
constexpr TypeSet kInstants = {TypeId::Date, TypeId::Timestamp, TypeId::TimestampTz};
constexpr TypeSet kInterval = {TypeId::Interval};

std::string placeholder(size_t arg);
/// The helper of the function's own name, over its arguments.
Sql namesake(const CallSite& call);
/// Whether the argument, if the call has it, is a constant from `least` up. The engines differ on other values.
bool is_count(const CallSite& call, size_t arg, int64_t least);

/// The checked cast of `operand`.
std::string cast_call(const std::string& operand, const Type& from, const Type& to, bool null_on_failure = false);
/// An operand of the Integer form with more digits after the point. The result must be known to fit.
std::string scaled_up(const std::string& operand, int digits);

}  // namespace dalang::sqlite
