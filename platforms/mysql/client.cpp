#include "client.h"

#include <dlfcn.h>
#include <errmsg.h>
#include <poll.h>

#include <filesystem>

#include "errors.h"

namespace dalang::mysql {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPollMs = 20;
/// The login runs on a stack of its own, and resolving a name or checking a certificate needs much of it.
constexpr size_t kLoginStackBytes = 1 << 20;
constexpr unsigned kLargestPacket = 1U << 30;
/// The ways to log in that do not show the password to whoever answers.
constexpr auto kHashedLogins = "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec";

/// The library's own idea of where its login plugins are does not move with it.
const std::string& plugin_folder() {
  static const std::string folder = [] {
    Dl_info library{};
    if (dladdr(mysql_get_client_info(), &library) == 0 || library.dli_fname == nullptr) return std::string();
    const auto beside = std::filesystem::path(library.dli_fname).parent_path() / "plugin";
    std::error_code error;
    return std::filesystem::exists(beside / "caching_sha2_password.so", error) ? beside.string() : std::string();
  }();
  return folder;
}

/// The connection that this thread is logging in on.
thread_local MYSQL* logging_in = nullptr;

/// The handshake has noted what it found wrong, and the login would fail on that.
int accept_any_certificate(void* /*tls*/, unsigned /*checks*/) {
  logging_in->net.tls_verify_status = MARIADB_TLS_VERIFY_OK;
  return 0;
}

void set_tls(MYSQL* handle, const ServerUrl& url) {
  const auto set_path = [&](mysql_option option, const std::string& path) {
    if (!path.empty()) mysql_optionsv(handle, option, path.c_str());
  };
  const my_bool wanted = url.tls != TlsMode::Disabled ? 1 : 0;
  // Unless it is to verify, the library logs in without TLS where the server offers none.
  const my_bool needed = url.tls >= TlsMode::Required ? 1 : 0;
  mysql_optionsv(handle, MYSQL_OPT_SSL_ENFORCE, &wanted);
  mysql_optionsv(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &needed);
  if (url.tls == TlsMode::Disabled) return;
  if (url.tls == TlsMode::Required) {
    mysql_optionsv(handle, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, accept_any_certificate);
  }
  set_path(MYSQL_OPT_SSL_CA, url.tls_ca);
  set_path(MYSQL_OPT_SSL_CERT, url.tls_cert);
  set_path(MYSQL_OPT_SSL_KEY, url.tls_key);
}

void set_options(MYSQL* handle, const ServerUrl& url, unsigned answer_seconds) {
  // With LOAD DATA LOCAL, a server could ask for any of the user's files in answer to any statement.
  const unsigned local_files = 0;
  const unsigned protocol = url.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  const size_t packet = kLargestPacket;
  mysql_optionsv(handle, MYSQL_OPT_LOCAL_INFILE, &local_files);
  mysql_optionsv(handle, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_optionsv(handle, MYSQL_OPT_NONBLOCK, &kLoginStackBytes);
  mysql_optionsv(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &packet);
  mysql_optionsv(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "dalang");
  if (answer_seconds != 0) mysql_optionsv(handle, MYSQL_OPT_READ_TIMEOUT, &answer_seconds);
  if (!plugin_folder().empty()) mysql_optionsv(handle, MYSQL_PLUGIN_DIR, plugin_folder().c_str());
  if (url.tls != TlsMode::Verified && url.socket.empty()) {
    mysql_optionsv(handle, MARIADB_OPT_RESTRICTED_AUTH, kHashedLogins);
  }
  set_tls(handle, url);
}

/// What of `wanted` the socket is ready for, after a short wait.
int ready_for(MYSQL* handle, int wanted) {
  pollfd socket{.fd = static_cast<int>(mysql_get_socket(handle))};
  if ((wanted & MYSQL_WAIT_READ) != 0) socket.events |= POLLIN;
  if ((wanted & MYSQL_WAIT_WRITE) != 0) socket.events |= POLLOUT;
  return poll(&socket, 1, kPollMs) > 0 ? wanted & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE) : 0;
}

}  // namespace

ClientHandle log_in(const Source& source, const std::stop_token& stop, unsigned answer_seconds) {
  [[maybe_unused]] static const int initialized = mysql_library_init(0, nullptr, nullptr);
  const ServerUrl& url = source.url;
  ClientHandle handle(mysql_init(nullptr), mysql_close);
  if (!handle) throw std::bad_alloc();
  set_options(handle.get(), url, answer_seconds);
  logging_in = handle.get();

  const auto or_null = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
  const auto start = Clock::now();
  bool is_late = false;
  MYSQL* connected = nullptr;
  int wanted = mysql_real_connect_start(&connected, handle.get(), url.socket.empty() ? url.host.c_str() : "localhost",
                                        or_null(url.user), or_null(url.password), url.database.c_str(), url.port,
                                        or_null(url.socket), 0);
  while (wanted != 0) {
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
    is_late = source.connect_timeout.count() > 0 && waited > source.connect_timeout;
    // Told of a time-out, the library unwinds and frees what it has.
    const int event = is_late || stop.stop_requested() ? MYSQL_WAIT_TIMEOUT : ready_for(handle.get(), wanted);
    if (event != 0) wanted = mysql_real_connect_cont(&connected, handle.get(), event);
  }
  if (stop.stop_requested()) throw Cancelled();
  if (connected != nullptr) return handle;
  if (is_late) throw_connect_error(source, CR_CONN_HOST_ERROR, "no answer within " + source.key("connect_timeout"));
  throw_connect_error(source, mysql_errno(handle.get()), mysql_error(handle.get()));
}

}  // namespace dalang::mysql
