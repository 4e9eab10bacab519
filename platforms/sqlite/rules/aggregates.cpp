#include "../representation.h"
#include "rules.h"

namespace dalang::sqlite {
namespace {

Writer with_count(size_t arg, int64_t least, const char* form) {
  return [=](const CallSite& call) { return is_count(call, arg, least) ? Sql(form) : Sql(); };
}

Sql exact_sum(const CallSite& call) {
  const std::string sum = "dl_sum{[}{0}{]}";
  const int scale = call.args[0]->type.scale();
  if (!call.type.is_exact_number() || call.type.scale() != scale) return {};
  return form_of(call.type) == Form::Wide ? sum
                                          : cast_call(sum, Type::decimal(Type::kMaxDecimalWidth, scale), call.type);
}

Sql exact_average(const CallSite& call) {
  if (call.type != TypeId::Double) return {};
  return "dl_average(dl_sum{[}{0}{]}, count{[}{0}{]}, " + std::to_string(type_code(call.args[0]->type)) + ")";
}

Sql string_agg(const CallSite& call) {
  return call.args[1]->constant<std::string>() != nullptr ? Sql("dl_join(dl_list{[}{0}{]}, {1})") : Sql();
}

/// SQLite finds no row at a negative offset, so that takes the `opposite` function.
Writer neighbour(const char* opposite) {
  return [=](const CallSite& call) -> Sql {
    if (is_count(call, 1, 0)) return call.function + "{[}{*}{]}";
    if (!is_count(call, 1, std::numeric_limits<int32_t>::min())) return {};
    return std::string(opposite) + (call.args.size() > 2 ? "{[}{0}, 0 - {1}, {2}{]}" : "{[}{0}, 0 - {1}{]}");
  };
}

Sql statistic(const CallSite& call) { return (call.in_window ? "dl_moving_" : "dl_") + call.function + "{[}{*}{]}"; }

/// One of the group's values, which a second argument may rank.
Sql choice(const CallSite& call) {
  if (call.in_window || (call.args.size() > 1 && form_of(call.args[1]->type) == Form::Interval)) return {};
  return "dl_" + call.function + "{[}{*}{]}";
}

}  // namespace

std::vector<FunctionRule> aggregate_rules() {
  return {
      {"count", {}, "count{[}*{]}"},
      {"count", {kAny}, "count{[}{0}{]}"},
      {"count_if", {kBoolean}, exact_sum},
      {"countif", {kBoolean}, exact_sum},
      {"sum", {kExact | kBoolean}, exact_sum},
      {"sum", {kDouble}, "dl_sum_real{[}{0}{]}"},
      {"avg", {kExact}, exact_average},
      {"avg", {kDouble}, "dl_divide_real(dl_sum_real{[}{0}{]}, count{[}{0}{]})"},
      {"min", {kAny}, "min{[}{<0}{]}"},
      {"max", {kAny}, "max{[}{<0}{]}"},
      {"bool_and", {kBoolean}, "min{[}{0}{]}"},
      {"bool_or", {kBoolean}, "max{[}{0}{]}"},
      {"string_agg", {kText, kText}, string_agg},
      {"var_samp", {kDouble}, statistic},
      {"var_pop", {kDouble}, statistic},
      {"stddev_samp", {kDouble}, statistic},
      {"stddev_pop", {kDouble}, statistic},
      {"covar_samp", {kDouble, kDouble}, statistic},
      {"covar_pop", {kDouble, kDouble}, statistic},
      {"corr", {kDouble, kDouble}, statistic},
      {"any_value", {kAny}, choice},
      {"first", {kAny}, choice},
      {"last", {kAny}, choice},
      {"arg_min", {kAny, kAny}, choice},
      {"arg_max", {kAny, kAny}, choice},

      {"row_number", {}, "row_number{[}{]}"},
      {"rank", {}, "rank{[}{]}"},
      {"dense_rank", {}, "dense_rank{[}{]}"},
      {"percent_rank", {}, "percent_rank{[}{]}"},
      {"cume_dist", {}, "cume_dist{[}{]}"},
      {"ntile", {kCount}, with_count(0, 1, "ntile{[}{0}{]}")},
      {"lag", {kAny}, neighbour("lead"), true},
      {"lead", {kAny}, neighbour("lag"), true},
      {"first_value", {kAny}, "first_value{[}{0}{]}"},
      {"last_value", {kAny}, "last_value{[}{0}{]}"},
      {"nth_value", {kAny, kCount}, with_count(1, 1, "nth_value{[}{0}, {1}{]}")},
  };
}

}  // namespace dalang::sqlite
