#include "transport.h"

#include <absl/log/globals.h>
#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <sstream>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::spark {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::milliseconds;

constexpr std::string_view kService = "/spark.connect.SparkConnectService/";
/// Any answer shows that the server is there, also that it has no such service. gRPC's own pings would not do, since
/// servers hang up on a client that sends more than one in five minutes.
constexpr const char* kHealthCheck = "/grpc.health.v1.Health/Check";
constexpr Time kLongestQuiet = 10s;
/// The server can send only its last 10 MB again after a dropped connection, so less must be on the way.
constexpr int kWindowBytes = 4 << 20;
/// An error's message travels in the trailers.
constexpr int kMostTrailerBytes = 1 << 20;

pid_t start_grpc() {
  // Its log would say again on standard error what our errors say.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  grpc_init();  // It is never shut down, which would race with the end of the process.
  return ::getpid();
}

std::string read_authorities(const std::string& file) {
  std::ostringstream text;
  if (const std::ifstream stream(file); stream) text << stream.rdbuf();
  if (text.view().find("-----BEGIN CERTIFICATE-----") == std::string_view::npos) {
    throw UsageError(fmt::format("spark.ca_file must be a readable file of PEM certificates, and {} is not.",
                                 quote_text(printable(file))));
  }
  return std::move(text).str();
}

std::shared_ptr<grpc::Channel> make_channel(const ServerAddress& address, const std::string& authorities) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, kMostTrailerBytes);
  arguments.SetInt(GRPC_ARG_ABSOLUTE_MAX_METADATA_SIZE, kMostTrailerBytes);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Channels would share one connection otherwise, and so a broken one's wait before it is tried again.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (address.is_loopback) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto credentials =
      address.tls ? grpc::SslCredentials({.pem_root_certs = authorities}) : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel("dns:///" + address.text(), credentials, arguments);
}

RpcStatus::Code code_of(const grpc::Status& status) {
  using enum RpcStatus::Code;
  switch (status.error_code()) {
    case grpc::StatusCode::OK:
      return Ok;
    case grpc::StatusCode::UNAVAILABLE:
    case grpc::StatusCode::CANCELLED:
      return Dropped;
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return Silent;
    case grpc::StatusCode::UNAUTHENTICATED:
    case grpc::StatusCode::PERMISSION_DENIED:
      return Unauthenticated;
    case grpc::StatusCode::UNIMPLEMENTED:
      return Unimplemented;
    case grpc::StatusCode::RESOURCE_EXHAUSTED:
      return TooLarge;
    default:
      // A gateway resets the streams that it finds too long.
      return status.error_details().empty() && status.error_message().find("RST_STREAM") != std::string::npos ? Dropped
                                                                                                              : Failed;
  }
}

}  // namespace

bool is_in_fork() {
  static const pid_t kLoader = start_grpc();
  return kLoader != ::getpid();
}

struct Transport::Connection {
  explicit Connection(const std::shared_ptr<grpc::Channel>& channel) : stub(channel) {}
  grpc::GenericStub stub;
  std::atomic<bool> is_lost = false;
};

class Transport::Call final : public Rpc {
 public:
  Call(Transport& transport, std::shared_ptr<Connection> connection, const std::string& method,
       const std::stop_token& stop, Time limit)
      : transport_(transport),
        connection_(std::move(connection)),
        stop_(stop),
        is_limited_(limit != Time()),
        hang_up_(stop, [this] { context_.TryCancel(); }) {
    const ServerAddress& address = transport.address_;
    if (!address.token.empty()) context_.AddMetadata("authorization", "Bearer " + address.token);
    for (const auto& [name, value] : address.headers) context_.AddMetadata(name, value);
    if (is_limited_) context_.set_deadline(std::chrono::system_clock::now() + limit);
    stream_ = connection_->stub.PrepareCall(&context_, method, &queue_);
    stream_->StartCall(this);
    is_pending_ = true;
  }

