#include "execution.h"

#include "dalang/error.h"

namespace dalang::spark {
namespace {

using namespace std::chrono_literals;

/// Small beside what the server keeps for sending again.
constexpr int64_t kChunkBytes = 1 << 20;
constexpr size_t kBytesBetweenReleases = 8 << 20;
constexpr int kInterruptByOperation = 3;
constexpr int kInterruptTries = 5;

class Execution {
 public:
  Execution(ServerSession& session, wire::Plan plan, const std::function<void(wire::ExecuteResponse&)>& take,
            const Watch& watch)
      : session_(session), take_(take), watch_(watch) {
    auto request = session.request<wire::ExecuteRequest>();
    *request.mutable_plan() = std::move(plan);
    request.set_operation(id_);
    request.add_options()->mutable_reattachable()->set_on(true);
    auto& chunked = *request.add_options()->mutable_chunked();
    chunked.set_on(true);
    chunked.set_bytes(kChunkBytes);
    request_ = request.SerializeAsString();
  }

  ~Execution() {
    if (is_running_) interrupt();
    auto release = release_request();
    release.mutable_all();
    send_later(std::move(release));
  }

  void run() {
    // The server also ends a stream in good order every two minutes, and expects the client back.
    for (bool is_sent = false; !is_complete_;) {
      const RpcStatus status =
          is_sent ? follow("ReattachExecute", reattach_request()) : follow("ExecutePlan", request_);
      is_sent = true;
      if (is_complete_ || status.ok()) continue;
      const std::string error = error_class_of(status);
      if (status.is_lost() || error == "INVALID_CURSOR.DISCONNECTED" ||
          error == "INVALID_HANDLE.OPERATION_ALREADY_EXISTS") {
        endure(status);
      } else if (error == "INVALID_HANDLE.OPERATION_NOT_FOUND" && last_response_.empty()) {
        is_sent = false;  // The request itself was lost.
      } else {
        is_running_ = false;
        session_.fail(status, watch_.stop);
      }
    }
  }

 private:
  RpcStatus follow(std::string_view method, const std::string& request) {
    const auto rpc = session_.transport().start(method, watch_.stop);
    is_running_ = true;
    const auto start = std::chrono::steady_clock::now();
    std::string message;
    if (rpc->write(request, /*is_last=*/true)) {
      while (rpc->read(message)) accept(message);
    }
    RpcStatus status = rpc->finish();
    // A query may say nothing between two outages. That the call stayed open shows that the first was over.
    const bool lasted = std::chrono::steady_clock::now() - start >
                        std::max<std::chrono::milliseconds>(session_.options().connect_timeout * 2, 1s);
    if (status.ok() || lasted) outage_.end();
    return status;
  }

  void endure(const RpcStatus& status) {
    try {
      outage_.endure(status, watch_.stop);
    } catch (const TransientError&) {
      is_running_ = false;  // There is no way to tell it. It gives up a query that nobody follows.
      throw;
    }
  }

  void accept(const std::string& message) {
    wire::ExecuteResponse response;
    if (!response.ParseFromString(message)) throw SourceError("Spark sent a damaged answer.");
    outage_.end();
    last_response_ = response.id();
    if (response.has_complete()) {
      is_complete_ = true;
      is_running_ = false;
    }
    if (response.has_progress()) report(response.progress());
    take_(response);

    unreleased_bytes_ += message.size();
    if (unreleased_bytes_ < kBytesBetweenReleases) return;
    unreleased_bytes_ = 0;
    auto release = release_request();
    release.mutable_until()->set_text(last_response_);
    send_later(std::move(release));
  }

  /// Spark plans a query's later stages only once the earlier ones are done, so those that it knows are not all.
  void report(const wire::ExecuteResponse::Progress& progress) {
    double tasks = 1;
    double finished = 0;
    for (const auto& stage : progress.stages()) {
      tasks += static_cast<double>(stage.tasks());
      finished += static_cast<double>(stage.finished_tasks());
    }
    done_ = std::max(done_, finished / tasks);
    if (watch_.progress) watch_.progress(done_);
  }

  std::string reattach_request() const {
    auto request = session_.request<wire::ReattachRequest>();
    request.set_operation(id_);
    if (!last_response_.empty()) request.set_last_response(last_response_);
    return request.SerializeAsString();
  }

  wire::ReleaseRequest release_request() const {
    auto request = session_.request<wire::ReleaseRequest>();
    request.set_operation(id_);
    return request;
  }

  void send_later(wire::ReleaseRequest release) {
    session_.later([&session = session_, release = std::move(release)](const std::stop_token& stop) {
      session.try_call("ReleaseExecute", release, nullptr, stop, kTidyingTime);
    });
  }

  /// Hanging up does not stop a query that can be reattached to.
  void interrupt() {
    auto request = session_.request<wire::InterruptRequest>();
    request.set_by(kInterruptByOperation);
    request.set_operation(id_);
    for (int tries = 0; tries < kInterruptTries; ++tries) {
      wire::InterruptResponse response;
      const RpcStatus status = session_.try_call("Interrupt", request, &response, {}, kTidyingTime);
      // This call may have overtaken the request, or have met a connection that was cut.
      const bool is_early = status.ok() && response.operations().empty() && last_response_.empty();
      if (!is_early && status.code != RpcStatus::Code::Dropped) return;
      pause(50ms, {});
    }
  }

  ServerSession& session_;
  const std::function<void(wire::ExecuteResponse&)>& take_;
  const Watch& watch_;
  const std::string id_ = random_uuid();
  std::string request_;
  ServerSession::Outage outage_{session_};
  std::string last_response_;
  size_t unreleased_bytes_ = 0;
  double done_ = 0;
  bool is_running_ = false;
  bool is_complete_ = false;
};

}  // namespace

void execute_plan(ServerSession& session, wire::Plan plan, const std::function<void(wire::ExecuteResponse&)>& take,
                  const Watch& watch) {
  Execution(session, std::move(plan), take, watch).run();
}

void collect_rows(ServerSession& session, wire::Plan plan, const std::function<void(SharedBytes)>& give,
                  const Watch& watch) {
  std::string stream;
  int64_t rows = 0;
  int64_t chunk = 0;
  const auto take = [&](wire::ExecuteResponse& response) {
    if (!response.has_batch()) return;
    auto& batch = *response.mutable_batch();
    if (batch.chunk() != chunk || (batch.has_first_row() && batch.first_row() != rows)) {
      throw TransientError("Spark sent the rows of a result out of order. Run the job again.");
    }
    if (chunk == 0) {
      stream = std::move(*batch.mutable_data());
    } else {
      stream += batch.data();
    }
    if (++chunk < batch.chunks()) return;
    chunk = 0;
    rows += batch.rows();
    give(SharedBytes::of(std::make_shared<const std::string>(std::exchange(stream, {}))));
  };
  execute_plan(session, std::move(plan), take, watch);
  if (chunk != 0) throw TransientError("Spark sent only a part of a result's last rows. Run the job again.");
}

}  // namespace dalang::spark
