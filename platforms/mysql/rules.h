// The functions and casts that the server computes exactly as DuckDB does.
#pragma once

#include "values.h"

namespace dalang::mysql {

using Rules = std::vector<FunctionRule>;
using RuleForm = std::function<Sql(const CallSite&)>;

inline constexpr TypeSet kIntegers{TypeId::Int8, TypeId::Int16, TypeId::Int32, TypeId::Int64};
inline constexpr TypeSet kUnsigned{TypeId::UInt8, TypeId::UInt16, TypeId::UInt32, TypeId::UInt64};
inline constexpr TypeSet kDecimal{TypeId::Decimal};
/// Those that are decimals on the server.
inline constexpr TypeSet kNumerics{TypeId::Decimal, TypeId::Int128};
inline constexpr TypeSet kExact = kIntegers | kUnsigned | kNumerics;
inline constexpr TypeSet kDouble{TypeId::Double};
inline constexpr TypeSet kFloats{TypeId::Float, TypeId::Double};
inline constexpr TypeSet kBoolean{TypeId::Boolean};
inline constexpr TypeSet kText{TypeId::Text};
inline constexpr TypeSet kBlob{TypeId::Blob};
inline constexpr TypeSet kDate{TypeId::Date};
inline constexpr TypeSet kSortable = kExact | kFloats | kBoolean | kText | kBlob | kDate |
                                     TypeSet{TypeId::Time, TypeId::Timestamp, TypeId::TimestampTz, TypeId::Uuid};

/// `form`, if each of these arguments is a constant from its least value up to a billion.
RuleForm with_counts(std::string form, std::vector<std::pair<size_t, int>> least);

Rules number_rules();
Rules text_rules();
Rules date_rules(bool in_utc);
Rules aggregate_rules();
Sql write_cast(const Expr& cast, const std::string& operand, bool in_utc);

}  // namespace dalang::mysql
