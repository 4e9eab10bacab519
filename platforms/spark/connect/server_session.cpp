#include "server_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "dalang/error.h"

namespace dalang::spark {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::milliseconds;

constexpr Time kLongestPause = 2s;

/// What Spark attaches to a failed call. It is empty if Spark's own code did not fail it.
std::map<std::string, std::string> metadata_of(const RpcStatus& status) {
  std::map<std::string, std::string> metadata;
  wire::ErrorStatus details;
  if (!details.ParseFromString(status.details)) return metadata;
  for (const wire::Pair& detail : details.details()) {
    wire::ErrorInfo info;
    if (!detail.key().ends_with("google.rpc.ErrorInfo") || !info.ParseFromString(detail.value())) continue;
    for (const wire::Pair& pair : info.metadata()) metadata[pair.key()] = pair.value();
  }
  return metadata;
}

}  // namespace

std::string random_uuid() {
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-4{:03x}-a{:03x}-{:04x}{:08x}", random(), random() & 0xffff, random() & 0xfff,
                     random() & 0xfff, random() & 0xffff, random());
}

std::string error_class_of(const RpcStatus& status) { return metadata_of(status)["errorClass"]; }

void add_pairs(const std::map<std::string, std::string>& pairs, google::protobuf::RepeatedPtrField<wire::Pair>& to) {
  for (const auto& [key, value] : pairs) {
    wire::Pair& pair = *to.Add();
    pair.set_key(key);
    pair.set_value(value);
  }
}

void pause(Time time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  if (stop.stop_requested()) throw Cancelled();
}

ServerSession::ServerSession(ClientOptions options) : options_(std::move(options)), transport_(options_) {
  secrets_.add(options_.address.token);
  secrets_.add_among(options_.address.headers);
  secrets_.add_among(options_.settings);
  janitor_ = std::jthread([this](const std::stop_token& stop) { do_chores(stop); });
}

ServerSession::~ServerSession() {
  janitor_.request_stop();
  janitor_.join();
  // This also stops its queries, and drops its views, files and checkpoints.
  if (may_exist_) try_call("ReleaseSession", request<wire::EndSessionRequest>(), nullptr, {}, kTidyingTime);
}

void ServerSession::open(const std::stop_token& stop) {
  auto config = request<wire::ConfigRequest>();
  add_pairs(options_.settings, *config.mutable_operation()->mutable_set()->mutable_pairs());
  wire::ConfigResponse response;
  may_exist_ = true;
  const RpcStatus status = try_call("Config", config, &response, stop);
  may_exist_ = !status.is_lost();
  if (!status.ok()) fail(status, stop);
  server_id_ = response.server_session();
}

bool ServerSession::is_alive(const std::stop_token& stop) {
  auto config = request<wire::ConfigRequest>();
  config.mutable_operation()->mutable_get();
  RpcStatus status = try_call("Config", config, nullptr, stop);
  // An idle connection may have been cut, with no harm to the session.
  if (status.code == RpcStatus::Code::Dropped) status = try_call("Config", config, nullptr, stop);
  return status.ok();
}

RpcStatus ServerSession::try_call(std::string_view method, const Message& request, Message* response,
                                  const std::stop_token& stop, Time limit) {
  const auto rpc = transport_.start(method, stop, limit);
  std::string answer;
  if (rpc->write(request.SerializeAsString(), /*is_last=*/true)) rpc->read(answer);
  RpcStatus status = rpc->finish();
  if (!status.ok()) return status;
  if (response != nullptr && !response->ParseFromString(answer)) return {RpcStatus::Code::Failed, "a damaged answer"};
  return status;
}

void ServerSession::call(std::string_view method, const Message& request, Message* response,
                         const std::stop_token& stop) {
  keep_trying([&] { return try_call(method, request, response, stop); }, stop);
}

void ServerSession::keep_trying(const std::function<RpcStatus()>& attempt, const std::stop_token& stop) {
  Outage outage(*this);
  for (RpcStatus status = attempt(); !status.ok(); status = attempt()) {
    if (!status.is_lost()) fail(status, stop);
    outage.endure(status, stop);
  }
}

void ServerSession::Outage::endure(const RpcStatus& status, const std::stop_token& stop) {
  if (!since_) since_ = Clock::now();
  const auto lasted = std::chrono::duration_cast<Time>(Clock::now() - *since_);
  const Time left = session_.options_.reconnect_timeout - lasted;
  if (left <= Time()) {
    throw TransientError(
        fmt::format("lost the connection to Spark at {}, and could not make a new one within "
                    "spark.reconnect_timeout: {}.",
                    session_.options_.address.text(), reason_for_loss(status, session_.secrets_)));
  }
  pause(std::min({lasted / 2 + 10ms, kLongestPause, left}), stop);
}

void ServerSession::fail(const RpcStatus& status, const std::stop_token& stop) {
  auto metadata = metadata_of(status);
  if (metadata.empty()) throw_call_error(status, options_, secrets_);

  // The status has only the start of the outermost message, which for a failed task is seldom the telling one.
  std::vector<FailureCause> causes;
  if (metadata.contains("errorId")) {
    auto question = request<wire::CausesRequest>();
    question.set_error(metadata["errorId"]);
    wire::CausesResponse answer;
    try_call("FetchErrorDetails", question, &answer, stop);
    for (const auto& cause : answer.causes()) {
      causes.push_back({cause.message(), cause.condition().error_class(), cause.condition().sql_state(),
                        cause.java_classes().empty() ? "" : cause.java_classes(0)});
    }
  }
  if (causes.empty()) causes.push_back({status.message, metadata["errorClass"], metadata["sqlState"]});
  throw_failure(std::move(causes), secrets_);
}

void ServerSession::later(std::function<void(const std::stop_token&)> chore) {
  const std::lock_guard lock(mutex_);
  chores_.push_back(std::move(chore));
  has_chores_.notify_one();
}

void ServerSession::do_chores(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_chores_.wait(lock, stop, [&] { return !chores_.empty(); }) && !stop.stop_requested()) {
    const auto chore = std::move(chores_.front());
    chores_.pop_front();
    lock.unlock();
    try {
      chore(stop);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the session's end drops what a chore could not
    }
    lock.lock();
  }
}

}  // namespace dalang::spark
