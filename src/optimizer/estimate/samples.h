// Estimates from running a filter or a user's function on some rows, where that is worth its time.
#pragma once

#include "optimizer/estimate/table_profiles.h"

namespace dalang {

/// Whether what earlier runs showed of a node leaves enough doubt for a sample to be taken all the same.
bool leaves_doubt(const std::optional<Cardinality>& recalled);

class Samples {
 public:
  /// Probes the filters that the statistics say too little about. `nodes` are all of the plan's, in post-order.
  Samples(const Nodes& nodes, const OptimizerOptions& options, TableProfiles& tables);

  /// The share of `table`, the scan's rows before its filters, that passes the predicates. Nothing unless they include
  /// all of some probed scan's filters.
  std::optional<Selectivity> selectivity(const Scan& scan, const Exprs& predicates, const Profile& table) const;

  /// What a trial shows of an Extension whose first input has these rows, if the plan may depend on that.
  Observation try_function(const NodePtr& node, const Cardinality& input);

 private:
  struct Probed {
    const SourceTable* table;
    std::set<std::string> filters;
    Selectivity selectivity;
  };
  struct Trial {
    std::optional<Observation> seen;
    double input_rows = 0;
  };

  void probe_filters(const Nodes& nodes, TableProfiles& tables);
  void find_deciding_functions(const Nodes& nodes);
  bool is_embedded(const SourceTable& table) const;
  bool has_database(const Nodes& nodes) const;

  const OptimizerOptions& options_;
  std::vector<Probed> probed_;
  std::map<const CustomOperator*, Trial> trials_;
};

}  // namespace dalang
