#include "address.h"

#include <fmt/format.h>

#include <memory>

#include "dalang/error.h"
#include "errors.h"

namespace dalang::postgres {

Options options_in(PQconninfoOption* list) {
  Options options;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> owned(list, PQconninfoFree);
  for (const auto* option = list; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr && *option->val != '\0') options.emplace(option->keyword, option->val);
  }
  return options;
}

std::string address_of(const std::string& url) {
  try {
    check_url({.url = url});
  } catch (const SourceError&) {
    return {};  // Any part of it might hold a piece of the password.
  }
  Options options = options_in(PQconninfoParse(url.c_str(), nullptr));
  // A service's own host and database are known only once it is connected to.
  if (options.contains("service")) options.emplace("host", options["service"]);
  options.merge(options_in(PQconndefaults()));
  options.emplace("host", options.contains("hostaddr") ? options["hostaddr"] : "/");
  options.emplace("dbname", options["user"]);
  return fmt::format("{}:{}/{}", options["host"], options["port"], options["dbname"]);
}

}  // namespace dalang::postgres
