#include "functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/dataflow/travel.h"
#include "dalang/text.h"
#include "functions_input.h"
#include "functions_shipping.h"
#include "types.h"

namespace dalang::spark {
namespace {

/// The JVM turns rows into Arrow, or back, and the bytes pass a socket and a pipe.
constexpr double kCrossingValueNs = 60;
constexpr double kCrossingByteNs = 3;
/// For each chain in each run: a task's round trips to Spark's Python and to the worker.
constexpr double kChainMs = 30;
/// A file stays until the session ends, so a loop should not add one in each iteration.
constexpr size_t kMostChangingInlineBytes = 16 << 20;

const worker::Fusion& fusion() {
  static const worker::Fusion of_processes("");
  return of_processes;
}

double crossing_ns(const NodePtr& rows, const worker::Function& function, Estimates& estimates) {
  const double values_ns = static_cast<double>(rows->columns.size()) * kCrossingValueNs;
  return estimates.rows(rows).expected *
         (function.crossing_ns + values_ns + estimates.row_bytes(rows) * kCrossingByteNs);
}

bool is_volatile(const Node* node) { return node->as<Extension>()->op->is_volatile; }

/// How many of the node's rows a Limit above it takes at most. Spark reads all rows for one that keeps their order.
std::optional<int64_t> rows_wanted(const Node& node, const Nodes& all) {
  const auto reads = [&](const NodePtr& other) { return std::ranges::count(other->inputs, &node, &NodePtr::get) > 0; };
  const auto reader = std::ranges::find_if(all, reads);
  if (reader == all.end()) return std::nullopt;
  if ((*reader)->is<Project>() || (*reader)->is<Hinted>()) return rows_wanted(**reader, all);
  const auto* limit = (*reader)->as<Limit>();
  if (limit == nullptr || !limit->count || *limit->count > INT64_MAX - limit->offset) return std::nullopt;
  return *limit->count + limit->offset;
}

/// What lasts of a chain from run to run.
struct ChainState {
  ShimChain chain;
  std::vector<uint64_t> versions{};  ///< Of its broadcasts.
};

struct FragmentState {
  worker::RowVersions versions;
  std::map<const Node*, ChainState> chains;  ///< By their last nodes.
};

class ExecutorFunctions final : public HostedFunctions {
 public:
  ExecutorFunctions(ClusterJob& job, std::shared_ptr<ExecutorSupplies> supplies)
      : job_(job), shipping_(job, std::move(supplies)) {}

  std::optional<std::string> refusal(const Node& node) override {
    if (is_function(node)) return std::nullopt;
    return why_not_in_workers(*node.as<Extension>()->op);
  }

  void foresee(const Nodes& extensions) override {
    for (const NodePtr& node : extensions) {
      if (const worker::Function* function = function_kept(*node)) shipping_.expect(*function);
    }
  }

  /// A function cannot see whether its reader joins its chain. So each pays for giving its rows to Spark, and one that
  /// joins a chain is let off what the function before it has paid for that, as far as its own cost goes.
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    const worker::Function& function = *function_kept(*node);
    const NodePtr& input = node->inputs[0];
    const double rows = estimates.rows(input).expected;
    const double cores = job_.rates().cores;
    const double lanes = std::clamp(std::floor(rows), 1.0, std::max(cores, 1.0));
    const double work_ns = rows * learned_row_ns(node, estimates);
    Cost cost{.cpu_ns = work_ns + crossing_ns(node, function, estimates),
              .serial_ns = std::max(work_ns / lanes - work_ns / cores, 0.0) + shipping_.start_ms(function) * 1e6};
    if (fusion().joins_input(*node)) {
      cost.cpu_ns = std::max(cost.cpu_ns - crossing_ns(input, *fusion().function_of(*input), estimates), work_ns);
    } else {
      cost.cpu_ns += crossing_ns(input, function, estimates);
      cost.serial_ns += kChainMs * 1e6;
    }
    // The conversion has paid for one copy of a broadcast, and each worker needs its own.
    for (size_t i = 1; i < node->inputs.size(); ++i) {
      const NodePtr& broadcast = node->inputs[i];
      cost.cpu_ns += lanes * estimates.rows(broadcast).expected * estimates.row_bytes(broadcast) * kCrossingByteNs;
    }
    return {{cost}};
  }

