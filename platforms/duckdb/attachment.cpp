#include "attachment.h"

#include <fmt/format.h>

#include "dalang/error.h"
#include "dalang/text.h"
#include "files.h"

namespace dalang::duck {
namespace {

/// A reader may itself be waiting for the writer, as an unread stream on the same thread is.
constexpr std::chrono::seconds kLongestWaitForReaders{30};

}  // namespace

void Attachment::attach(const char* access, const std::stop_token& stop) {
  require_path(path_);
  try {
    database_.connect("", stop)->execute(fmt::format("ATTACH IF NOT EXISTS {} AS {} (TYPE duckdb, {})",
                                                     quote_text(fs::absolute(path_).string()), quote_name(alias_),
                                                     access));
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw SourceError(fmt::format("cannot open the DuckDB file {}: {}", path_.string(), error.what()));
  }
}

void Attachment::detach() {
  attached_for_reading_ = false;
  database_.connect("", {})->execute("DETACH DATABASE IF EXISTS " + quote_name(alias_));
}

void Attachment::Use::read() {
  if (state_ != State::Idle) return;
  Attachment& file = attachment_;
  std::unique_lock lock(file.mutex_);
  if (!file.changed_.wait(lock, stop_, [&] { return !file.has_writer_; })) throw Cancelled();
  if (!file.attached_for_reading_) file.attach("READ_ONLY", stop_);
  file.attached_for_reading_ = true;
  ++file.readers_;
  state_ = State::Reading;
}

void Attachment::Use::write() {
  end();
  Attachment& file = attachment_;
  std::unique_lock lock(file.mutex_);
  if (!file.changed_.wait(lock, stop_, [&] { return !file.has_writer_; })) throw Cancelled();
  file.has_writer_ = true;
  state_ = State::Writing;
  if (!file.changed_.wait_for(lock, stop_, kLongestWaitForReaders, [&] { return file.readers_ == 0; })) {
    if (stop_.stop_requested()) throw Cancelled();
    throw SourceError(fmt::format("cannot write the DuckDB file {}: another job has been reading it for {} s",
                                  file.path_.string(), kLongestWaitForReaders.count()));
  }
  file.detach();
  file.attach("READ_WRITE", stop_);
}

void Attachment::Use::end() {
  Attachment& file = attachment_;
  const std::scoped_lock lock(file.mutex_);
  if (state_ == State::Reading) --file.readers_;
  if (state_ == State::Writing) {
    try {
      if (!file.attached_for_reading_) file.detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what was committed is in the file's log
    }
    file.has_writer_ = false;
  }
  state_ = State::Idle;
  file.changed_.notify_all();
}

}  // namespace dalang::duck
