// The module's entry, and the Client that it makes.
#include <fmt/format.h>

#include <charconv>

#include "artifacts.h"
#include "dalang/error.h"
#include "execution.h"
#include "relations.h"

namespace dalang::spark {
namespace {

constexpr int kAppend = 1;
constexpr int kFailIfThere = 3;
constexpr int kSimpleExplain = 1;
/// Only the end of a session frees what it was sent, so one that has had this much is left for a new one.
constexpr size_t kMostArtifactBytes = size_t{1} << 30;

void ignore(wire::ExecuteResponse& /*response*/) {}

class ConnectClient final : public Client, public std::enable_shared_from_this<ConnectClient> {
 public:
  explicit ConnectClient(const ClientOptions& options) : session_(options), configured_(options.settings) {}

  bool is_alive(const std::stop_token& stop) override {
    if (is_in_fork()) return false;
    return !is_open_ || (artifacts_.total_bytes() < kMostArtifactBytes && session_.is_alive(stop));
  }

  std::string version(const std::stop_token& stop) override {
    auto request = opened(stop).request<wire::AnalyzeRequest>();
    request.mutable_version();
    return analyze(request, stop).version().text();
  }

  /// No setting tells it, but the plan of a range does, and takes no job.
  int64_t width(const std::stop_token& stop) override {
    auto request = opened(stop).request<wire::AnalyzeRequest>();
    request.mutable_explain()->set_mode(kSimpleExplain);
    request.mutable_explain()->mutable_plan()->mutable_query()->mutable_sql()->set_text("SELECT * FROM range(9)");
    const std::string plan = analyze(request, stop).explain().text();
    constexpr std::string_view kMark = "splits=";
    int64_t splits = 1;
    if (const size_t at = plan.find(kMark); at != std::string::npos) {
      std::from_chars(plan.data() + at + kMark.size(), plan.data() + plan.size(), splits);
    }
    return splits;
  }

  void configure(const std::map<std::string, std::string>& settings, const std::stop_token& stop) override {
    auto request = opened(stop).request<wire::ConfigRequest>();
    const auto lock = locked(configuring_, stop);
    auto changed = settings;
    std::erase_if(changed, [&](const auto& setting) {
      const auto known = configured_.find(setting.first);
      return known != configured_.end() && known->second == setting.second;
    });
    if (changed.empty()) return;
    session_.secrets().add_among(changed);
    add_pairs(changed, *request.mutable_operation()->mutable_set()->mutable_pairs());
    // If the call fails, it is not known which of them the server has.
    for (const auto& [key, value] : changed) configured_.erase(key);
    session_.call("Config", request, nullptr, stop);
    configured_.merge(changed);
  }

  std::optional<std::string> setting(const std::string& key, const std::stop_token& stop) override {
    auto request = opened(stop).request<wire::ConfigRequest>();
    request.mutable_operation()->mutable_get()->add_keys(key);
    wire::ConfigResponse response;
    session_.call("Config", request, &response, stop);
    if (response.pairs().empty() || !response.pairs(0).has_value()) return std::nullopt;
    return response.pairs(0).value();
  }

  std::vector<std::pair<std::string, std::string>> schema(const RelationPtr& relation,
                                                          const std::stop_token& stop) override {
    auto request = opened(stop).request<wire::AnalyzeRequest>();
    encoder_.encode(*relation, *request.mutable_schema()->mutable_plan()->mutable_query());
    const wire::AnalyzeResponse response = analyze(request, stop);
    std::vector<std::pair<std::string, std::string>> columns;
    for (const auto& member : response.schema().first().record().members()) {
      columns.emplace_back(member.name(), ddl_of(member.type()));
    }
    return columns;
  }

  void collect(const RelationPtr& relation, const std::function<void(SharedBytes)>& give, const Watch& watch) override {
    wire::Plan plan;
    encoder_.encode(*relation, *plan.mutable_query());
    collect_rows(opened(watch.stop), std::move(plan), give, watch);
  }

  void execute(const SparkRelation::Query& statement, const Watch& watch) override {
    wire::Plan plan;
    encoder_.encode_statement(statement, *plan.mutable_command()->mutable_statement()->mutable_input());
    execute_plan(opened(watch.stop), std::move(plan), ignore, watch);
  }

  void write(const RelationPtr& relation, const SparkTarget& target, const Watch& watch) override {
    session_.secrets().add_among(target.options);
    wire::Plan plan;
    auto& write = *plan.mutable_command()->mutable_write();
    encoder_.encode(*relation, *write.mutable_input());
    write.set_format(target.format);
    if (!target.path.empty()) write.set_path(target.path);
    write.set_mode(target.appends ? kAppend : kFailIfThere);
    for (const auto& column : target.partition_columns) write.add_partition_columns(column);
    add_pairs(target.options, *write.mutable_options());
    execute_plan(opened(watch.stop), std::move(plan), ignore, watch);
  }

