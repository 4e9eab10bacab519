#include "direct_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::postgres {
namespace {

/// The attached sources, and the kinds of clusters.
std::vector<std::string> engine_names(const Configuration& settings) {
  std::vector<std::string> names;
  for (const std::string& key : settings.keys_after("")) {
    const std::vector<std::string> parts = split(key, '.');
    if (parts.size() == 3 && parts[0] == "sources" && parts[2] == "target") names.push_back(parts[1]);
    if (parts.size() == 2 && parts[1] == "remote") names.push_back(parts[0]);
  }
  return names;
}

std::string engine_named(std::string_view name, const std::string& key, const Configuration& settings) {
  const std::vector<std::string> names = engine_names(settings);
  const auto found = std::ranges::find_if(names, [&](const auto& own) { return equals_ignoring_case(own, name); });
  if (found != names.end()) return *found;
  throw UsageError(printable(fmt::format("{}: {} is neither an attached source nor a kind of cluster.{}", key,
                                         quote_name(name), did_you_mean(name, names))));
}

bool is_port(std::string_view text) {
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  return error == std::errc() && end == text.data() + text.size() && port != 0;
}

std::optional<DirectAccess::Address> parse_address(std::string_view text) {
  const bool is_bracketed = text.starts_with('[');
  const size_t end = is_bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view host = is_bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(is_bracketed ? end + 1 : end);
  if (host.empty() || to_lower(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") != std::string::npos)
    return std::nullopt;
  if (rest.empty()) return DirectAccess::Address{std::string(host), ""};
  if (rest[0] != ':' || !is_port(rest.substr(1))) return std::nullopt;
  return DirectAccess::Address{std::string(host), std::string(rest.substr(1))};
}

}  // namespace

std::vector<SettingSpec> direct_settings() {
  using enum SettingSpec::Kind;
  return {
      {"share_credentials_with", Text, "", "The sources and clusters that may connect to it in our name: NAME, ..."},
      {"direct", Choice, "cheaper", "When those do so", {"cheaper", "always"}},
      {"direct_address", Text, "", "Where they reach it, if not where we do: [NAME=]HOST[:PORT], ..."},
      {"direct_root_certificate", Text, "", "The path of its root certificate on their machines, if not ours"},
      {"direct_bandwidth", Bytes, "1GB", "What the link between it and them carries in a second", {}, 1},
  };
}

DirectAccess direct_access(const std::string& source, const Configuration& settings) {
  const Configuration own = settings.source(source);
  const auto key = [&](const std::string& setting) { return Source{.name = source}.key(setting); };
  DirectAccess access{.is_preferred = own.text("direct") == "always",
                      .root_certificate = own.text("direct_root_certificate"),
                      .ns_per_byte = 1e9 / static_cast<double>(own.bytes("direct_bandwidth"))};
  for (const std::string& name : split(own.text("share_credentials_with"), ',')) {
    access.engines.insert(engine_named(name, key("share_credentials_with"), settings));
  }
  for (const std::string_view entry : split(own.text("direct_address"), ',')) {
    const size_t equals = entry.find('=');
    const bool is_for_all = equals == std::string_view::npos;
    const auto address = parse_address(is_for_all ? entry : trim(entry.substr(equals + 1)));
    // It may be a URL with a password, so the message does not quote it.
    if (!address || entry.find_first_of("/@") != std::string_view::npos) {
      throw UsageError(key("direct_address") + ": expected HOST, HOST:PORT or NAME=HOST:PORT, with commas between.");
    }
    const auto engine = is_for_all ? "" : engine_named(trim(entry.substr(0, equals)), key("direct_address"), settings);
    access.addresses[engine] = *address;
  }
  return access;
}

}  // namespace dalang::postgres