  ~Call() override {
    context_.TryCancel();
    void* tag = nullptr;
    bool ok = false;
    if (is_pending_) queue_.Next(&tag, &ok);
    if (!is_finished_) {
      stream_->Finish(&status_, this);
      queue_.Next(&tag, &ok);
    }
    queue_.Shutdown();
    while (queue_.Next(&tag, &ok)) {
    }
  }

  bool write(const std::string& message, bool is_last) override {
    if (is_pending_ && !await()) return false;
    const grpc::Slice slice(message);
    grpc::WriteOptions options;
    if (is_last) options.set_last_message();
    stream_->Write(grpc::ByteBuffer(&slice, 1), options, this);
    return await();
  }

  bool read(std::string& message) override {
    if (is_pending_ && !await()) return false;
    stream_->Read(&received_, this);
    std::vector<grpc::Slice> slices;
    if (!await() || !received_.Dump(&slices).ok()) return false;
    message.clear();
    for (const auto& slice : slices) message.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    return true;
  }

  RpcStatus finish() override {
    if (is_pending_) await();
    is_finished_ = true;
    stream_->Finish(&status_, this);
    await();
    RpcStatus status{is_silent_ ? RpcStatus::Code::Silent : code_of(status_), status_.error_message(),
                     status_.error_details()};
    if (status.is_lost()) connection_->is_lost = true;
    return status;
  }

 private:
  /// Waits for the one operation that is under way, and tells whether it went well.
  bool await() {
    is_pending_ = true;
    const Time timeout = transport_.connect_timeout_;
    const Time quiet = timeout == Time() ? kLongestQuiet : std::min(timeout / 2, kLongestQuiet);
    void* tag = nullptr;
    bool ok = false;
    while (queue_.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + quiet) == grpc::CompletionQueue::TIMEOUT) {
      if (is_limited_ || is_silent_ || transport_.answers(connection_, stop_)) continue;
      is_silent_ = true;
      context_.TryCancel();
    }
    is_pending_ = false;
    if (stop_.stop_requested()) throw Cancelled();
    return ok;
  }

  Transport& transport_;
  const std::shared_ptr<Connection> connection_;
  const std::stop_token stop_;
  const bool is_limited_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> hang_up_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer received_;
  grpc::Status status_;
  bool is_pending_ = false;
  bool is_finished_ = false;
  bool is_silent_ = false;
};

Transport::Transport(const ClientOptions& options)
    : address_(options.address), connect_timeout_(options.connect_timeout) {
  if (is_in_fork()) {
    throw UsageError(
        "this process is a fork of one that has connected to Spark, and gRPC does not survive a fork. Start it in "
        "another way, such as by multiprocessing's \"spawn\", or fork before Spark is first used.");
  }
  if (address_.tls && !options.ca_file.empty()) authorities_ = read_authorities(options.ca_file);
}

Transport::~Transport() = default;

std::unique_ptr<Rpc> Transport::start(std::string_view method, const std::stop_token& stop, Time limit) {
  if (stop.stop_requested()) throw Cancelled();
  return std::make_unique<Call>(*this, connection(), fmt::format("{}{}", kService, method), stop, limit);
}

std::shared_ptr<Transport::Connection> Transport::connection() {
  const std::lock_guard lock(mutex_);
  if (!connection_ || connection_->is_lost) {
    connection_ = std::make_shared<Connection>(make_channel(address_, authorities_));
  }
  return connection_;
}

bool Transport::answers(const std::shared_ptr<Connection>& connection, const std::stop_token& stop) {
  if (connect_timeout_ == Time()) return true;
  Call call(*this, connection, kHealthCheck, stop, std::max(connect_timeout_ / 2, Time(1)));
  std::string answer;
  if (call.write({}, /*is_last=*/true)) call.read(answer);
  return !call.finish().is_lost();
}

}  // namespace dalang::spark
