// Names for what a node computes, by which another run or another query finds what was seen of it.
#pragma once

#include <unordered_map>

#include "dalang/platform/statistics.h"

namespace dalang {

struct Signature {
  uint64_t exact = 0;
  uint64_t shape = 0;  ///< The same without the constants.

  /// Adding is for parts whose order does not matter.
  Signature& operator+=(const Signature& other) {
    exact += other.exact;
    shape += other.shape;
    return *this;
  }
};

/// What a node's rows are made from.
struct Provenance {
  double size = 0;        ///< The rows of its tables.
  uint64_t stamp = 0;     ///< Changes with their statistics.
  bool named = true;      ///< If not, its signature does not tell its rows.
  bool opaque = false;    ///< It depends on things that its signature does not see, such as a function's captures.
  bool repeated = false;  ///< It is in a loop's body.
  bool informed = false;  ///< It reads rows that this job has counted.
};

struct SignedNode {
  /// Shared by all nodes that must have as many rows: columns and order do not count, nor the order of inner joins,
  /// semi joins and filters.
  Signature rows;
  Provenance provenance;
  std::map<ColumnId, Signature> columns;  ///< By where they come from.
  /// `rows` is the sum of these: the tables and conditions, and each set of columns that joins make equal.
  Signature terms;
  std::vector<std::map<ColumnId, Signature>> equal_columns;
};

class Signatures {
 public:
  /// `identities` are by platform name. `program` is the plan before its rewrites.
  Signatures(std::map<std::string, std::string> identities, NodePtr program);

  /// These must come before the nodes that read the table, the source or the rows.
  void add_table(const SourceTable& table, const TableStatistics& statistics);
  void add_source(const CustomOperator& source, double rows) { source_rows_.emplace(&source, rows); }
  /// `origin` is null if the rows are not known to be all of any node's.
  void add_held(const Held& held, NodePtr origin) { held_[held.id] = std::move(origin); }

  const SignedNode& of(const NodePtr& node);

 private:
  class Signer;
  struct TableState {
    double rows = 0;
    uint64_t stamp = 0;
    std::vector<uint64_t> field_stamps;
  };

  const SignedNode& whole_loop(int id);

  std::map<std::string, std::string> identities_;
  NodePtr program_;
  std::map<const SourceTable*, TableState> tables_;
  std::map<const CustomOperator*, double> source_rows_;
  std::map<int, NodePtr> held_;
  std::map<int, SignedNode> loops_;
  /// The operators that nothing else tells apart, in the order in which they were met.
  std::map<uint64_t, std::vector<const CustomOperator*>> lookalikes_;
  std::unordered_map<NodePtr, SignedNode> nodes_;
};

}  // namespace dalang
