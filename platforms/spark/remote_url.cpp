#include "remote_url.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "dalang/error.h"
#include "dalang/percent_encoding.h"
#include "dalang/text.h"
#include "dalang/version.h"

namespace dalang::spark {
namespace {

constexpr std::string_view kScheme = "sc://";
constexpr int kDefaultPort = 15002;
constexpr int kLastPort = 65535;

[[noreturn]] void reject(std::string_view problem) {
  throw UsageError(fmt::format("spark.remote {}. It has the form sc://HOST:PORT/;NAME=VALUE;NAME=VALUE", problem));
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_plain_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && std::ranges::all_of(name, is_plain);
}

bool fits_header(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; });
}

void read_host(std::string_view host, ServerAddress& address) {
  address.host = to_lower(host);
  if (host.starts_with('[') && host.ends_with(']')) {
    in6_addr numbers{};
    const std::string inside(host.substr(1, host.size() - 2));
    if (inet_pton(AF_INET6, inside.c_str(), &numbers) != 1) reject("has no valid IPv6 address between its brackets");
    address.is_loopback = IN6_IS_ADDR_LOOPBACK(&numbers);
    return;
  }
  if (!is_plain_name(host)) reject("names no valid host");
  in_addr numbers{};
  const bool is_numeric = inet_pton(AF_INET, address.host.c_str(), &numbers) == 1;
  address.is_loopback =
      is_numeric ? ntohl(numbers.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET : address.host == "localhost";
}

void read_authority(std::string_view authority, ServerAddress& address) {
  if (authority.find('@') != std::string_view::npos) reject("takes no login before its host");
  address.port = kDefaultPort;
  if (const size_t colon = authority.rfind(':'); colon != std::string_view::npos && !authority.ends_with(']')) {
    const char* end = authority.data() + authority.size();
    const auto [stop, error] = std::from_chars(authority.data() + colon + 1, end, address.port);
    if (error != std::errc() || stop != end || address.port < 1 || address.port > kLastPort)
      reject("has no valid port");
    authority = authority.substr(0, colon);
  }
  read_host(authority, address);
}

std::map<std::string, std::string> read_parameters(std::string_view text) {
  if (text.starts_with('/')) text.remove_prefix(1);
  if (!text.empty() && !text.starts_with(';')) reject("takes no path");
  std::map<std::string, std::string> parameters;
  for (const std::string& parameter : split(text, ';')) {
    const size_t equals = parameter.find('=');
    const std::string name = to_lower(parameter.substr(0, equals));
    if (equals == std::string::npos || !is_plain_name(name)) reject("has a parameter that is not NAME=VALUE");
    const auto value = percent_decoded(std::string_view(parameter).substr(equals + 1));
    if (!value) reject("has a % that two hexadecimal digits do not follow");
    parameters[name] = *value;
  }
  return parameters;
}

}  // namespace

ServerAddress parse_remote(std::string_view url, const std::string& token) {
  if (!url.starts_with(kScheme)) reject("must start with sc://");
  url.remove_prefix(kScheme.size());
  const size_t end = std::min(url.find_first_of("/;"), url.size());
  ServerAddress address;
  read_authority(url.substr(0, end), address);

  auto parameters = read_parameters(url.substr(end));
  const auto take = [&](const std::string& name, const std::string& otherwise) {
    const auto found = parameters.extract(name);
    return found ? found.mapped() : otherwise;
  };
  address.token = take("token", token.empty() ? variable("SPARK_CONNECT_AUTHENTICATE_TOKEN") : token);
  address.user_id = take("user_id", variable("USER"));
  address.user_agent = take("user_agent", "dalang/" DALANG_VERSION);
  if (!is_utf8(address.user_id) || !is_utf8(address.user_agent))
    reject("has a user_id or user_agent that is not UTF-8");
  if (!fits_header(address.token)) throw UsageError("the token for Spark must be printable ASCII, on one line.");

  const bool needs_tls = !address.token.empty() && !address.is_loopback;
  const std::string use_ssl = to_lower(take("use_ssl", needs_tls ? "true" : "false"));
  if (use_ssl != "true" && use_ssl != "false") reject("has a use_ssl that is neither true nor false");
  address.tls = use_ssl == "true";
  if (needs_tls && !address.tls) {
    throw UsageError("spark.remote has use_ssl=false, but a token is never sent in clear to another machine.");
  }

  if (parameters.contains("session_id")) {
    throw UsageError("spark.remote takes no session_id, because dalang changes its session's settings and ends it.");
  }
  // All others are headers, as a gateway in front of the server may want.
  for (const auto& [name, value] : parameters) {
    if (!fits_header(value) || name.starts_with("grpc-")) reject("has a parameter that cannot be sent as a header");
  }
  if (parameters.contains("authorization") && !address.tls && !address.is_loopback) {
    throw UsageError("spark.remote needs use_ssl=true, since a token is never sent in clear to another machine.");
  }
  address.headers = std::move(parameters);
  return address;
}

}  // namespace dalang::spark
