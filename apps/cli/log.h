// The messages on standard error: lines of text for people, or JSON lines for programs. docs/scheduling.md lists them.
#pragma once

#include <chrono>
#include <set>

#include "dalang/report.h"
#include "dalang/settings.h"

namespace dalang::cli {

class Log {
 public:
  /// It takes the format from the raw arguments and the environment, since parsing them may be what fails.
  Log(int argc, const char* const* argv);

  /// Takes the format from a settings file, unless one was given otherwise.
  void configure(const Settings& settings);
  bool is_json() const { return format_ == "json"; }

  /// What follows is about the statement that starts at this line.
  void begin_statement(size_t line);
  /// Says what a statement's job, or that of a plan, read and wrote. `unsaid` is a target that needs no word.
  void describe(const Report& report, const std::string& unsaid);
  /// After a failure, the error is still about that statement.
  void end_statement(const Report& report);

  void notice(const std::string& message) const;
  void error(const Report& report) const;
  void end_job(const Report& report) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Message;

  void describe_reads(const Report& report);
  void describe_writes(const Report& report, const std::string& unsaid);
  void say(const Message& message) const;
  void say_once(const Message& message);

  std::optional<std::string> format_;
  const Clock::time_point start_ = Clock::now();
  std::optional<size_t> line_;
  Clock::time_point statement_start_;
  std::set<std::string> said_;
  bool has_uncommitted_writes_ = false;
};

}  // namespace dalang::cli
