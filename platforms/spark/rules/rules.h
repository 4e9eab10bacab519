// What the tables of functions and the casts share. A helper takes operands, which may be a form's `{0}`.
#pragma once

#include "../dialect.h"
#include "../types.h"

namespace dalang::spark {

namespace feature {
constexpr auto kTextCasts = "casts of text";       ///< DuckDB reads and writes more spellings than the two share.
constexpr auto kRareArguments = "rare arguments";  ///< Such as a position in a text beyond 32 bits.
constexpr auto kWideNumbers = "wide numbers";      ///< Beyond 64 bits in a division or a cast, or beyond 38 digits.
constexpr auto kRareLetters = "rare letters";      ///< Those whose case or order DuckDB changes otherwise.
constexpr auto kFarDates = "far dates";
constexpr auto kSpreads = "spreads of infinities";
}  // namespace feature

using Rules = std::vector<FunctionRule>;
using RuleForm = std::function<Sql(const CallSite&)>;

constexpr TypeSet kAny = TypeSet::any();
constexpr TypeSet kBoolean{TypeId::Boolean};
/// Those that overflow where Spark's do.
constexpr TypeSet kIntegers{TypeId::Int8, TypeId::Int16, TypeId::Int32, TypeId::Int64};
/// Those that Spark holds in a wider integer.
constexpr TypeSet kShortUnsigned{TypeId::UInt8, TypeId::UInt16, TypeId::UInt32};
constexpr TypeSet kUnsigned = kShortUnsigned | TypeSet{TypeId::UInt64};
constexpr TypeSet kHuge{TypeId::Int128};
constexpr TypeSet kWhole = kIntegers | kUnsigned | kHuge;
constexpr TypeSet kDecimal{TypeId::Decimal};
constexpr TypeSet kDouble{TypeId::Double};
constexpr TypeSet kFloats{TypeId::Float, TypeId::Double};
constexpr TypeSet kText{TypeId::Text};
constexpr TypeSet kBlob{TypeId::Blob};
constexpr TypeSet kDate{TypeId::Date};
constexpr TypeSet kTime{TypeId::Time};
constexpr TypeSet kTimestamp{TypeId::Timestamp};
constexpr TypeSet kZoned{TypeId::TimestampTz};
constexpr TypeSet kLocal = kDate | kTimestamp;
constexpr TypeSet kInstants = kLocal | kZoned;
constexpr TypeSet kInterval{TypeId::Interval};
constexpr TypeSet kList{TypeId::List};
/// Those that Spark sorts as DuckDB does without help.
constexpr TypeSet kSortable = kWhole | kDecimal | kFloats | kBoolean | kText | kBlob | kInstants | kTime |
                              TypeSet{TypeId::TimestampS, TypeId::TimestampMs, TypeId::TimestampNs, TypeId::Uuid};

/// The largest position or count that is sent. Spark adds them up in 32 bits.
constexpr int kMostCount = 1 << 29;
/// A double holds every power of ten up to this one.
constexpr int kExactPowers = 22;
constexpr int kInt64Digits = 18;

inline void add(Rules& rules, const Rules& more) { rules.insert(rules.end(), more.begin(), more.end()); }

bool allows(const DialectOptions& options, const char* feature);
/// `form`, but the platform declines where `condition` is true. Nothing if it has declined that feature before.
Sql decline_if(const DialectOptions& options, const char* feature, std::string_view condition, std::string_view form);
/// The same as a rule's form.
RuleForm declining(const DialectOptions& options, const char* feature, std::string condition, std::string form);
/// An expression that fails with `message`, which must be our own text.
std::string failing(std::string_view message);
std::string fail_if(std::string_view condition, std::string_view message, std::string_view form);

std::string cast_as(std::string_view operand, const Type& type);
/// `form`, or NULL if one of `operands` is.
std::string unless_null(const std::vector<std::string>& operands, std::string_view form);
std::string any_null(const std::vector<std::string>& operands);
/// `body`, in which `v` is `value`, computed once. Spark interprets the body, so it is slow.
std::string let(std::string_view value, std::string_view body);
std::string member(std::string_view operand, size_t index);
/// Text as a literal within a form, where a brace is special.
std::string text_in_form(std::string_view text);
std::string double_literal(double value);
/// The exact `value` as `type`, or else an error or NULL.
std::string in_range(const std::string& value, const Type& type, bool null_on_failure = false);
/// The double `operand`, rounded with ties away from zero.
std::string rounded_double(const std::string& operand);

/// The argument, if it is an integer constant from `least` up to kMostCount.
std::optional<int> count_in(const CallSite& call, size_t position, int least);

/// These take a DATE, TIMESTAMP or TIMESTAMPTZ as `type`, and go by UTC.
std::string instant_literal(int64_t value, const Type& type);
std::string is_finite(const std::string& operand, const Type& type);
/// These two need a finite operand. A TIME has microseconds too.
std::string micros_of(const std::string& operand, const Type& type);
std::string date_of(const std::string& operand, const Type& type);
std::string instant_at(const std::string& micros, const Type& type);
/// `form`, which is of the type `to`, or else the infinity that `operand` is.
std::string keep_infinite(const std::string& operand, const Type& from, const Type& to, const std::string& form);
std::string time_of_day(const std::string& operand, const Type& type);
/// Whether the year is from 1 to 9999.
std::string is_ordinary(const std::string& operand, const Type& type);
/// An interval in the form that compares field by field.
std::string normalized_interval(const std::string& operand);

/// Nothing if the platform may not decline on rare letters.
Sql case_mapped(const std::string& operand, bool upper, const DialectOptions& options);

Sql write_cast(const Expr& cast, const std::string& operand, const DialectOptions& options);
Sql cast_to_text(const std::string& operand, const Type& from, const DialectOptions& options);
Sql cast_from_text(const Expr& cast, const std::string& operand, const DialectOptions& options);

/// The rules refer to `options`.
Rules number_rules(const DialectOptions& options);
Rules text_rules(const DialectOptions& options);
Rules pattern_rules(const DialectOptions& options);
Rules date_rules(const DialectOptions& options);
Rules interval_rules(const DialectOptions& options);
Rules nested_rules(const DialectOptions& options);
Rules statistical_rules(const DialectOptions& options);
Rules aggregate_rules();

}  // namespace dalang::spark