  std::vector<std::string> chains(const Fragment& fragment) override {
    std::vector<std::string> lines;
    for (const worker::FusedFunctions& fused : fusion().chains(fragment.root)) {
      std::vector<std::string> labels;
      for (const worker::Link& link : fused.links) labels.push_back(link.call.label);
      lines.push_back(fused.functions[0]->program->name + ": " + join(labels, " -> "));
    }
    return lines;
  }

  void begin_run(const Fragment& fragment, const StageIo& io) override { state_of(fragment).versions.begin_run(io); }

  RelationPtr relation(const NodePtr& node, const Fragment& fragment, StageIo& io,
                       const RelationOf& relation_of) override {
    FragmentState& of_fragment = state_of(fragment);
    auto known = of_fragment.chains.find(node.get());
    if (known == of_fragment.chains.end()) known = of_fragment.chains.emplace(node.get(), start(*node, io.stop)).first;
    ShimChain& chain = known->second.chain;
    const worker::FusedFunctions& fused = chain.fused;
    chain.most_rows = rows_wanted(*node, post_order(fragment.root));

    const ShippedWorker worker = shipping_.ship(fused, io.stop);
    renew_broadcasts(known->second, of_fragment.versions, io, relation_of);
    RelationPtr rows = chain_input(fused, work_of(fused, fragment), relation_of, job_, io.stop);
    rows = shim_relation(std::move(rows), chain, worker, job_.environment().settings);
    if (fused.functions.back()->positions) rows = with_positions(*node, std::move(rows));
    // Spark computes a relation again for each reader, to find the ranges of a sort, and when it has lost a part.
    const bool must_last = std::ranges::any_of(fused.nodes, is_volatile) && node != fragment.root;
    return must_last ? job_.client().checkpoint(rows, {io.stop}) : rows;
  }

  void end() override {
    const std::scoped_lock lock(mutex_);
    fragments_.clear();
  }

 private:
  /// Functions are known by their addresses, which a later plan of the job must not use again.
  const worker::Function* function_kept(const Node& node) {
    const std::scoped_lock lock(mutex_);
    if (const auto* extension = node.as<Extension>()) operators_.insert(extension->op);
    return fusion().function_of(node);
  }

  double learned_row_ns(const NodePtr& node, Estimates& estimates) {
    const std::scoped_lock lock(mutex_);
    row_times_.learn(node, estimates);
    return row_times_.ns(*node, *fusion().function_of(*node));
  }

  FragmentState& state_of(const Fragment& fragment) {
    const std::scoped_lock lock(mutex_);
    return fragments_[&fragment];
  }

  std::string job_name() {
    const std::scoped_lock lock(mutex_);
    if (job_name_.empty()) job_name_ = job_.unique_name();
    return job_name_;
  }

  ChainWork work_of(const worker::FusedFunctions& fused, const Fragment& fragment) {
    const auto rows_of = [&](const Node* node) {
      const auto found = fragment.estimates.find(node);
      return found != fragment.estimates.end() ? found->second.rows : 1;
    };
    // A source has few rows of input, and its work is in the rows that it gives.
    ChainWork work{.rows = rows_of(fused.nodes[0]->inputs[0].get()),
                   .ns = rows_of(fused.nodes.back()) * (fused.functions.back()->crossing_ns + kCrossingValueNs)};
    const std::scoped_lock lock(mutex_);
    for (size_t i = 0; i < fused.nodes.size(); ++i) {
      work.ns += rows_of(fused.nodes[i]->inputs[0].get()) * row_times_.ns(*fused.nodes[i], *fused.functions[i]);
    }
    return work;
  }

