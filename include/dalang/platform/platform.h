// The contract of an engine that can run parts of a plan.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "dalang/error.h"
#include "dalang/platform/batch.h"
#include "dalang/platform/channel.h"
#include "dalang/platform/mapping.h"

namespace DALANG_API dalang {

struct FileOffer;
class RemoteRows;
class Writer;

/// One way in which a platform could run an operator.
struct Method {
  Cost cost;
  /// An input that is a Scan on this platform and is only looked up through an index, so that it costs nothing more.
  std::optional<size_t> looked_up_input;
  bool uses_index = false;  ///< For a Scan: whether an index finds its rows.
};

struct FragmentInput {
  std::vector<Column> columns;
  Channel channel;  ///< The last one before the platform's input. The platform fills its own from the reader.
  double estimated_rows = 0;
  bool ordered = false;  ///< Whether the fragment depends on the order in which the rows arrive.
  bool lasting = false;  ///< In a loop's body: whether it has the same rows in many runs. See StageIo::unchanged.
  /// Whether its route avoids this process. If the rows come through it all the same, StageIo::remote is null.
  bool direct = false;
};

/// What the optimizer expects of one of a fragment's nodes.
struct NodeEstimate {
  double rows = 0;
  bool uses_index = false;  ///< For a Scan: whether it was priced as read through an index, for its filters or a join.
};

/// The part of a plan that one stage runs. Its leaves are Scans of the platform's tables, Values and Inputs.
struct Fragment {
  NodePtr root;
  std::vector<FragmentInput> inputs;  ///< By slot.
  double estimated_rows = 0;
  bool repeated = false;  ///< It is in a loop's body, so it runs many times, one run after the other.
  std::map<const Node*, NodeEstimate> estimates;  ///< Advice for running it well. A node may be missing.
  /// The first channel after the platform's output. Unless it is this process's, the stage may give StageIo::left.
  Channel output = Channel::stream();
};

/// What an Extension did in a run.
struct FunctionFigures {
  int64_t rows_in = 0;  ///< Of its first input.
  int64_t rows_out = 0;
  double ns = 0;  ///< The time in its own loops, added up over all threads.
};

/// What a running stage is connected to.
struct StageIo {
  /// By slot. Unless it is Channel::stream(), an input is complete before the stage starts, so it never waits.
  std::vector<BatchReader*> inputs;
  /// Takes the root's columns as channel_fields() gives them, in the root's order if it has one.
  BatchSink& output;
  /// Set when the job is cancelled or fails, or no more output is wanted. The stage then stops any remote work and
  /// throws Cancelled. Other stages of the platform may go on.
  std::stop_token stop;
  /// By slot, for a repeated fragment: whether the input has the rows that it had in the fragment's last run. The
  /// platform should then use what it made of them, such as a temporary table, and need not read them again.
  std::vector<bool> unchanged;
  /// A platform that measures its Extensions leaves this run's figures here, by their nodes.
  std::map<const Node*, FunctionFigures> functions;
  /// If set, the rows go to this writer of the platform's own source, which takes() the fragment, and not to `output`.
  Writer* writer = nullptr;
  /// If set, it fails the job at once. It is for a stage that cannot throw until its other threads stop waiting.
  std::function<void(const std::exception_ptr&)> fail{};
  /// By slot: the rows of a direct input if its producer left them with its platform, or else null. Reading such a
  /// slot of `inputs` fetches them all, and waits for that. Outside a job, the list may be empty.
  std::vector<std::shared_ptr<const RemoteRows>> remote{};
  /// In place of rows to `output`, for a fragment whose output channel is not this process's.
  std::shared_ptr<const RemoteRows> left{};
  /// Takes the part of the stage that is done, from 0 to 1, if the platform knows better than its rows tell.
  std::function<void(double)> progress{};
  /// Takes a sentence for the report, such as why a route was not taken. Outside a job, these two may be empty.
  std::function<void(std::string)> remark{};
  /// If set, the stage may write the files of the job itself, in place of giving rows. See file_offer.h.
  FileOffer* files = nullptr;
};

/// Thrown by a platform that finds, only on the data, that it cannot keep the plan's meaning. If no row has reached
/// the user yet, the job is planned again with `feature` among those that the platform must avoid.
class Declined : public DataError {
 public:
  Declined(std::string platform, std::string feature, const std::string& message)
      : DataError(message), platform(std::move(platform)), feature(std::move(feature)) {}
  std::string platform;
  std::string feature;
};

/// A platform instance, as one job sees it.
class Platform {
 public:
  virtual ~Platform() = default;

  /// The attached name, or the kind for an embedded platform.
  virtual std::string name() const = 0;
  virtual std::string kind() const = 0;

  /// Why it cannot run this one operator exactly, or nothing if it can. Unknown means no.
  /// It is asked about a Scan only when the table is its own, or it also_scans() that.
  virtual std::optional<std::string> refusal(const Node& node) = 0;
  /// Whether it can read another platform's table by itself, from SourceTable::stored.
  virtual bool also_scans(const SourceTable& /*table*/) { return false; }
  /// Shows it a plan's Extensions, if there are any, before it is asked what anything in that plan costs.
  virtual void foresee(const Nodes& /*extensions*/) {}
  /// The ways to run an operator that it does not refuse: at least one.
  virtual std::vector<Method> methods(const NodePtr& node, Estimates& estimates) = 0;
  /// Its rates and costs are the built-in ones. The optimizer applies calibration to them.
  virtual Rates rates() = 0;
  /// Shows it what `dalang calibrate` measured, before a job is planned, for its own choices such as compression.
  virtual void note_calibration(const Calibration& /*calibration*/) {}
  /// The edges that lead from its output to this process, and from this process to its input.
  virtual std::vector<Conversion> conversions() = 0;
  /// The direct edges: those that lead from a channel of another platform's to its input, around this process.
  /// Their `network_ns_per_byte` is that of the link between the two, so calibration leaves it as it is.
  virtual std::vector<Conversion> conversions_from(Platform& /*other*/) { return {}; }

  /// What it would send to its engine, for `explain`.
  virtual std::string describe(const Fragment& fragment) = 0;
  /// Also for `explain`: a line for each run of functions that it calls as one.
  virtual std::vector<std::string> chains(const Fragment& /*fragment*/) { return {}; }

  /// Readies the platform for all of its fragments in the job, which outlive their runs.
  /// Returns how many of them may run at once: at least one.
  virtual size_t begin(const std::vector<const Fragment*>& fragments) { return fragments.size(); }
  /// Says that none of those fragments runs again. It drops what it kept for them, and must not throw.
  virtual void end() {}
  /// Throws Declined if a batch cannot go into one of the platform's own channels. It is asked about every such
  /// batch before any row of the result is delivered.
  virtual void admit(const FragmentInput& /*input*/, const Batch& /*batch*/) {}
  /// Runs a whole fragment on the calling thread, and leaves nothing behind once the job ends.
  virtual void run(const Fragment& fragment, StageIo& io) = 0;
  /// Whether run() may throw Declined. The job then holds back rows that it could not take back, until it has them all.
  virtual bool may_decline(const Fragment& /*fragment*/) { return false; }
};

}  // namespace DALANG_API dalang
