// What the tables of scalar and of aggregate functions share.
#pragma once

#include "dalang/sqlgen/dialect.h"

namespace dalang::postgres {

using Rules = std::vector<FunctionRule>;

constexpr TypeSet kAny = TypeSet::any();
constexpr TypeSet kBoolean{TypeId::Boolean};
/// Those that overflow where the server's do.
constexpr TypeSet kIntegers{TypeId::Int16, TypeId::Int32, TypeId::Int64};
constexpr TypeSet kDecimal{TypeId::Decimal};
constexpr TypeSet kNumerics{TypeId::Decimal, TypeId::Int128};
constexpr TypeSet kDouble{TypeId::Double};
constexpr TypeSet kFloats{TypeId::Float, TypeId::Double};
constexpr TypeSet kText{TypeId::Text};
/// Those that the server sorts as we do without help, and has extremes of. Of FLOATs, DuckDB's greatest() turns
/// -0 into 0.
constexpr TypeSet kSortable =
    kIntegers | kNumerics | kDouble | TypeSet{TypeId::Int8,   TypeId::UInt8,     TypeId::UInt16,
                                              TypeId::UInt32, TypeId::UInt64,    TypeId::Date,
                                              TypeId::Time,   TypeId::Timestamp, TypeId::TimestampTz};

constexpr int kMostCount = 1 << 29;

inline void add(Rules& rules, const Rules& more) { rules.insert(rules.end(), more.begin(), more.end()); }

/// `form`, where each listed argument is an integer constant from its least value up to what the server takes as a
/// position or count.
inline std::function<Sql(const CallSite&)> with_counts(std::string form, std::map<size_t, int> least) {
  return [form = std::move(form), least = std::move(least)](const CallSite& call) -> Sql {
    for (const auto& [position, minimum] : least) {
      const auto* count = call.args[position]->constant<Int128>();
      if (count == nullptr || *count < minimum || *count > kMostCount) return std::nullopt;
    }
    return form;
  };
}

}  // namespace dalang::postgres
