// A folder of Hive partitions as the target of a write.
#pragma once

#include "dalang/platform/file_offer.h"
#include "dalang/platform/partitions.h"
#include "output/folder_contents.h"
#include "output/partition_rows.h"
#include "output/write_result.h"

namespace dalang {

/// The positions of the columns to partition by. Throws QueryError if they cannot be keys.
std::vector<size_t> partition_keys(const OutputOptions& options, const std::vector<Field>& fields);

/// The whole next folder is made beside the target, from the new files and links to those that stay, and then changes
/// places with it in one step. It throws SourceError and Cancelled.
class PartitionedFolder {
 public:
  /// Throws TransientError if the folder has another writer.
  PartitionedFolder(const std::filesystem::path& path, ResultWriter& writer, std::stop_token stop);

  void write(const ResultStream& result);
  /// A free path beside the target, which is removed in the end.
  std::filesystem::path spare_path() const { return staging_->path() / "spare"; }
  /// In place of write(): moves complete files here, one for each partition of rows with these fields.
  void adopt(const std::vector<Field>& fields, const std::vector<WrittenFile>& files);
  /// Takes back what was written.
  void restart();
  /// Adds what stays of the target, and waits until all is on the disk.
  void finish();
  void commit();

 private:
  void check_target() const;
  void check_exchange() const;
  /// Returns their positions.
  std::vector<size_t> note_keys(const std::vector<Field>& fields);
  void add_partition(const PartitionValues& values, const std::function<void(Destination&)>& fill);
  FolderContents old_contents() const;
  void check_alike(const std::filesystem::path& old_file) const;
  std::filesystem::path folder_of(const PartitionValues& values) const;
  std::map<std::string, std::string> own_spellings(const std::vector<std::filesystem::path>& old_files) const;
  void keep_old_rows(const std::vector<std::filesystem::path>& old_files);
  void make_room_for(const std::filesystem::path& file) const;
  void make_folders(const std::filesystem::path& folder) const;
  void keep(const std::filesystem::path& file) const;
  void sync_staged() const;
  std::filesystem::path staged() const { return staging_->path() / "new"; }
  void reporting_failure(const std::function<void()>& action) const;
  [[noreturn]] void fail(const std::string& reason) const;

  std::string name_;
  ResultWriter& writer_;
  std::stop_token stop_;
  std::filesystem::path target_;
  std::optional<StagingArea> staging_;
  std::vector<PartitionColumn> keys_;
  std::set<std::filesystem::path> written_;  ///< The partitions that have new rows.
};

}  // namespace dalang
