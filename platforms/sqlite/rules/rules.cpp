#include "rules.h"

#include <fmt/format.h>

#include "../representation.h"

namespace dalang::sqlite {

std::string placeholder(size_t arg) { return fmt::format("{{{}}}", arg); }

Sql namesake(const CallSite& call) { return "dl_" + call.function + "({*})"; }

bool is_count(const CallSite& call, size_t arg, int64_t least) {
  if (arg >= call.args.size()) return true;
  const auto* number = call.args[arg]->constant<Int128>();
  return number != nullptr && *number >= least && *number <= std::numeric_limits<int32_t>::max();
}

std::string cast_call(const std::string& operand, const Type& from, const Type& to, bool null_on_failure) {
  if (from == to) return operand;
  if (to == TypeId::Text) return fmt::format("dl_text({}, {})", operand, type_code(from));
  const char* prefix = null_on_failure ? "dl_try_" : "dl_";
  if (from == TypeId::Text) return fmt::format("{}parse({}, {})", prefix, operand, type_code(to));
  return fmt::format("{}cast({}, {}, {})", prefix, operand, type_code(from), type_code(to));
}

std::string scaled_up(const std::string& operand, int digits) {
  return digits == 0 ? operand : fmt::format("({} * {})", operand, power_of_ten(digits));
}

}  // namespace dalang::sqlite
