// A plugin library that goes wrong as the variable FAULT says. It prints a line as soon as any of its code runs.
#include <dalang/platform/plugin_library.h>

#include <cstdio>
#include <cstdlib>

namespace {

[[maybe_unused]] const int kAnnounced = std::puts("the library ran");

dalang::Plugin plugin() {
  const char* variable = std::getenv("FAULT");
  const std::string fault = variable != nullptr ? variable : "";
  if (fault == "throws") throw std::runtime_error("no licence key");
  if (fault == "throws-a-number") throw 7;
  if (fault == "no-name") return {};
  if (fault == "taken-name") return {.name = "postgres"};
  if (fault == "bad-default") return {.name = "faulty", .defaults = {{"threads", "many"}}};
  return {.name = "faulty", .defaults = {{"time_zone", "Asia/Tokyo"}}};
}

}  // namespace

DALANG_PLUGIN(plugin)
