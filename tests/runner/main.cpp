// Runs many queries in one context, which saves the big suites a process for each. tests/support/runner.py drives it.
//
// Each line of standard input is a JSON object. The first holds the context's settings, and each other one a request.
// Each request gets one line of JSON in reply, and leaves its rows in the CSV file that it names.
#include <iostream>
#include <nlohmann/json.hpp>

#include "dalang/context.h"

namespace {

using nlohmann::json;

dalang::Settings settings_of(const json& values) {
  dalang::Settings settings;
  for (const auto& [key, value] : values.items()) settings.set(key, value.get<std::string>());
  return settings;
}

/// The statuses are those that the command exits with.
json answer(const dalang::Context& context, const json& request) {
  json reply = {{"status", 0}};
  std::optional<dalang::Job> job;
  const bool plan_only = request.at("plan_only").get<bool>();
  try {
    dalang::Bindings bindings;
    for (const auto& [name, value] : request.at("parameters").items()) {
      bindings.emplace_back(name, value.get<std::string>());
    }
    const dalang::Table rows = context.sql(request.at("sql").get<std::string>(), bindings);
    job = context.job({rows.to_file(request.at("output").get<std::string>())}, settings_of(request.at("settings")));
    if (request.contains("pinned")) job->pin(request["pinned"].get<std::string>());
    if (request.contains("save_plan")) dalang::write_text(job->pin(), request["output"].get<std::string>());
    plan_only ? job->plan() : job->run();
  } catch (const std::exception& error) {
    reply = {{"status", dynamic_cast<const dalang::UsageError*>(&error) != nullptr ? 2 : 1}, {"error", error.what()}};
  }
  if (job) reply["report"] = plan_only ? explain_json(job->report()) : stats_json(job->report());
  return reply;
}

}  // namespace

int main() try {
  std::string line;
  std::getline(std::cin, line);
  const dalang::Context context(settings_of(json::parse(line)));
  while (std::getline(std::cin, line)) {
    std::cout << answer(context, json::parse(line)).dump(-1, ' ', false, json::error_handler_t::replace) << '\n'
              << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 3;
}
