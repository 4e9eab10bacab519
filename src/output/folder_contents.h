// What a folder holds before partitions are written to it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dalang {

/// The paths start from the folder. Marks such as `_SUCCESS` are left out, since they describe the old rows.
struct FolderContents {
  std::vector<std::filesystem::path> data_files;   ///< Each is in a partition.
  std::vector<std::filesystem::path> other_files;  ///< Such as a README.
};

/// Empty if the folder does not exist. Throws SourceError, which calls it `name`, unless it is a folder of partitions
/// that may be replaced; TransientError if a job is writing in it; and std::system_error.
FolderContents folder_contents(const std::filesystem::path& folder, const std::string& name);

}  // namespace dalang
