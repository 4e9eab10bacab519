#include "errors.h"

#include <fmt/format.h>

#include <array>

#include "dalang/platform/platform.h"
#include "dalang/text.h"
#include "guards.h"
#include "unfit.h"

namespace dalang::postgres {
namespace {

struct Advice {
  std::string_view symptom;
  std::string_view fix;
  bool may_pass = false;
};

constexpr std::string_view kGivePassword = "Give the right password in the URL, in PGPASSWORD or in ~/.pgpass.";

// libpq has no codes for failures to connect. The first match counts.
constexpr auto kConnectAdvice = std::to_array<Advice>({
    {"password", kGivePassword},
    {"pg_hba.conf", "The server's pg_hba.conf must let this role in from this host."},
    {"does not exist", "Check the names in the URL."},
    {"too many", "Try again when the server has a connection to spare.", true},
    {"connection slots", "Try again when the server has a connection to spare.", true},
    {"permission denied", "The role needs the CONNECT privilege on the database."},
    {"Temporary failure", "Check the host name in the URL, and the name service.", true},
    {"host name", "Check the host name in the URL."},
    {"SSL", "Check sslmode and the certificates."},
    {"ssl", "Check sslmode and the certificates."},
    {"", "Check the host and the port, and that the server is running.", true},
});

/// libpq writes a line for each attempt, and indented hints of its own.
std::string reasons(std::string_view message) {
  std::vector<std::string> lines;
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(line.size() + 1, message.size()));
    if (line.empty() || line[0] == '\t') continue;
    std::string text = replace_all(replace_all(line, "FATAL:  ", ""), "fe_sendauth: ", "");
    if (lines.empty() || lines.back() != text) lines.push_back(std::move(text));
  }
  return printable(join(lines, "; "));
}

/// A bare @ or / in a password ends it early, and its rest would show in messages as a host, port or database.
bool has_cut_password(std::string_view url) {
  const std::string_view rest = url.substr(url.find("//") + 2);
  const size_t end = rest.find_first_of("@/");
  return end != std::string_view::npos && rest.find(':') < end && rest.find('@', end + 1) < rest.find('?', end);
}

/// After a wrong separator, as in `/shop&password=x`, a password is part of a value that messages would show.
bool has_stray_password(const PQconninfoOption* option) {
  for (; option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    if (option->val == nullptr || key.ends_with("password") || key == "options") continue;
    if (to_lower(option->val).find("password=") != std::string::npos) return true;
  }
  return false;
}

/// The feature without which the statement would not have failed so, or null.
const char* feature_to_blame(std::string_view state, std::string_view function, std::string_view detail) {
  if (function == "float_overflow_error" || function == "float_underflow_error") return feature::kFloatArithmetic;
  if (state == "22008") return feature::kDateArithmetic;
  if (state == "22003" && function.starts_with("numeric_int8")) return feature::kWideDecimals;
  // A HUGEINT may be somewhat larger than the numeric(38,0) that checks it.
  if (state == "22003" && detail.find("10^38") != std::string_view::npos) return feature::kWideDecimals;
  const bool in_array = function.starts_with("accumArrayResult") || function == "construct_md_array";
  if ((state == "54000" && in_array) || function == "MemoryContextSizeFailure") return feature::kGroupArrays;
  return nullptr;
}

/// Whether another session has made a table of the name that we were making. We look for the name first.
bool lost_race_to_create(std::string_view state, std::string_view constraint) {
  return state == "42P07" || constraint == "pg_type_typname_nsp_index" || constraint == "pg_class_relname_nsp_index";
}

/// Serialization failures and deadlocks, a foreign server that is away, a lock, a time-out, and a server that is short
/// of memory or connections.
bool may_pass(std::string_view state) {
  return state == "40001" || state == "40P01" || (state.starts_with("08") && state != "08P01") || state == "55P03" ||
         state == "57014" || state == "53200" || state == "53300";
}

std::string statement_advice(const Source& source, std::string_view state) {
  if (state == "40001" || state == "40P01") return " Another session was in the way. Run the job again.";
  if (state == "55P03") return fmt::format(" Try again later, or raise {}.", source.key("lock_timeout"));
  if (state == "57014") return fmt::format(" To allow more time, set {}.", source.key("statement_timeout"));
  if (state == "42501") return " Grant the privilege, or connect as another role.";
  if (state == "53400") return fmt::format(" To do less on the server, set {}=filters.", source.key("pushdown"));
  return "";
}

}  // namespace