  RelationPtr checkpoint(const RelationPtr& relation, const Watch& watch) override {
    // A checkpoint inherits the size that Spark estimated for its query. Only a cache tells Spark the true one.
    std::optional<Cached> cached;
    if (std::holds_alternative<SparkRelation::Checkpointed>(relation->what)) {
      auto request = opened(watch.stop).request<wire::AnalyzeRequest>();
      encoder_.encode(*relation, *request.mutable_cache()->mutable_relation());
      cached.emplace(session_, request.cache());
      analyze(request, watch.stop);
    }
    wire::Plan plan;
    auto& checkpoint = *plan.mutable_command()->mutable_checkpoint();
    // Observing the rows counts them without another job.
    checkpoint.mutable_input()->mutable_common()->set_plan_id(++observations_);
    auto& observed = *checkpoint.mutable_input()->mutable_observed();
    encoder_.encode(*relation, *observed.mutable_input());
    observed.set_name(random_uuid());
    observed.add_aggregates()->mutable_sql()->set_text("count(1)");
    checkpoint.set_local(true);
    checkpoint.set_eager(true);
    auto& level = *checkpoint.mutable_level();
    level.set_memory(true);
    level.set_disk(true);
    level.set_replicas(session_.options().replicas);

    SparkRelation::Checkpointed kept;
    std::shared_ptr<Forgetter> forgetter;
    const auto take = [&](wire::ExecuteResponse& response) {
      for (const auto& observation : response.observations()) {
        if (observation.values_size() == 1 && observation.values(0).has_bigint())
          kept.rows = observation.values(0).bigint();
      }
      if (!response.has_checkpoint()) return;
      kept.id = response.checkpoint().id().text();
      forgetter = std::make_shared<Forgetter>(weak_from_this(), kept.id);
    };
    execute_plan(opened(watch.stop), std::move(plan), take, watch);
    if (!forgetter) throw SourceError("Spark did not say where it keeps the rows of a checkpoint.");
    return make_relation(std::move(kept), std::move(forgetter));
  }

  void add_artifact(const std::string& name, const std::filesystem::path& file, const std::stop_token& stop) override {
    opened(stop);
    artifacts_.add_file(name, file, stop);
  }

  void add_artifact_bytes(const std::string& name, std::string_view bytes, const std::stop_token& stop) override {
    opened(stop);
    artifacts_.add_bytes(name, bytes, stop);
  }

  bool has_artifact(const std::string& name) override { return artifacts_.has(name); }

 private:
  /// Drops a cache at once, since the server's caches outlive its sessions.
  struct Cached {
    Cached(ServerSession& session, const wire::AnalyzeRequest::Rows& rows)
        : session(session), request(session.request<wire::AnalyzeRequest>()) {
      *request.mutable_uncache() = rows;
    }
    Cached(const Cached&) = delete;
    ~Cached() { session.try_call("AnalyzePlan", request, nullptr, {}, kTidyingTime); }
    ServerSession& session;
    wire::AnalyzeRequest request;
  };

  /// Drops a checkpoint when its relation is gone.
  struct Forgetter {
    Forgetter(std::weak_ptr<ConnectClient> client, std::string id) : client(std::move(client)), id(std::move(id)) {}
    Forgetter(const Forgetter&) = delete;
    ~Forgetter() {
      const auto owner = client.lock();
      if (!owner || is_in_fork()) return;
      owner->session_.later([&session = owner->session_, id = id](const std::stop_token& stop) {
        wire::Plan plan;
        plan.mutable_command()->mutable_forget()->mutable_id()->set_text(id);
        execute_plan(session, std::move(plan), ignore, {stop});
      });
    }
    std::weak_ptr<ConnectClient> client;
    std::string id;
  };

  /// The holder may be waiting for the server, on behalf of a job that is not cancelled.
  static std::unique_lock<std::timed_mutex> locked(std::timed_mutex& mutex, const std::stop_token& stop) {
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(50))) {
      if (stop.stop_requested()) throw Cancelled();
    }
    return lock;
  }

  ServerSession& opened(const std::stop_token& stop) {
    if (is_open_) return session_;
    const auto lock = locked(configuring_, stop);
    if (!is_open_) session_.open(stop);
    is_open_ = true;
    return session_;
  }

  wire::AnalyzeResponse analyze(const wire::AnalyzeRequest& request, const std::stop_token& stop) {
    wire::AnalyzeResponse response;
    session_.call("AnalyzePlan", request, &response, stop);
    return response;
  }

  ServerSession session_;
  Artifacts artifacts_{session_};
  RelationEncoder encoder_{session_.secrets()};
  std::atomic<bool> is_open_ = false;
  std::atomic<int64_t> observations_ = 0;
  std::timed_mutex configuring_;
  std::map<std::string, std::string> configured_;
};

}  // namespace

extern "C" DALANG_API void dalang_spark_client(const ClientOptions& options, std::shared_ptr<Client>& made) {
  // In a fork, the session and the threads are still the parent's.
  made = std::shared_ptr<ConnectClient>(new ConnectClient(options), [](const ConnectClient* client) {
    if (!is_in_fork()) delete client;
  });
}

}  // namespace dalang::spark
