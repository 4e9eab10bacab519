#pragma once

#include "context/delivery.h"
#include "context/job_writes.h"
#include "context/target_catalog.h"
#include "program/lower.h"

namespace dalang {

/// The same disk, with a small part of the memory. Rows on their way to a table wait there, so that a load takes no
/// more memory as it grows.
Storage load_storage(const Storage& storage);

/// One write to a table, in one attempt at a job. The sessions outlive it, and its transaction commits it.
class TableDelivery final : public Delivery {
 public:
  /// Looks the table up. The target must have a source. Throws QueryError and SourceError.
  TableDelivery(const WriteTarget& target, const JobWrites& writes, const JobSessions& sessions, Storage storage,
                std::stop_token stop);

  /// Puts its own view of its source among the catalogs that the job's queries are bound against.
  void lend_catalog(std::vector<NamedCatalog>& catalogs);
  /// The query of the write. Null if it has none.
  StepPtr spell(const std::function<Plan(const StepPtr&)>& bind);
  /// The platform that may do the write in place, for a job with only this result. Empty if there is none.
  std::string writing_platform(const std::vector<PlatformChoice>& platforms) const;
  /// Chooses how the rows of the plan reach the table. `writing_platform` is as that function gave it.
  void route(const PlacedPlan& plan, const LoweredProgram& program, const std::string& writing_platform);
  /// Null unless the stage of the result is to do the write.
  Writer* stage_writer() const { return route_ == Route::Stage ? writer_.get() : nullptr; }

  void prepare(const std::vector<Field>& fields) override;
  void receive(const ResultStream& result) override;
  bool restart() override { return !is_written_; }
  void finish() override;
  void commit() override {}
  std::vector<std::string> warnings() const override;

  /// Nothing if there is nothing to do.
  std::optional<WriteReport> report() const;

 private:
  enum class Route : uint8_t {
    Stage,
    Stream,
    Held,  ///< Until the job's reads have ended, so that the source does one thing at a time.
  };

  QueryError missing_table() const;
  void open_writer(const std::vector<Field>& fields);
  bool runs_on_source(const Stage& stage, const LoweredProgram& program) const;

  const WriteTarget& target_;
  Session& session_;
  const bool is_alone_;
  Storage storage_;
  std::stop_token stop_;
  TargetCatalog catalog_;
  WrittenTable table_;
  std::optional<WriteRecipe> recipe_;
  std::shared_ptr<Writer> writer_;
  std::string action_ = "write";
  Route route_ = Route::Held;
  bool in_place_ = false;
  std::shared_ptr<const HeldRows> held_;
  std::vector<Field> fields_;
  bool is_written_ = false;
};

}  // namespace dalang