  ChainState start(const Node& last, const std::stop_token& stop) {
    ChainState state{{.job = job_name(), .name = job_.unique_name(), .fused = fusion().chain_ending_at(last)}};
    ShimChain& chain = state.chain;
    for (size_t function = 0; function < chain.fused.links.size(); ++function) {
      function_kept(*chain.fused.nodes[function]);
      const worker::Call& call = chain.fused.links[function].call;
      chain.payloads.push_back(make_shim_part(call.payload, kMostInlineBytes, job_.client(), stop));
      for (size_t position = 0; position < call.broadcasts; ++position)
        chain.broadcasts.push_back({function, position});
    }
    state.versions.resize(chain.broadcasts.size());
    const std::vector<Column>& columns = last.as<Extension>()->columns;
    chain.gives = positions_in(columns, make_refs(last.columns));
    if (chain.fused.functions.back()->positions) std::erase(chain.gives, columns.size() - 1);
    return state;
  }

  RelationPtr with_positions(const Node& node, RelationPtr rows) {
    const ColumnId position = node.as<Extension>()->columns.back().id;
    if (std::ranges::count(node.columns, position, &Column::id) == 0) return rows;
    std::vector<std::string> items;
    size_t given = 0;
    for (const Column& column : node.columns) {
      const std::string value = column.id == position ? "monotonically_increasing_id()" : fmt::format("c{}", given++);
      items.push_back(fmt::format("{} AS c{}", value, items.size()));
    }
    return select_from(join(items, ", "), std::move(rows), job_);
  }

  void renew_broadcasts(ChainState& state, const worker::RowVersions& versions, StageIo& io,
                        const RelationOf& relation_of) {
    for (size_t i = 0; i < state.versions.size(); ++i) {
      ShimBroadcast& broadcast = state.chain.broadcasts[i];
      const Node& reader = *state.chain.fused.nodes[broadcast.function];
      const size_t input = broadcast.position + 1;
      const NodePtr& source = reader.inputs[input];
      const uint64_t version = versions.of(source);
      if (version == state.versions[i]) continue;

      const Extension& extension = *reader.as<Extension>();
      const auto fields = worker::input_fields(extension, *state.chain.fused.functions[broadcast.function], input);
      const std::vector<Column>& columns = source->is<Input>() ? source->as<Input>()->columns : source->columns;
      const std::vector<size_t> positions = positions_in(columns, extension.sources[input]);
      std::vector<Batch> rows = rows_of(source, io, relation_of);
      for (Batch& batch : rows)
        batch = batch.select(positions, positions.empty() ? std::vector<Type>() : types_of(fields));
      auto bytes = std::make_shared<const std::string>(ArrowIpc::get().write_stream(fields, rows).copy());
      const size_t most_inline = state.versions[i] == 0 ? kMostInlineBytes : kMostChangingInlineBytes;
      broadcast.rows = make_shim_part(std::move(bytes), most_inline, job_.client(), io.stop);
      state.versions[i] = version;
    }
  }

  std::vector<Batch> rows_of(const NodePtr& source, StageIo& io, const RelationOf& relation_of) {
    std::vector<Batch> rows;
    if (const auto* input = source->as<Input>()) {
      while (auto batch = io.inputs[input->slot]->next()) rows.push_back(*std::move(batch));
      return rows;
    }
    const std::vector<Type> types = types_of(channel_fields(source->columns));
    const auto take = [&](const SharedBytes& bytes) {
      for (const Batch& batch : ArrowIpc::get().read_stream(bytes, held_fields(types))) {
        rows.push_back(from_spark(batch, types));
      }
    };
    job_.client().collect(relation_of(source), take, {io.stop});
    return rows;
  }

  ClusterJob& job_;
  WorkerShipping shipping_;
  std::mutex mutex_;  ///< Guards what follows, but not the state of one fragment.
  std::string job_name_;
  std::set<std::shared_ptr<const CustomOperator>> operators_;
  worker::RowTimes row_times_;
  std::map<const Fragment*, FragmentState> fragments_;
};

}  // namespace

std::unique_ptr<HostedFunctions> host_functions(ClusterJob& job, std::shared_ptr<ExecutorSupplies> supplies) {
  return std::make_unique<ExecutorFunctions>(job, std::move(supplies));
}

bool is_function(const Node& node) { return fusion().function_of(node) != nullptr; }

}  // namespace dalang::spark
