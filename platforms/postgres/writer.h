#pragma once

#include "dalang/platform/writes.h"
#include "write_plan.h"

namespace dalang::postgres {

class PostgresWriter final : public Writer {
 public:
  /// Throws QueryError and SourceError.
  PostgresWriter(const WriteRequest& request, const Source& source, Pool& pool, WriteTargets& targets)
      : source_(source), pool_(pool), targets_(targets), plan_(WritePlan::of(request, source, pool, targets)) {}

  void write(BatchReader& rows) override;
  bool takes(const Fragment& fragment) override;
  WriteCounts counts() const override { return counts_; }
  std::string table() const override { return plan_.write.table; }
  std::vector<std::string> warnings() const override { return plan_.warnings; }

  /// Runs a stage whose fragment it takes().
  void run_stage(const Fragment& fragment, StageIo& io);

 private:
  /// What selects the staged columns from those of a query `q`. Nothing if the server cannot convert them exactly.
  std::optional<std::string> staged_values() const;
  bool reads_table(const Fragment& fragment) const;
  void lock_table();

  const Source& source_;
  Pool& pool_;
  WriteTargets& targets_;
  const WritePlan plan_;
  WriteCounts counts_;
};

}  // namespace dalang::postgres
