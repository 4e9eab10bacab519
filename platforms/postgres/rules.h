// What the tables of functions and the casts share.
#pragma once

#include <map>

#include "dalang/sqlgen/dialect.h"
#include "guards.h"

namespace dalang::postgres {

using Rules = std::vector<FunctionRule>;
using RuleForm = std::function<Sql(const CallSite&)>;

constexpr TypeSet kAny = TypeSet::any();
constexpr TypeSet kBoolean{TypeId::Boolean};
/// Those that overflow where the server's do.
constexpr TypeSet kIntegers{TypeId::Int16, TypeId::Int32, TypeId::Int64};
/// Those that the server holds in a wider type.
constexpr TypeSet kOtherIntegers{TypeId::Int8, TypeId::UInt8, TypeId::UInt16, TypeId::UInt32, TypeId::UInt64};
constexpr TypeSet kDecimal{TypeId::Decimal};
constexpr TypeSet kNumerics{TypeId::Decimal, TypeId::Int128};
constexpr TypeSet kDouble{TypeId::Double};
constexpr TypeSet kFloats{TypeId::Float, TypeId::Double};
constexpr TypeSet kText{TypeId::Text};
constexpr TypeSet kBlob{TypeId::Blob};
constexpr TypeSet kUuid{TypeId::Uuid};
/// Those that the server sorts as we do without help, and has extremes of. Of FLOATs, DuckDB's greatest() turns
/// -0 into 0.
constexpr TypeSet kSortable = kIntegers | kOtherIntegers | kNumerics | kDouble |
                              TypeSet{TypeId::Date, TypeId::Time, TypeId::Timestamp, TypeId::TimestampTz};

/// The largest position or count that is sent. The server adds them up in 32 bits.
constexpr int kMostCount = 1 << 29;
/// A double holds every power of ten up to this one.
constexpr int kExactPowers = 22;

inline void add(Rules& rules, const Rules& more) { rules.insert(rules.end(), more.begin(), more.end()); }

/// `form`, where each listed argument is an integer constant from its least value up to kMostCount.
inline RuleForm with_counts(std::string form, std::map<size_t, int> least) {
  return [form = std::move(form), least = std::move(least)](const CallSite& call) -> Sql {
    for (const auto& [position, minimum] : least) {
      const auto* count = call.args[position]->constant<Int128>();
      if (count == nullptr || *count < minimum || *count > kMostCount) return std::nullopt;
    }
    return form;
  };
}

/// The rule's form is `form`, or there is none.
inline RuleForm if_any(Sql form) {
  return [form = std::move(form)](const CallSite&) { return form; };
}

/// The double `operand`, rounded with ties away from zero. The server's round() sends them to even. The addend is the
/// double just below a half, and negating twice keeps -0.
inline std::string rounded_double(const std::string& operand) {
  return "trunc(" + operand + " - sign(- " + operand + ") * 0.49999999999999994::float8)";
}

Rules number_rules(const Source& source);
Rules text_rules(const Source& source, const Server& server);
Rules pattern_rules(const Source& source, const Server& server);
Rules date_rules(const Source& source);
Rules statistical_rules(const Source& source);

/// `operand` in lower or upper case, in the database's collation. Nothing if the server's case mapping is not known.
Sql case_mapped(const std::string& operand, bool upper, const Source& source, const Server& server);

/// The interval `operand`, guarded so that the server orders it as DuckDB does.
Sql ordered_interval(const std::string& operand, const Source& source);

Sql cast_to_text(const std::string& operand, const Type& from, const Source& source);
Sql cast_from_text(const Expr& cast, const std::string& operand, const Source& source);
/// The numeric `value`, already rounded to the scale of `cast`'s exact type, as that type. Out of its range, that is an
/// error or NULL, as `cast` says.
std::string in_range(const Expr& cast, const std::string& value, const std::string& operand);

}  // namespace dalang::postgres
