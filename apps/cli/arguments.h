// The command line, parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace dalang::cli {

enum class Command : uint8_t { Sql, Run, Explain, Check, Calibrate, Forget };

struct Arguments {
  Command command = Command::Sql;
  std::optional<std::string> sql;
  std::optional<std::string> query_file;
  std::optional<std::string> run_file;   ///< What `run` was given: a JSON plan or a pinned one.
  std::optional<std::string> plan_file;  ///< A pinned plan; for `explain` also a JSON plan.
  std::optional<std::string> save_plan_file;
  std::vector<std::string> parameters;

  std::optional<std::string> config_file;
  std::vector<std::string> attachments;
  std::vector<std::string> settings;
  std::vector<std::string> read_only;
  std::optional<std::string> timeout;
  std::optional<std::string> log_format;
  std::optional<std::string> platforms;
  std::optional<std::string> prefer;

  std::string output;
  std::optional<std::string> format;
  std::vector<std::string> output_options;
  std::optional<std::string> stats_file;
  bool analyze = false;
  bool reset = false;
};

/// Nothing when help or the version was asked for, and has been printed. Throws UsageError.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

/// Whether a message must not repeat the text.
bool may_hold_password(std::string_view text);

}  // namespace dalang::cli
