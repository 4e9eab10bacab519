#pragma once

#include <stop_token>

#include "dalang/arrow_c.h"
#include "dalang/job.h"
#include "dalang/plan/type.h"

namespace DALANG_API dalang {

/// What a Table and a Dataset have in common: rows that are not computed yet. It is a small immutable value, which
/// many threads may use. It keeps its context alive.
class Rows {
 public:
  explicit Rows(Flow flow) : flow_(std::move(flow)) {}

  /// Sinks, for Context::job(). Without a format, the path's extension decides.
  Sink to_file(const std::filesystem::path& path, std::optional<Format> format = {}) const;
  Sink to_output(Output output) const;
  Sink to_table(std::string name, WriteMode mode = WriteMode::Create) const;
  /// For an upsert with keys: `to_table({"pg.stock", WriteMode::Upsert, {"item"}})`.
  Sink to_table(TableTarget target) const;

  /// Each of these runs a job with that one sink, and throws Error.
  void write(const std::filesystem::path& path, std::optional<Format> format = {}) const;
  void write_table(std::string name, WriteMode mode = WriteMode::Create) const;
  void write_table(TableTarget target) const;
  /// Writes an aligned table to standard output.
  void print() const;
  /// Plans a job, which runs as the stream is read. The caller releases the stream, which stops the job.
  ArrowArrayStream arrow_stream() const;

  /// The names and types of the columns. It asks the sources, but reads no rows. Throws Error.
  std::vector<Field> fields() const;
  std::vector<Field> fields(const std::stop_token& stop) const;
  /// The plan that would compute the rows, as text. Throws Error.
  std::string explain() const;

  const Flow& flow() const { return flow_; }

 private:
  Flow flow_;
};

}  // namespace DALANG_API dalang
