// How settings' values are spelled.
#pragma once

#include <optional>

#include "dalang/settings.h"

namespace dalang {

std::optional<bool> parse_flag(std::string_view text);
std::optional<int64_t> parse_count(std::string_view text);
std::optional<double> parse_number(std::string_view text);
/// `512MB`, `1.5GiB`, or a number of bytes.
std::optional<int64_t> parse_bytes(std::string_view text);
/// `200ms`, `30s`, `5min`, `1h`, or `0`.
std::optional<int64_t> parse_milliseconds(std::string_view text);
/// A JSON array of strings, or words with commas between them. The first is not empty.
std::optional<std::vector<std::string>> parse_command(std::string_view text);
/// The text that parse_command() reads as exactly these words, which must be UTF-8.
std::string command_text(const std::vector<std::string>& words);

/// What the key takes, in words, if `value` is not that.
std::optional<std::string> expected_instead(const SettingSpec& spec, std::string_view value);

/// The user's text in quotes, for a message, unless it might hold a password.
std::string quoted_if_safe(std::string_view text);

}  // namespace dalang