void check_url(const Source& source) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(source.url.c_str(), nullptr), PQconninfoFree);
  if (options && !has_cut_password(source.url) && !has_stray_password(options.get())) return;
  throw SourceError(
      fmt::format("the URL of source {} is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?KEY=VALUE "
                  "with libpq's keys, and percent-encode special characters: @ is %40, / is %2F and % is %25.",
                  quote_name(source.name)));
}

void throw_connect_failure(const Source& source, const PGconn& connection) {
  const std::string reason = reasons(PQerrorMessage(&connection));
  const auto* advice = std::ranges::find_if(
      kConnectAdvice, [&](const Advice& entry) { return reason.find(entry.symptom) != std::string::npos; });
  const auto message = fmt::format("cannot connect to source {}: {}. {}", quote_name(source.name), reason, advice->fix);
  if (advice->may_pass) throw TransientError(message);
  throw SourceError(message);
}

void throw_connect_timeout(const Source& source) {
  throw TransientError(
      fmt::format("cannot connect to source {}: no answer in time. Check the host and the port, or raise {}.",
                  quote_name(source.name), source.key("connect_timeout")));
}

void throw_lost_connection(const Source& source, std::string_view reason) {
  throw LostConnection(fmt::format("lost the connection to source {}: {}. Run the query again once the server is up.",
                                   quote_name(source.name), reasons(reason)));
}

void throw_statement_failure(const Source& source, const PGresult& result) {
  const auto field = [&](int code) -> std::string_view {
    const char* text = PQresultErrorField(&result, code);
    return text != nullptr ? text : "";
  };
  const std::string_view state = field(PG_DIAG_SQLSTATE);
  if (state.empty()) throw_lost_connection(source, PQresultErrorMessage(&result));
  if (field(PG_DIAG_SEVERITY_NONLOCALIZED) == "FATAL") throw_lost_connection(source, field(PG_DIAG_MESSAGE_PRIMARY));
  throw_if_guard(source, state, field(PG_DIAG_MESSAGE_PRIMARY));
  throw_if_unfit(source, field(PG_DIAG_MESSAGE_PRIMARY));

  // With a context, it is a trigger or a function that made the table.
  if (lost_race_to_create(state, field(PG_DIAG_CONSTRAINT_NAME)) && field(PG_DIAG_CONTEXT).empty()) {
    throw TransientError(fmt::format("source {}: another session has just created the table. Run the job again.",
                                     quote_name(source.name)));
  }

  // The last is a RAISE, as in a trigger.
  const bool in_data =
      state.starts_with("21") || state.starts_with("22") || state.starts_with("23") || state == "P0001";
  std::string text(field(PG_DIAG_MESSAGE_PRIMARY));
  // The last line of the context names the row and the column.
  const std::string_view context = field(PG_DIAG_CONTEXT);
  const std::string_view place = context.substr(context.rfind('\n') + 1);
  if (in_data && place.starts_with("COPY ")) text += fmt::format(" ({})", place);
  text += ".";
  if (in_data && !field(PG_DIAG_MESSAGE_DETAIL).empty()) text += fmt::format(" {}", field(PG_DIAG_MESSAGE_DETAIL));
  // Why a foreign server cannot be reached, what depends on a table or a column, and how to fill a materialized view.
  if (state == "08001" || state == "2BP01" || state == "0A000") {
    text += fmt::format(" {}", reasons(field(PG_DIAG_MESSAGE_DETAIL)));
  }
  if (state == "55000") text += fmt::format(" {}", field(PG_DIAG_MESSAGE_HINT));
  const std::string message =
      fmt::format("source {}: {}{}", quote_name(source.name), printable(trim(text)), statement_advice(source, state));
  const char* feature = feature_to_blame(state, field(PG_DIAG_SOURCE_FUNCTION), field(PG_DIAG_MESSAGE_DETAIL));
  if (feature != nullptr && source.allows(feature)) throw Declined(source.name, feature, message);
  if (in_data) throw DataError(message);
  if (may_pass(state)) throw TransientError(message);
  throw SourceError(message);
}

}  // namespace dalang::postgres
