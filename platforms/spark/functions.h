// Users' functions on the executors. A chain is one mapInArrow, whose shim feeds our worker. See
// docs/spark-functions.md.
#pragma once

#include "cluster_job.h"

namespace dalang::spark {

/// What a context has sent to its session and found out about the executors. Many threads may use it.
class ExecutorSupplies;
/// It does no input or output.
std::shared_ptr<ExecutorSupplies> make_executor_supplies();

/// The rows of a node of the fragment: its columns as c0, c1 and so on, or one Boolean if it has none. If the node
/// is_ordered(), so are the relation's partitions and the rows in each.
using RelationOf = std::function<RelationPtr(const NodePtr& node)>;

/// The functions of one job. Several fragments may use it at once, each from one thread.
class HostedFunctions {
 public:
  virtual ~HostedFunctions() = default;

  /// Platform's members, for Extensions. They do not talk to Spark.
  virtual std::optional<std::string> refusal(const Node& node) = 0;
  virtual void foresee(const Nodes& extensions) = 0;
  virtual std::vector<Method> methods(const NodePtr& node, Estimates& estimates) = 0;
  virtual std::vector<std::string> chains(const Fragment& fragment) = 0;

  /// Call it at the start of each run of a fragment, before relation().
  virtual void begin_run(const Fragment& fragment, const StageIo& io) = 0;
  /// As RelationOf, for a node that is_function(). It sends the worker and the broadcasts, for which it may run jobs.
  ///
  /// It decides which nodes below are asked of `relation_of`, so compose from the root down: the node's whole chain is
  /// one relation, a Sort below may become a shuffle, and an Input that is a broadcast is read from its slot.
  virtual RelationPtr relation(const NodePtr& node, const Fragment& fragment, StageIo& io,
                               const RelationOf& relation_of) = 0;
  /// Drops what it kept for the fragments.
  virtual void end() = 0;
};

/// `job` must outlive it.
std::unique_ptr<HostedFunctions> host_functions(ClusterJob& job, std::shared_ptr<ExecutorSupplies> supplies);

/// Whether it is an Extension with a function that can leave this process.
bool is_function(const Node& node);

/// If a message of Spark's, which must be whole, tells of a function's failure, throws what the function would have
/// thrown here. A Client calls it with each message of a failure, before it makes an error of its own.
DALANG_API void throw_if_from_function(std::string_view message);

}  // namespace dalang::spark
