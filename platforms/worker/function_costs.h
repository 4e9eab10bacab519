// What functions cost in workers and in a host, and what it costs to get rows to them.
#pragma once

#include "dalang/worker/fusion.h"
#include "process_pool.h"

namespace dalang::worker {

/// For one job.
class FunctionCosts {
 public:
  /// `pool` is null for a host.
  FunctionCosts(const Fusion& fusion, const ProcessPool* pool) : fusion_(fusion), pool_(pool) {}

  void foresee(const Nodes& extensions);
  Rates rates() const;
  /// Of a function, or of holding shared rows.
  Cost of(const NodePtr& node, Estimates& estimates);
  Cost of_sending(const Shipment& shipment) const { return of_crossing(shipment, taking_ns_); }
  Cost of_fetching(const Shipment& shipment) const { return of_crossing(shipment, giving_ns_); }
  /// What a function was last priced at, for each row of its input.
  double row_ns(const Node& node) const;

 private:
  using ColumnTimes = std::map<ColumnId, double>;

  void plan_starts(const Nodes& functions);
  Cost of_crossing(const Shipment& shipment, const ColumnTimes& times) const;
  Cost of_cut(const NodePtr& rows, Estimates& estimates) const;

  const Fusion& fusion_;
  const ProcessPool* pool_;
  /// A conversion is shown only columns, so Function::crossing_ns is kept under those that a function takes or gives.
  ColumnTimes taking_ns_;
  ColumnTimes giving_ns_;
  double startup_ms_ = 0;
  std::map<const CustomOperator*, double> start_share_ms_;  ///< Of the starts that are not in `startup_ms_`.
  RowTimes row_times_;
};

}  // namespace dalang::worker
