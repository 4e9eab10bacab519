// The job's side of a FileOffer.
#pragma once

#include "dalang/platform/file_offer.h"
#include "output/output_options.h"
#include "output/result_stream.h"

namespace dalang {

class OfferedFiles {
 public:
  /// Replaces the last offer. Null if only our own writer can make such files, or `folder` is empty.
  /// `columns` are as FileOffer has them, unless the result has all of its stage's in their order.
  FileOffer* offer(const std::filesystem::path& folder, const OutputOptions& options, const std::vector<Field>& fields,
                   const std::optional<std::vector<size_t>>& columns);

  /// Calls `adopt` if the result's stage has taken the offer, and else `write`.
  void receive(const ResultStream& result, const std::function<void(const ResultStream&)>& write,
               const std::function<void(const WrittenFiles&)>& adopt);

 private:
  std::optional<FileOffer> offer_;
  bool is_open_ = false;
};

}  // namespace dalang
