#include "log.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <utility>

#include "dalang/text.h"
#include "inputs.h"

namespace dalang::cli {
namespace {

using Json = nlohmann::ordered_json;

/// The last value that an option has, as `--option VALUE` or `--option=VALUE`, after that prefix.
std::optional<std::string> raw_option(const std::vector<std::string>& words, const std::string& option,
                                      const std::string& prefix = "") {
  const std::string start = option + "=" + prefix;
  std::optional<std::string> value;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i] == option && i + 1 < words.size() ? option + "=" + words[i + 1] : words[i];
    if (word.starts_with(start)) value = word.substr(start.size());
  }
  return value;
}

/// Those members of what `--stats` would write.
Json figures_of(const Report& report, std::initializer_list<const char*> keys) {
  const Json stats = Json::parse(stats_json(report));
  Json figures;
  for (const char* key : keys) figures[key] = stats.at(key);
  return figures;
}

Json outcome_of(const Report& report, std::chrono::steady_clock::time_point start) {
  Json figures =
      figures_of(report, {"status", "error_kind", "retryable", "rows_read", "rows_rejected", "rows_written"});
  figures["ms"] = std::chrono::round<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start).count();
  return figures;
}

const char* level_of(const Report& report) { return report.error_kind.empty() ? "info" : "error"; }

std::string rows_text(int64_t rows) { return fmt::format("{} {}", rows, rows == 1 ? "row" : "rows"); }

std::string what_it_did(const WriteReport& write) {
  if (write.action == "drop") return "dropped";
  if (write.action == "write") return rows_text(write.inserted) + " written";
  std::vector<std::string> parts;
  for (const auto& [rows, verb] : {std::pair(write.inserted, " inserted"), std::pair(write.updated, " updated"),
                                   std::pair(write.deleted, " deleted")}) {
    if (rows > 0) parts.push_back(rows_text(rows) + verb);
  }
  if (write.action == "create") parts.insert(parts.begin(), "created");
  return parts.empty() ? "no row changed" : join(parts, ", ");
}

}  // namespace

struct Log::Message {
  const char* level;
  const char* event;
  std::string text;
  Json figures = Json::object();
};

Log::Log(int argc, const char* const* argv) {
  const std::vector<std::string> words(argv, argv + argc);
  format_ = raw_option(words, "--log-format");
  if (!format_) format_ = raw_option(words, "--set", "log.format=");
  configure(Settings().read_environment());
}

void Log::configure(const Settings& settings) {
  if (!format_) format_ = given_value(settings, "log.format");
}

void Log::begin_statement(size_t line) {
  line_ = line;
  statement_start_ = Clock::now();
}

void Log::describe(const Report& report, const std::string& unsaid) {
  for (const auto& warning : report.warnings) say_once({"warning", "warning", printable(warning)});
  if (report.status == Report::Status::Planned) return;
  describe_reads(report);
  describe_writes(report, unsaid);
}

void Log::describe_reads(const Report& report) {
  for (const auto& notice : report.notices) say_once({"info", "read", printable(notice)});
  for (const auto& read : report.reads) {
    if (read.rejected == 0) continue;
    say_once({"info",
              "reject",
              fmt::format("{}: {} rejected", printable(read.table), rows_text(read.rejected)),
              {{"table", read.table}, {"rejected", read.rejected}}});
  }
}

void Log::describe_writes(const Report& report, const std::string& unsaid) {
  using enum Report::TransactionState;
  for (size_t i = 0; i < report.writes.size(); ++i) {
    const WriteReport& write = report.writes[i];
    if ((!write.committed && report.transaction != Open) || (write.target == unsaid && !is_json())) continue;
    has_uncommitted_writes_ |= !write.committed;
    say({"info", "write",
         fmt::format("{}: {}{}", printable(write.target), what_it_did(write),
                     write.committed ? "" : ", not yet committed"),
         figures_of(report, {"writes"}).front().at(i)});
  }
  if (report.transaction == Open || report.transaction == None || !std::exchange(has_uncommitted_writes_, false))
    return;
  if (report.transaction == Committed) return say({"info", "commit", "the transaction was committed"});
  say({"info", "rollback", "the transaction was not committed"});
}

void Log::end_statement(const Report& report) {
  if (is_json()) say({level_of(report), "statement_end", "the statement ended", outcome_of(report, statement_start_)});
  if (report.error_kind.empty()) line_.reset();
}

void Log::notice(const std::string& message) const { say({"notice", "notice", message}); }

void Log::error(const Report& report) const {
  say({"error", "error", report.error, {{"error_kind", report.error_kind}, {"retryable", report.retryable}}});
}

void Log::end_job(const Report& report) const {
  if (is_json()) say({level_of(report), "job_end", "the job ended", outcome_of(report, start_)});
}

void Log::say_once(const Message& message) {
  if (said_.insert(message.text).second) say(message);
}

void Log::say(const Message& message) const {
  std::string line = fmt::format("{}: {}", message.level, message.text);
  if (is_json()) {
    const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    Json json = {{"time", fmt::format("{:%FT%T}Z", now)},
                 {"level", message.level},
                 {"event", message.event},
                 {"message", message.text},
                 {"line", line_ ? Json(*line_) : Json()}};
    json.update(message.figures);
    line = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace dalang::cli
