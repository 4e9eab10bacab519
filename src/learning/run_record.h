// What the run log holds of one run: hashes, counts and times. See docs/learning.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dalang/platform/cost.h"

namespace dalang {

/// One figure that a run showed.
struct Sighting {
  enum class Kind : uint8_t {
    Rows,
    AtLeast,  ///< The rows of a stage that was stopped early.
    Ratio,    ///< The rows for each estimated row, of a node whatever its constants.
    Share,    ///< The rows that a function gives for each that it takes.
    Call,     ///< The nanoseconds of a function's call.
    Run,      ///< The milliseconds of a whole job. Its stamp is a hash of its plan.
  };
  Kind kind = Kind::Rows;
  uint64_t key = 0;
  double value = 0;
  bool opaque = false;  ///< As in Provenance.
  // For Rows and AtLeast: what the statistics said, and the node's Provenance.
  double guess = 0;
  double size = 0;
  uint64_t stamp = 0;
};

using WorkFigures = std::array<double, kWorkNames.size()>;

/// A stage whose rows were about as estimated, so that its time says something of the cost formulas.
struct StageTiming {
  uint64_t platform = 0;  ///< With its calibration.
  WorkFigures work_ms{};
  double busy_ms = 0;
  double weight = 1;  ///< Less if other stages competed with it.
};

struct RunRecord {
  uint64_t salt = 0;  ///< Of all its hashes. Each record has it, so that none depends on another.
  int64_t time = 0;   ///< In seconds since 1970.
  uint64_t query = 0;
  std::vector<Sighting> sightings;
  std::vector<StageTiming> timings;
};

/// The factors that correct one platform's cost formulas.
struct FittedCosts {
  uint64_t platform = 0;
  int64_t time = 0;
  int64_t runs = 0;  ///< On which it was fitted.
  WorkFigures factors{};
};

/// The record with salted hashes.
RunRecord with_salt(RunRecord run, uint64_t salt);

// Each is one line, with its checksum and its end. A line that is damaged gives nothing.
std::string run_line(const RunRecord& run);
std::optional<RunRecord> parse_run_line(std::string_view line);
std::string model_line(const std::vector<FittedCosts>& model);
std::optional<std::vector<FittedCosts>> parse_model_line(std::string_view line);

/// These are much faster than parsing.
bool is_intact_line(std::string_view line);
bool has_timings(std::string_view line);

}  // namespace dalang
