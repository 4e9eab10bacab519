#include "transaction_platform.h"

#include "../duckdb_platform.h"
#include "../statement.h"
#include "dalang/sqlgen/writer.h"
#include "writer.h"

namespace dalang::duck {
namespace {

/// Passes on no row that may come of an input that was cut short.
class GuardedSink final : public BatchSink {
 public:
  GuardedSink(const ShieldedInputs& inputs, StageIo& io) : inputs_(inputs), io_(io) {}

  void push(Batch batch) override {
    inputs_.throw_if_failed();
    if (io_.stop.stop_requested()) throw Cancelled();
    io_.output.push(std::move(batch));
  }
  void declare(std::vector<Field> fields) override { io_.output.declare(std::move(fields)); }

 private:
  const ShieldedInputs& inputs_;
  StageIo& io_;
};

class TransactionPlatform final : public Platform {
 public:
  TransactionPlatform(DatabaseTransaction& transaction, const JobEnvironment& job)
      : transaction_(transaction), engine_(make_platform(transaction.file().database, job)) {}

  std::string name() const override { return transaction_.file().source; }
  std::string kind() const override { return kPlatform; }

  std::optional<std::string> refusal(const Node& node) override {
    const auto* raw = node.as<RawSql>();
    if (raw != nullptr && raw->is_whole_query()) return "a query that runs whole runs outside the transaction";
    return engine_->refusal(node);
  }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    return engine_->methods(node, estimates);
  }
  Rates rates() override { return engine_->rates(); }

  /// It takes no streams, whose producers could fail while its statement runs.
  std::vector<Conversion> conversions() override {
    std::vector<Conversion> edges = engine_->conversions();
    std::erase_if(edges, [](const Conversion& edge) { return edge.from == Channel::stream(); });
    for (Conversion& edge : edges) {
      if (edge.from == Channel::output_of(kPlatform)) edge.from = Channel::output_of(name());
      if (edge.to == Channel::input_of(kPlatform)) edge.to = Channel::input_of(name());
    }
    return edges;
  }

  std::string describe(const Fragment& fragment) override { return describe_fragment(fragment); }

  size_t begin(const std::vector<const Fragment*>& /*fragments*/) override { return 1; }

  /// Only the job's token interrupts it. The stage's own, which a LIMIT sets too, is heeded between batches.
  void run(const Fragment& fragment, StageIo& io) override {
    ShieldedInputs inputs(transaction_.file().database);
    std::vector<std::string> names;
    for (const FragmentInput& input : fragment.inputs) {
      names.push_back(inputs.add(*io.inputs[names.size()], types_of(channel_fields(input.columns)),
                                 input.estimated_rows, input.ordered));
    }
    const std::string sql =
        write_sql(fragment.root, dialect(), {.input = [&](const Input& input) { return names[input.slot]; }}).sql;
    if (io.writer != nullptr) {
      return static_cast<DatabaseWriter&>(*io.writer).write_query(sql, fragment.root->columns, inputs);
    }
    GuardedSink sink(inputs, io);
    transaction_.connection()->stream(sql, sink);
    inputs.throw_if_failed();
  }

 private:
  DatabaseTransaction& transaction_;
  std::unique_ptr<Platform> engine_;
};

}  // namespace

std::unique_ptr<Platform> make_transaction_platform(DatabaseTransaction& transaction, const JobEnvironment& job) {
  return std::make_unique<TransactionPlatform>(transaction, job);
}

}  // namespace dalang::duck
