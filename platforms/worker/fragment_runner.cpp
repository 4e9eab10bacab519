#include "fragment_runner.h"

#include <algorithm>

namespace dalang::worker {
namespace {

using ReaderPtr = std::unique_ptr<BatchReader>;

constexpr size_t kHandedBatches = 4;

/// Some columns of batches.
class Picker {
 public:
  Picker(const std::vector<Column>& columns, const Exprs& refs) : positions_(positions_in(columns, refs)) {
    for (const ExprPtr& ref : refs) types_.push_back(ref->type);
  }

  Batch operator()(const Batch& batch) const { return batch.select(positions_, types_); }

 private:
  std::vector<size_t> positions_;
  std::vector<Type> types_;
};

class PickingReader final : public BatchReader {
 public:
  PickingReader(BatchReader& source, Picker picker) : source_(source), picker_(std::move(picker)) {}
  PickingReader(ReaderPtr source, Picker picker)
      : owned_(std::move(source)), source_(*owned_), picker_(std::move(picker)) {}

  std::optional<Batch> next() override {
    const std::optional<Batch> batch = source_.next();
    return batch ? std::optional(picker_(*batch)) : std::nullopt;
  }

 private:
  ReaderPtr owned_;
  BatchReader& source_;
  Picker picker_;
};

/// The rows that a chain gives on a thread of its own, for the next chain.
class Handover final : public BatchReader {
 public:
  Handover(std::function<void(const Chain::Give&)> produce, RunControl& control)
      : control_(control), stop_(control.stop()), thread_([this, produce = std::move(produce)] {
          control_.guard([&] {
            produce([this](Batch batch) { push(std::move(batch)); });
            const std::scoped_lock lock(mutex_);
            ended_ = true;
            changed_.notify_all();
          });
        }) {}

  ~Handover() override {
    if (!ended_) control_.cancel();
  }

  std::optional<Batch> next() override {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop_, [&] { return ended_ || !batches_.empty(); })) throw Cancelled();
    if (batches_.empty()) return std::nullopt;
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    changed_.notify_all();
    return batch;
  }

 private:
  void push(Batch batch) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop_, [&] { return batches_.size() < kHandedBatches; })) throw Cancelled();
    batches_.push_back(std::move(batch));
    changed_.notify_all();
  }

  RunControl& control_;
  const std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Batch> batches_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

/// The columns of its input that these columns of a Reuse are.
Exprs through(const Reuse& reuse, const Exprs& refs) {
  std::vector<Column> columns;
  for (const auto& [column, expr] : reuse.columns) columns.push_back(column);
  Exprs inner;
  for (const size_t position : positions_in(columns, refs)) inner.push_back(reuse.columns[position].expr);
  return inner;
}

ExpectedWork expected_of(const FusedFunctions& fused, const Fragment& fragment, const FragmentRunner::RowTime& row_ns) {
  const auto rows_into = [&](const Node& node) {
    const auto found = fragment.estimates.find(node.inputs[0].get());
    return std::max(found != fragment.estimates.end() ? found->second.rows : 0, 1.0);
  };
  ExpectedWork expected{rows_into(*fused.nodes[0])};
  for (const Node* node : fused.nodes) expected.row_ns += row_ns(*node) * rows_into(*node) / expected.rows;
  return expected;
}

}  // namespace

/// A chain has all its broadcasts before its first input starts, so only one thread at a time opens a node.
class FragmentRunner::Run {
 public:
  Run(FragmentRunner& runner, StageIo& io) : runner_(runner), io_(io), control_(io) {}

  void run() {
    const Node& root = *runner_.fragment_.root;
    control_.guard(
        [&] { emit(root, make_refs(root.columns), [&](Batch batch) { io_.output.push(std::move(batch)); }); });
    control_.check();
  }

 private:
  void emit(const Node& node, const Exprs& refs, const Chain::Give& give) {
    const auto* extension = node.as<Extension>();
    if (extension == nullptr) {
      const ReaderPtr reader = open(node, refs);
      while (auto batch = reader->next()) give(*std::move(batch));
      return;
    }
    ChainRunner& chain = runner_.chains_.at(&node);
    const std::vector<const Node*>& nodes = chain.fused().nodes;
    for (BroadcastRows& broadcast : chain.broadcasts()) load(*nodes[broadcast.function], broadcast);
    const ReaderPtr input = open(*nodes[0]->inputs[0], nodes[0]->as<Extension>()->sources[0]);
    const Picker pick(extension->columns, refs);
    const auto figures = chain.run(*input, [&](const Batch& batch) { give(pick(batch)); }, control_);
    const std::scoped_lock lock(figures_mutex_);
    for (size_t i = 0; i < nodes.size(); ++i) io_.functions[nodes[i]] = figures[i];
  }

  ReaderPtr open(const Node& node, const Exprs& refs) {
    if (const auto* input = node.as<Input>()) {
      return std::make_unique<PickingReader>(*io_.inputs[input->slot], Picker(input->columns, refs));
    }
    const auto* reuse = node.as<Reuse>();
    if (reuse == nullptr) {
      return std::make_unique<Handover>([this, &node, refs](const Chain::Give& give) { emit(node, refs, give); },
                                        control_);
    }
    const Node& shared = *node.inputs[0];
    if (runner_.readers_.at(&shared) == 1) return open(shared, through(*reuse, refs));
    const auto [held, is_new] = held_.try_emplace(&shared, channel_fields(shared.columns), runner_.storage_);
    HeldRows& rows = held->second;
    if (is_new) emit(shared, make_refs(shared.columns), [&](const Batch& batch) { rows.add(batch); });
    return std::make_unique<PickingReader>(rows.reader(control_.stop()), Picker(shared.columns, through(*reuse, refs)));
  }

  void load(const Node& reader, BroadcastRows& broadcast) {
    const NodePtr& source = reader.inputs[broadcast.position + 1];
    const uint64_t version = runner_.versions_.of(source);
    if (version == broadcast.version) return;
    broadcast.version = 0;
    broadcast.rows.clear();
    std::mutex mutex;
    size_t bytes = 0;
    emit(*source, reader.as<Extension>()->sources[broadcast.position + 1], [&](Batch batch) {
      const std::scoped_lock lock(mutex);
      bytes += batch.bytes();
      broadcast.rows.push_back(std::move(batch));
    });
    broadcast.memory = runner_.storage_.budget->reserve(bytes);
    broadcast.version = version;
  }

  FragmentRunner& runner_;
  StageIo& io_;
  RunControl control_;
  std::map<const Node*, HeldRows> held_;
  std::mutex figures_mutex_;
};

FragmentRunner::FragmentRunner(const Fragment& fragment, const Fusion& fusion, const ChainRunner::MakeVenue& make_venue,
                               const RowTime& row_ns, Storage storage)
    : fragment_(fragment), storage_(std::move(storage)) {
  for (FusedFunctions& fused : fusion.chains(fragment.root)) {
    const Node* last = fused.nodes.back();
    const ExpectedWork expected = expected_of(fused, fragment, row_ns);
    chains_.try_emplace(last, std::move(fused), make_venue, expected);
  }
  for (const NodePtr& node : post_order(fragment.root)) {
    if (node->is<Reuse>()) ++readers_[node->inputs[0].get()];
  }
}

void FragmentRunner::prepare() {
  for (auto& [last, chain] : chains_) chain.prepare();
}

void FragmentRunner::run(StageIo& io) {
  versions_.begin_run(io);
  Run(*this, io).run();
}

}  // namespace dalang::worker
