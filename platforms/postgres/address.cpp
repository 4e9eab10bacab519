#include "address.h"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "dalang/error.h"
#include "errors.h"

namespace dalang::postgres {
namespace {

using Options = std::map<std::string, std::string>;

/// Takes over libpq's list.
void add_options(PQconninfoOption* list, Options& options) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> owned(list, PQconninfoFree);
  for (const auto* option = list; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr && *option->val != '\0') options.emplace(option->keyword, option->val);
  }
}

}  // namespace

std::string address_of(const std::string& url) {
  try {
    check_url({.url = url});
  } catch (const SourceError&) {
    return {};  // Any part of it might hold a piece of the password.
  }
  Options options;
  add_options(PQconninfoParse(url.c_str(), nullptr), options);
  // A service's own host and database are known only once it is connected to.
  if (options.contains("service")) options.emplace("host", options["service"]);
  add_options(PQconndefaults(), options);
  options.emplace("host", options.contains("hostaddr") ? options["hostaddr"] : "/");
  options.emplace("dbname", options["user"]);
  return fmt::format("{}:{}/{}", options["host"], options["port"], options["dbname"]);
}

}  // namespace dalang::postgres
