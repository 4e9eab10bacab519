// Unlike the standard, DuckDB never gives NULL for two rows. A NULL member equals another, and is greater than any
// value.
#include "sql/lower_rows.h"

#include <algorithm>

#include "dalang/plan/effects.h"

namespace dalang {
namespace {

/// A longer list is searched faster as it stands than as a chain of ORs.
constexpr size_t kLongestSpeltList = 16;

/// The members of `(a, b)`, also under a cast, if they are scalars that may be evaluated again.
std::optional<Exprs> members_of(const Expr& row) {
  const auto is_nested = [](const Type& type) { return type.is_nested(); };
  if (row.type.id() != TypeId::Struct || std::ranges::any_of(row.type.children(), is_nested) || is_volatile(row)) {
    return std::nullopt;
  }
  if (row.calls("row")) return row.args;
  const auto* cast = row.as<Cast>();
  // A cast between rows with names would match the members by name.
  if (cast == nullptr || cast->null_on_failure || !row.args[0]->calls("row")) return std::nullopt;
  Exprs members = row.args[0]->args;
  for (size_t i = 0; i < members.size(); ++i) members[i] = make_cast(members[i], row.type.children().at(i));
  return members;
}

bool is_known(const ExprPtr& member) {
  if (const auto* cast = member->as<Cast>()) {
    return !cast->null_on_failure && member->args[0]->type != TypeId::Json && is_known(member->args[0]);
  }
  return member->as<Literal>() != nullptr && !is_null(member->as<Literal>()->value);
}

ExprPtr same(const ExprPtr& a, const ExprPtr& b) {
  if (!is_known(a) && !is_known(b)) return make_test("is_not_distinct", {a, b});
  // An index can serve this form.
  return make_and({make_test("=", {a, b}), make_test("is_not_null", {is_known(a) ? b : a})});
}

ExprPtr before(const ExprPtr& a, const ExprPtr& b, const char* comparison) {
  ExprPtr test = make_test(comparison, {a, b});
  if (!is_known(a)) test = make_and({test, make_test("is_not_null", {a})});
  if (is_known(b)) return test;
  const ExprPtr b_is_last = make_test("is_null", {b});
  if (is_known(a) || std::string_view(comparison) == "<=") return make_or({test, b_is_last});
  return make_or({test, make_and({b_is_last, make_test("is_not_null", {a})})});
}

ExprPtr all_same(const Exprs& left, const Exprs& right) {
  Exprs tests;
  for (size_t i = 0; i < left.size(); ++i) tests.push_back(same(left[i], right[i]));
  return make_and(std::move(tests));
}

ExprPtr sorts_before(const Exprs& left, const Exprs& right, bool or_equal) {
  ExprPtr test = before(left.back(), right.back(), or_equal ? "<=" : "<");
  for (size_t i = left.size() - 1; i-- > 0;) {
    test = make_or({before(left[i], right[i], "<"), make_and({same(left[i], right[i]), test})});
  }
  return test;
}

/// A row's `in`, beside what it implies for each member, so that a database can drop most rows.
ExprPtr with_member_lists(const Exprs& rows) {
  std::vector<Exprs> lists(rows[0]->type.children().size());
  for (const auto& row : rows) {
    const Exprs members = members_of(*row).value_or(Exprs{});
    for (size_t i = 0; i < members.size(); ++i) lists[i].push_back(members[i]);
  }
  Exprs tests;
  for (const auto& list : lists) {
    if (!std::all_of(list.begin() + 1, list.end(), is_known)) continue;
    tests.push_back(make_test("is_not_null", {list[0]}));
    tests.push_back(make_test("in", list));
  }
  tests.push_back(make_test("in", rows));
  return make_and(std::move(tests));
}

}  // namespace

ExprPtr make_comparison(const std::string& comparison, const ExprPtr& left, const ExprPtr& right) {
  const auto a = members_of(*left);
  const auto b = a ? members_of(*right) : std::nullopt;
  if (!b) return make_test(comparison, {left, right});
  if (comparison == "=" || comparison == "is_not_distinct") return all_same(*a, *b);
  if (comparison == "<>" || comparison == "is_distinct") return make_test("not", {all_same(*a, *b)});
  const bool or_equal = comparison.ends_with('=');
  return comparison.starts_with('<') ? sorts_before(*a, *b, or_equal) : sorts_before(*b, *a, or_equal);
}

ExprPtr make_membership(Exprs args) {
  const auto is_row = [](const ExprPtr& arg) { return members_of(*arg).has_value(); };
  if (!std::ranges::all_of(args, is_row)) return make_test("in", std::move(args));
  if (args.size() - 1 > kLongestSpeltList) return with_member_lists(args);
  Exprs tests;
  for (size_t i = 1; i < args.size(); ++i) tests.push_back(make_comparison("=", args[0], args[i]));
  return make_or(std::move(tests));
}

}  // namespace dalang
