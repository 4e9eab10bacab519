#include "rules.h"

#include <fmt/format.h>

#include <cmath>

#include "dalang/text.h"

namespace dalang::spark {

bool allows(const DialectOptions& options, const char* feature) { return !options.avoids || !options.avoids(feature); }

Sql decline_if(const DialectOptions& options, const char* feature, std::string_view condition, std::string_view form) {
  if (!allows(options, feature)) return std::nullopt;
  return fmt::format("IF({}, {}, {})", condition, decline_sql(feature), form);
}

RuleForm declining(const DialectOptions& options, const char* feature, std::string condition, std::string form) {
  return [&options, feature, condition = std::move(condition), form = std::move(form)](const CallSite&) {
    return decline_if(options, feature, condition, form);
  };
}

std::string failing(std::string_view message) { return "raise_error(" + spark_text(message) + ")"; }

std::string fail_if(std::string_view condition, std::string_view message, std::string_view form) {
  return fmt::format("IF({}, {}, {})", condition, failing(message), form);
}

std::string cast_as(std::string_view operand, const Type& type) {
  return fmt::format("CAST({} AS {})", operand, ddl_type(type));
}

std::string any_null(const std::vector<std::string>& operands) { return join(operands, " IS NULL OR ") + " IS NULL"; }

std::string unless_null(const std::vector<std::string>& operands, std::string_view form) {
  return fmt::format("IF({}, NULL, {})", any_null(operands), form);
}

std::string let(std::string_view value, std::string_view body) {
  return fmt::format("transform(array({}), v -> {})[0]", value, body);
}

std::string member(std::string_view operand, size_t index) { return fmt::format("({}).f{}", operand, index); }

std::string text_in_form(std::string_view text) { return replace_all(spark_text(text), "{", "{{}"); }

std::string double_literal(double value) {
  if (std::isnan(value)) return "CAST('NaN' AS DOUBLE)";
  if (std::isinf(value)) return fmt::format("CAST('{}Infinity' AS DOUBLE)", value < 0 ? "-" : "");
  return std::signbit(value) ? fmt::format("({}D)", value) : fmt::format("{}D", value);
}

std::string in_range(const std::string& value, const Type& type, bool null_on_failure) {
  if (!kUnsigned.contains(type)) return (null_on_failure ? "TRY_" : "") + cast_as(value, type);
  // The limit is a decimal only where it must be, since that makes the comparison one of decimals.
  const std::string misfit =
      fmt::format("{0} < 0 OR {0} > {1}{2}", value, range_of(type).max, type == TypeId::UInt64 ? "BD" : "L");
  const std::string instead = null_on_failure ? "NULL" : failing("overflow: a value is out of range for " + type.sql());
  return fmt::format("IF({}, {}, {})", misfit, instead, cast_as(value, type));
}

// rint() sends ties to even.
std::string rounded_double(const std::string& operand) {
  return fmt::format("IF(abs({0} % 1D) = 0.5D, {0} + {0} % 1D, rint({0}))", operand);
}

std::optional<int> count_in(const CallSite& call, size_t position, int least) {
  const auto* count = call.args[position]->constant<Int128>();
  if (count == nullptr || *count < least || *count > kMostCount) return std::nullopt;
  return static_cast<int>(*count);
}

}  // namespace dalang::spark
