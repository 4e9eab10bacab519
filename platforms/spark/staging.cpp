#include "staging.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dalang/text.h"
#include "data_queries.h"
#include "files.h"
#include "types.h"

namespace dalang::spark {
namespace {

namespace fs = std::filesystem;

/// Spark also splits a file at its row groups, so more files would only take it longer to plan.
constexpr double kFiles = 8;
constexpr double kLeastFileBytes = 8 << 20;
constexpr double kRowGroupBytes = 32 << 20;
constexpr double kMostRowGroupRows = 122'880;
constexpr double kLeastRowGroupRows = 2048;

/// Gives the rows of one file after the other. One thread reads it.
class FileSlices final : public BatchReader {
 public:
  explicit FileSlices(const StagedRows& rows) : rows_(rows), ahead_(rows.batches.next()) {}

  /// Starts the next file, if rows are left. Files grow if there are more rows than were estimated.
  bool start() {
    end_ = given_ + std::max(kLeastFileBytes, std::max(rows_.estimated_bytes, given_) / kFiles);
    return ahead_.has_value();
  }
  double row_bytes() const {
    return static_cast<double>(ahead_->bytes()) / static_cast<double>(std::max<int64_t>(ahead_->rows(), 1));
  }

  std::optional<Batch> next() override {
    if (!ahead_ || given_ >= end_) return std::nullopt;
    given_ += static_cast<double>(ahead_->bytes());
    return std::exchange(ahead_, rows_.batches.next());
  }

 private:
  const StagedRows& rows_;
  std::optional<Batch> ahead_;
  double given_ = 0;
  double end_ = 0;
};

}  // namespace

std::shared_ptr<const ScratchFolder> open_staging(ClusterJob& job, const std::stop_token& stop) {
  const std::string& given = job.environment().settings.text("spark.staging");
  if (given.find("://") != std::string::npos) {
    throw UsageError("spark.staging must be a folder that this machine and the executors have at the same path");
  }
  const fs::path parent = given.empty() ? job.environment().storage.directory : fs::path(given);
  std::shared_ptr<const ScratchFolder> folder;
  try {
    folder = std::make_shared<const ScratchFolder>(parent, stop);
  } catch (const SourceError& error) {
    throw SourceError(fmt::format("{}. Set spark.staging to another folder.", error.what()));
  }
  // That bit is how a folder is shared with a group, such as one that the cluster's user is in.
  std::error_code ignored;
  if (!given.empty() && (fs::status(parent, ignored).permissions() & fs::perms::set_gid) != fs::perms::none) {
    fs::permissions(folder->path(), fs::perms::group_read | fs::perms::group_exec, fs::perm_options::add, ignored);
  }
  if (cluster_sees_folder(job, folder->path(), stop)) return folder;
  remark(job, fmt::format("Spark does not see the folder {}, so rows are sent through its driver, which is slower. Set "
                          "spark.staging to a folder that it shares with this machine.",
                          printable(parent.string())));
  return nullptr;
}

RelationPtr stage_rows(ClusterJob& job, const std::shared_ptr<const ScratchFolder>& folder, const StagedRows& rows,
                       const LinkCompression& compression, const std::stop_token& stop) {
  FileSlices slices(rows);
  const auto input =
      job.database().add_input({.fields = held_fields(rows.types),
                                .open = [&] { return std::shared_ptr<BatchReader>(&slices, [](BatchReader*) {}); },
                                .ordered = true});
  const auto connection = job.database().connect("UTC", stop);
  // Spark would put the files of one Read in the order of their sizes.
  std::vector<RelationPtr> files;
  while (slices.start()) {
    const fs::path path = folder->path() / fmt::format("part-{}.parquet", files.size());
    const double group_rows = std::clamp(kRowGroupBytes / slices.row_bytes(), kLeastRowGroupRows, kMostRowGroupRows);
    connection->execute(fmt::format(
        "COPY (FROM {}) TO {} (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER true, PARQUET_VERSION V1, "
        "WRITE_BLOOM_FILTER false, COMPRESSION {}, ROW_GROUP_SIZE {:.0f})",
        input->sql(), quote_text(path.string()), quote_text(compression.parquet_codec), group_rows));
    inherit_rights(path);
    files.push_back(make_relation(parquet_read({read_path(path.string())}, ddl_schema(rows.types)), folder));
  }
  std::vector<std::string> values;
  for (const Type& type : rows.types) values.push_back(hidden_from_statistics(numbered_column(values.size()), type));
  RelationPtr all = concatenated(job, files);
  const bool has_floats = std::ranges::any_of(rows.types, &Type::is_floating);
  return has_floats ? select_from(job, numbered_items(values), all) : all;
}

}  // namespace dalang::spark
