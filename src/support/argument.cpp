#include "dalang/argument.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

const Argument& required(const Arguments& arguments, std::string_view name) {
  const auto found = arguments.find(name);
  if (found == arguments.end()) throw QueryError(fmt::format("the argument \"{}\" is missing.", name));
  return found->second;
}

template <class T>
const T& held(const Argument& argument, std::string_view name, std::string_view kind) {
  if (const auto* value = std::get_if<T>(&argument.value())) return *value;
  throw QueryError(fmt::format("the argument \"{}\" must be {}.", name, kind));
}

bool is_type_name(std::string_view type) {
  const auto consists_of = [](std::string_view text, std::string_view characters) {
    return !trim(text).empty() && text.find_first_not_of(characters) == std::string_view::npos;
  };
  const size_t open = type.find('(');
  if (!consists_of(to_lower(type.substr(0, open)), "abcdefghijklmnopqrstuvwxyz0123456789_ ")) return false;
  if (open == std::string_view::npos) return true;
  return type.ends_with(')') && consists_of(type.substr(open + 1, type.size() - open - 2), "0123456789, ");
}

}  // namespace

Argument Argument::typed(std::string type, std::string text) {
  if (!is_type_name(type)) throw UsageError(fmt::format("\"{}\" is not the name of a scalar type", printable(type)));
  Argument argument;
  argument.value_ = Typed{std::move(type), std::move(text)};
  return argument;
}

int64_t Argument::checked(uint64_t number) {
  if (number > INT64_MAX) throw UsageError(fmt::format("the argument {} does not fit in 64 signed bits", number));
  return static_cast<int64_t>(number);
}

bool Arguments::flag(std::string_view name) const { return held<bool>(required(*this, name), name, "true or false"); }

int64_t Arguments::integer(std::string_view name) const {
  return held<int64_t>(required(*this, name), name, "an integer");
}

double Arguments::number(std::string_view name) const {
  const Argument& argument = required(*this, name);
  if (const auto* whole = std::get_if<int64_t>(&argument.value())) return static_cast<double>(*whole);
  return held<double>(argument, name, "a number");
}

const std::string& Arguments::text(std::string_view name) const {
  return held<std::string>(required(*this, name), name, "text");
}

const Argument::List& Arguments::list(std::string_view name) const {
  return held<Argument::List>(required(*this, name), name, "a list");
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  std::vector<std::string> all;
  for (const auto& item : list(name)) all.push_back(held<std::string>(item, name, "a list of texts"));
  return all;
}

void Arguments::allow_only(const std::vector<std::string>& names) const {
  for (const auto& [name, argument] : *this) {
    if (std::ranges::count(names, name) > 0) continue;
    throw QueryError(fmt::format("there is no argument \"{}\".{}", printable(name), did_you_mean(name, names)));
  }
}

}  // namespace dalang
