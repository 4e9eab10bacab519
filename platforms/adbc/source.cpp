#include "source.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/error.h"
#include "dalang/percent_encoding.h"
#include "dalang/text.h"

namespace dalang::adbc {
namespace {

constexpr std::string_view kPrefix = "adbc:";
constexpr std::string_view kOptions = "options.";
/// Shorter pieces of a secret are all over any message.
constexpr size_t kShortestPiece = 3;

std::set<std::string> words_of(const Source& source, const Configuration& own, const std::string& setting,
                               const std::vector<std::string>& known) {
  std::set<std::string> words;
  for (const std::string& word : split(own.text(setting), ',')) {
    if (word == "all") return {known.begin(), known.end()};
    if (std::ranges::count(known, word) == 0) {
      throw UsageError(fmt::format("{} must be all, or a list of {}.", source.key(setting), join(known, ", ")));
    }
    words.insert(word);
  }
  return words;
}

bool names_secret(std::string_view key) {
  const std::string lower = to_lower(key);
  return std::ranges::any_of(std::array{"pass", "pwd", "secret", "token", "key", "auth", "credential", "header"},
                             [&](const char* word) { return lower.find(word) != std::string::npos; });
}

/// The password of a login, and the values of `NAME=VALUE` whose names suggest one.
void add_secrets_in(std::string_view uri, std::vector<std::string>& secrets) {
  const size_t scheme = uri.find("://");
  const size_t colon = uri.find(':', scheme == std::string_view::npos ? 0 : scheme + 3);
  if (const size_t at = uri.rfind('@'); at != std::string_view::npos && colon < at) {
    secrets.emplace_back(uri.substr(colon + 1, at - colon - 1));
  }
  for (size_t equals = uri.find('='); equals != std::string_view::npos; equals = uri.find('=', equals + 1)) {
    const size_t start = uri.find_last_of("?&; ", equals) + 1;
    // Where it ends is not sure, since it may hold a separator.
    if (names_secret(uri.substr(start, equals - start))) secrets.emplace_back(uri.substr(equals + 1));
  }
}

}  // namespace

std::pair<std::string, std::string> split_target(const std::string& name, const std::string& target) {
  const size_t colon = std::min(target.find(':', kPrefix.size()), target.size());
  std::string driver = target.substr(kPrefix.size(), colon - kPrefix.size());
  std::string uri = target.substr(std::min(colon + 1, target.size()));
  if (driver.empty() || driver.starts_with("//") || driver.find_first_of("=@") != std::string::npos ||
      uri.starts_with("//")) {
    throw UsageError(fmt::format(
        "the target of source {} must be adbc:DRIVER:URI, as in adbc:postgresql:postgresql://HOST/DATABASE.",
        quote_name(name)));
  }
  return {std::move(driver), std::move(uri)};
}

Source::Source(std::string source_name, const std::string& target, const Configuration& settings)
    : name(std::move(source_name)) {
  std::tie(driver, uri) = split_target(name, target);
  const Configuration own = settings.source(name);
  for (const std::string& option : own.keys_after(std::string(kOptions))) {
    if (option == "driver") throw UsageError(key("options.driver") + " cannot be set. The target names the driver.");
    options[option] = own.text(std::string(kOptions) + option);
  }
  exact_types = words_of(*this, own, "exact_types", {"integer", "decimal", "double", "text", "date", "timestamp"});
  exact_operators = words_of(*this, own, "exact_operators", {"filter", "limit", "sort", "join", "aggregate", "union"});
  column_types = parse_column_overrides(name, own.text("column_types"));
  quote = own.text("name_quotes") == "backticks" ? "`" : "\"";
  statement_timeout = own.duration("statement_timeout");
}

std::string Source::scrubbed(std::string message) const {
  std::vector<std::string> secrets;
  add_secrets_in(uri, secrets);
  for (const auto& [option, value] : options) {
    names_secret(option) ? secrets.push_back(value) : add_secrets_in(value, secrets);
  }
  // A driver that misreads a URI quotes whatever lies between two of its separators.
  for (size_t i = 0, whole = secrets.size(); i < whole; ++i) {
    std::string secret = secrets[i];
    secrets.push_back(percent_decoded(secret).value_or(secret));
    std::ranges::replace_if(
        secret, [](char c) { return std::string_view("/?@:&;=#,' ").find(c) != std::string_view::npos; }, ',');
    std::ranges::copy_if(split(secret, ','), std::back_inserter(secrets),
                         [](const std::string& piece) { return piece.size() >= kShortestPiece; });
  }
  std::ranges::sort(secrets, std::greater(), &std::string::size);
  for (const std::string& secret : secrets) {
    if (!secret.empty()) message = replace_all(message, secret, "***");
  }
  return printable(replace_all(trim(mended_utf8(message)), "\n", " "));
}

}  // namespace dalang::adbc
