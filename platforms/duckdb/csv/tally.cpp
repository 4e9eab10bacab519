#include "tally.h"

#include <fmt/format.h>

#include "cells.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

std::string sentence(ScanNotice notice, const Sighting& seen, const CsvOptions& options) {
  const std::string others = seen.count > 1 ? fmt::format(", like {} more", seen.count - 1) : "";
  switch (notice) {
    case kEmptyRowLeftOut:
      return fmt::format("a row without values is left out{}. For rows of NULLs, set {}", others,
                         options.advice("skip_empty_rows", {"false"}));
    case kEmptyLineAsNull:
      return fmt::format("an empty line is read as NULL{}. To leave them out, set {}", others,
                         options.advice("skip_empty_rows", {"true"}));
    case kHeaderLeftOut:
      return fmt::format("a row that repeats the header is left out{}", others);
    default:
      return fmt::format("the spaces around {} and other text are dropped. To keep them, set {}", shown_text(seen.text),
                         options.advice("trim", {"false"}));
  }
}

}  // namespace

std::string sampling_feature(const std::string& table) { return "a sample of " + table; }

void ScanTally::add(ParsedBlock& parsed) {
  const CsvOptions& options = reads_.schema->options;
  rows_ += static_cast<int64_t>(parsed.rows.count);
  for (size_t i = 0; i < kScanNotices; ++i) {
    const Sighting& seen = parsed.notices[i];
    if (!seen) continue;
    Noticed& first = notices_[i];
    const int64_t count = first.seen.count + seen.count;
    if (!first.seen || std::tie(parsed.part, seen.line) < std::tie(first.part, first.seen.line))
      first = {parsed.part, seen};
    first.seen.count = count;
  }
  for (const RejectedRow& row : parsed.rejected) {
    if (!options.rejects.empty() || rejected_.empty()) rejected_.emplace_back(parsed.part, row);
    if (++rejects_ <= options.most_rejects()) continue;
    throw DataError(fmt::format("cannot read {}: {}. That makes {}, and max_rejects is {}.",
                                shown_place(row.file, row.line), row.cause, count_of(rejects_, "rejected row"),
                                options.most_rejects()));
  }
}

void ScanTally::report(bool has_read_all) {
  const std::scoped_lock lock(reads_.mutex);
  const bool tells_more = !reads_.is_read_whole && rows_ + rejects_ >= reads_.most_rows;
  reads_.is_read_whole |= has_read_all;
  if (!reads_.log) return;
  std::ranges::sort(rejected_, {}, [](const auto& each) { return std::pair(each.first, each.second.line); });
  remark();
  if (!tells_more) return;
  reads_.most_rows = rows_ + rejects_;
  ReadLog::Entry entry{rows_, {}, expand_home(reads_.schema->options.rejects), rejects_ - std::ssize(rejected_)};
  for (const auto& [part, row] : rejected_) entry.rejected.push_back(row);
  reads_.log->record(reads_.table, std::move(entry));
}

void ScanTally::remark() {
  const CsvOptions& options = reads_.schema->options;
  for (size_t i = 0; i < kScanNotices; ++i) {
    const auto& [part, seen] = notices_[i];
    if (!seen) continue;
    reads_.log->remark(fmt::format("{}: {}.", shown_place(part->survey.layout.file.path, seen.line),
                                   sentence(static_cast<ScanNotice>(i), seen, options)));
  }
  if (rejected_.empty() || !options.rejects.empty()) return;
  const RejectedRow& row = rejected_[0].second;
  reads_.log->remark(fmt::format("{}: the row is rejected, as {}. To list all such rows, set {}.",
                                 shown_place(row.file, row.line), row.cause, options.advice("rejects", {"'PATH'"})));
}

}  // namespace dalang::duck
