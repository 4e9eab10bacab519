// A cluster that is the embedded engine under another name, with a cluster's costs and channels.
#pragma once

#include <algorithm>

#include "context/context_state.h"
#include "dalang/platform/remote_rows.h"

namespace dalang::test {

/// How the cluster behaves, and what it has seen.
struct ClusterState {
  Rates rates{.startup_ms = 50, .cores = 1000, .run_ms = 1};
  double link_ns_per_row = 1000;
  bool leaves_rows = true;
  bool takes_left_rows = true;
  bool counts_rows = true;
  bool selects_columns = true;
  /// Called at the start of each run.
  std::function<void(StageIo&)> on_run;

  std::atomic<int> priced = 0;
  std::atomic<int> begun = 0;
  std::atomic<int> kept = 0;
  std::atomic<int> most_kept = 0;
  std::atomic<int64_t> fetched_rows = 0;
};

class FakeKeptRows final : public RemoteRows {
 public:
  FakeKeptRows(ClusterState& state, const std::vector<Field>& fields, const Storage& storage)
      : held(fields, storage), state_(state), fields_(fields), storage_(storage) {
    state_.most_kept = std::max(state_.most_kept.load(), ++state_.kept);
  }
  ~FakeKeptRows() override { --state_.kept; }

  void fetch(BatchSink& sink, const std::stop_token& /*stop*/) const override {
    state_.fetched_rows += held.rows();
    for (size_t i = 0; i < held.batches(); ++i) sink.push(held.at(i));
  }
  std::optional<int64_t> rows() const override {
    return state_.counts_rows ? std::optional(held.rows()) : std::nullopt;
  }
  std::shared_ptr<const RemoteRows> select(const std::vector<size_t>& columns) const override {
    if (!state_.selects_columns) return nullptr;
    std::vector<Field> fields = columns.empty() ? channel_fields({}) : std::vector<Field>();
    for (const size_t column : columns) fields.push_back(fields_[column]);
    auto some = std::make_shared<FakeKeptRows>(state_, fields, storage_);
    for (size_t i = 0; i < held.batches(); ++i) some->held.add(held.at(i).select(columns, types_of(fields)));
    return some;
  }

  HeldRows held;

 private:
  ClusterState& state_;
  std::vector<Field> fields_;
  Storage storage_;
};

class FakeClusterSession final : public Session, Platform {
 public:
  FakeClusterSession(ClusterState& state, Instance& engine, const JobEnvironment& job)
      : state_(state), storage_(job.storage), session_(engine.open(job)), engine_(*session_->platform()) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return this; }

 private:
  static Channel kept() { return {"fake", "kept", true}; }

  std::string name() const override { return "fake"; }
  std::string kind() const override { return "fake"; }
  std::optional<std::string> refusal(const Node& node) override {
    bool refuses = false;
    for_each_expr(node.op, [&](const ExprPtr& expr) {
      refuses |= any_part(*expr, [](const Expr& part) { return part.calls("md5"); });
    });
    return refuses ? "it has no md5" : engine_.refusal(node);
  }
  bool also_scans(const SourceTable& table) override { return table.stored != nullptr; }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    ++state_.priced;
    return engine_.methods(node, estimates);
  }
  Rates rates() override { return state_.rates; }
  std::vector<Conversion> conversions() override {
    const auto free = [](const Shipment&) { return Cost{}; };
    const auto link = [ns = state_.link_ns_per_row](const Shipment& s) { return Cost{.serial_ns = s.rows * ns}; };
    const Channel staged{"fake", "staged", true};
    const Channel input = Channel::input_of("fake");
    return {{Channel::output_of("fake"), Channel::stream(), true, link},
            {Channel::output_of("fake"), kept(), true, [](const Shipment&) { return Cost{.serial_ns = 1e5}; }},
            {kept(), Channel::stream(), true, link},
            {kept(), input, true, free},
            {Channel::table(), staged, true, link},
            {staged, input, true, free}};
  }
  std::string describe(const Fragment& /*fragment*/) override { return ""; }
  size_t begin(const std::vector<const Fragment*>& fragments) override {
    ++state_.begun;
    return engine_.begin(fragments);
  }
  void end() override { engine_.end(); }

  void run(const Fragment& fragment, StageIo& io) override {
    if (state_.on_run) state_.on_run(io);
    const auto rows = fragment.output == kept() && state_.leaves_rows
                          ? std::make_shared<FakeKeptRows>(state_, channel_fields(fragment.root->columns), storage_)
                          : nullptr;
    std::optional<HeldRowsSink> sink;
    StageIo inner{io.inputs, rows ? sink.emplace(rows->held) : io.output, io.stop, io.unchanged};
    std::vector<std::unique_ptr<BatchReader>> readers;
    for (size_t slot = 0; slot < io.remote.size(); ++slot) {
      const auto* left = dynamic_cast<const FakeKeptRows*>(io.remote[slot].get());
      if (left != nullptr && state_.takes_left_rows)
        inner.inputs[slot] = readers.emplace_back(left->held.reader()).get();
    }
    engine_.run(fragment, inner);
    io.left = rows;
  }

  ClusterState& state_;
  Storage storage_;
  EmptyCatalog catalog_;
  std::unique_ptr<Session> session_;
  Platform& engine_;
};

class FakeCluster final : public Instance {
 public:
  FakeCluster(ClusterState& state, EmbeddedDatabase& database) : state_(state) {
    for (const Plugin& plugin : builtin_plugins()) {
      if (plugin.name == "duckdb") engine_ = plugin.engines.at(0).make(database);
    }
  }
  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<FakeClusterSession>(state_, *engine_, job);
  }
  std::string check(JobEnvironment /*job*/) override { return "a fake cluster"; }

 private:
  ClusterState& state_;
  std::unique_ptr<Instance> engine_;
};

/// The setting `fake.remote` makes the cluster.
inline Plugin fake_cluster_plugin(ClusterState& state) {
  const auto make = [&state](const Configuration&, EmbeddedDatabase& database) {
    return std::make_unique<FakeCluster>(state, database);
  };
  return {.name = "fake", .settings = {{"fake.remote"}}, .clusters = {{"fake", make}}};
}

}  // namespace dalang::test
