// Cheap samples of the rows that users' functions will be called on.
#pragma once

#include "context/job_planning.h"

namespace dalang {

struct RowSample {
  std::vector<Column> columns;
  std::vector<Batch> batches;
  bool is_random = false;  ///< If not, they are the first rows, which may be unlike the others.

  int64_t rows() const;
};

/// Runs pieces of a plan on the job's own platforms, while no stage does.
class InputSampler {
 public:
  InputSampler(const PlanningTools& tools, std::vector<PlatformChoice> platforms);

  /// About so many of the node's rows. Nothing unless it calls no function on them, and is a collection, a text file or
  /// a scan, under filters and projections at most. Throws what reading them throws, and Cancelled after a short time.
  std::optional<RowSample> sample(const NodePtr& node, int64_t rows) const;

  /// Runs an Extension that has this one input, or none, and gives its figures if its platform measures them.
  std::optional<FunctionFigures> run(const Node& node, const RowSample* input, BatchSink& output,
                                     const std::stop_token& stop) const;

 private:
  RowSample first_lines(const Node& node, int64_t rows, const std::stop_token& stop) const;
  RowSample first_rows(const NodePtr& node, int64_t rows, const std::stop_token& stop) const;

  std::vector<PlatformChoice> platforms_;
  Storage storage_;
  std::stop_token stop_;
};

/// Adds batches to a sample, and throws Full once that has enough rows or takes too much memory.
class SampleSink final : public BatchSink {
 public:
  /// It is no std::exception, so that users' handlers let it pass.
  struct Full {};

  SampleSink(RowSample& sample, int64_t enough_rows) : sample_(sample), enough_rows_(enough_rows) {}
  void push(Batch batch) override;
  void declare(std::vector<Field> /*fields*/) override {}

 private:
  RowSample& sample_;
  int64_t enough_rows_;
  size_t bytes_ = 0;
};

}  // namespace dalang
