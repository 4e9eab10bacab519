// A session of Spark Connect. gRPC is slow to load, so the code behind this is a module, in connect/.
#pragma once

#include <map>
#include <variant>

#include "dalang/platform/arrow_ipc.h"

namespace dalang::spark {

struct SparkRelation;
using RelationPtr = std::shared_ptr<const SparkRelation>;

/// What Spark is asked to compute. Schemas are in Spark's DDL, such as `c0 BIGINT, c1 STRING`.
struct SparkRelation {
  /// A query, in which each name of `named` can follow FROM. In a statement for execute(), each is a view for a
  /// moment, which all of the session's requests see, so there it must come from ClusterJob::unique_name().
  struct Query {
    std::string text;
    std::map<std::string, RelationPtr> named{};
  };
  /// Rows in the request: one Arrow IPC stream.
  struct Inline {
    std::shared_ptr<const std::string> rows;
    std::string schema;
  };
  struct Read {
    std::string format;
    std::vector<std::string> paths{};
    std::string schema{};
    std::map<std::string, std::string> options{};
    std::vector<std::string> predicates{};  ///< For JDBC: one for each partition.
  };
  /// What Client::checkpoint() gave.
  struct Checkpointed {
    std::string id;
    std::optional<int64_t> rows{};  ///< Spark usually tells.
  };
  struct MapInArrow {
    RelationPtr input;
    std::string label;
    std::string command;  ///< The pickle that PySpark's worker expects.
    std::string schema;
    std::string python_version;
    /// All of the input's. Under a projection, Spark drops those that the function does not name.
    std::vector<std::string> columns{};
  };

  std::variant<Query, Inline, Read, Checkpointed, MapInArrow> what;
  /// What must last as long as the relation may be read, such as the owner of its staged files.
  std::shared_ptr<const void> owner{};
};

template <class What>
RelationPtr make_relation(What what, std::shared_ptr<const void> owner = {}) {
  return std::make_shared<const SparkRelation>(SparkRelation{std::move(what), std::move(owner)});
}

/// How a request is followed. Once `stop` is set, its Spark jobs are stopped, and it throws Cancelled.
struct Watch {
  std::stop_token stop;
  std::function<void(double)> progress{};
};

/// Where the executors store a relation.
struct SparkTarget {
  std::string format;
  std::string path{};
  std::map<std::string, std::string> options{};
  std::vector<std::string> partition_columns{};
  bool appends = false;  ///< If not, the target must not exist.
};

/// What Spark reported, so that callers can tell its kinds apart. It is a second base of what a Client throws.
struct SparkFailure {
  std::string error_class;  ///< The innermost cause's that has one, such as DIVIDE_BY_ZERO.
  std::string sql_state;
  std::vector<std::string> causes;  ///< Their whole messages, outermost first, without passwords.
};

/// Null if the error is not one that Spark reported.
inline const SparkFailure* failure_of(const std::exception& error) { return dynamic_cast<const SparkFailure*>(&error); }

/// Many threads may use it. It connects on first use, and its destructor releases the session. A request survives a
/// dropped connection. Errors are DataError, QueryError, SourceError or TransientError, with one readable message.
/// That leaves out the values of options whose names have `password`, `secret` or `token` in them.
class Client {
 public:
  virtual ~Client() = default;

  /// Whether another job can use the session. Once the session is open, this asks the server.
  virtual bool is_alive(const std::stop_token& stop) = 0;
  virtual std::string version(const std::stop_token& stop) = 0;
  /// How many tasks the cluster can run at once.
  virtual int64_t width(const std::stop_token& stop) = 0;
  /// Changes settings for all of the session's jobs. It sends only those that differ from what it sent last.
  virtual void configure(const std::map<std::string, std::string>& settings, const std::stop_token& stop) = 0;
  /// Nothing for a key that is not set.
  virtual std::optional<std::string> setting(const std::string& key, const std::stop_token& stop) = 0;
  /// The columns of a relation, each with its type in DDL.
  virtual std::vector<std::pair<std::string, std::string>> schema(const RelationPtr& relation,
                                                                  const std::stop_token& stop) = 0;

  /// Gives the rows in their order, as whole IPC streams.
  virtual void collect(const RelationPtr& relation, const std::function<void(SharedBytes)>& give,
                       const Watch& watch) = 0;
  /// Runs a statement that is no query.
  virtual void execute(const SparkRelation::Query& statement, const Watch& watch) = 0;
  virtual void write(const RelationPtr& relation, const SparkTarget& target, const Watch& watch) = 0;
  /// Computes the rows, and keeps them without their lineage until the last copy of the result is gone.
  virtual RelationPtr checkpoint(const RelationPtr& relation, const Watch& watch) = 0;

  /// Adds a file to the session, under a name such as `files/x`, `pyfiles/x.zip`, `archives/x.zip` or `jars/x.jar`,
  /// unless it has one of that name.
  virtual void add_artifact(const std::string& name, const std::filesystem::path& file,
                            const std::stop_token& stop) = 0;
  /// The same, from memory.
  virtual void add_artifact_bytes(const std::string& name, std::string_view bytes, const std::stop_token& stop) = 0;
  virtual bool has_artifact(const std::string& name) = 0;
};

}  // namespace dalang::spark
