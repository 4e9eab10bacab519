#include "attachment.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "../files.h"
#include "dalang/text.h"

namespace dalang::duck {

struct AttachedFile {
  EmbeddedDatabase* database = nullptr;
  fs::path path;
  std::string alias;
  bool is_writable = false;
  bool is_draft = false;
  size_t users = 0;
  bool has_writer = false;
};

namespace {

/// The files of the whole process, since that is what the operating system's locks belong to.
struct AttachedFiles {
  std::mutex mutex;
  std::list<AttachedFile> files;
  std::multiset<fs::path> awaited;  ///< By writers, which new readers must not starve.
};

AttachedFiles& attached_files() {
  static auto* const all = new AttachedFiles;  // It outlives a context with static storage.
  return *all;
}

class Awaiting {
 public:
  explicit Awaiting(const fs::path& path) {
    const std::scoped_lock lock(all_.mutex);
    entry_ = all_.awaited.insert(path);
  }
  Awaiting(const Awaiting&) = delete;
  Awaiting& operator=(const Awaiting&) = delete;
  ~Awaiting() {
    const std::scoped_lock lock(all_.mutex);
    all_.awaited.erase(entry_);
  }

 private:
  AttachedFiles& all_ = attached_files();
  std::multiset<fs::path>::iterator entry_;
};

/// False if another process has the file, or a query of this one still holds it from its last attachment.
bool attach(const DatabaseFile& file, const AttachedFile& attached, const fs::path& path, const std::stop_token& stop) {
  try {
    // Without the job's token, as an interrupt would leave it unknown whether the file is attached.
    file.database.connect("", {})->execute(fmt::format("ATTACH {} AS {} (TYPE duckdb, {})", quote_text(path.string()),
                                                       quote_name(attached.alias),
                                                       attached.is_writable ? "READ_WRITE" : "READ_ONLY"));
    return true;
  } catch (const Error& error) {
    if (stop.stop_requested()) throw Cancelled();
    const std::string_view message = error.what();
    const auto says = [&](std::string_view part) { return message.find(part) != std::string_view::npos; };
    if (says("Could not set lock on file") && (says("Conflicting lock") || says("temporarily unavailable")))
      return false;
    if (says("Unique file handle conflict")) return false;
    throw SourceError(fmt::format("cannot open the DuckDB file {}: {}", file.path.string(), message));
  }
}

void detach(const AttachedFile& attached) {
  try {
    attached.database->connect("", {})->execute("DETACH DATABASE IF EXISTS " + quote_name(attached.alias));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what was committed is in the file's log
  }
}

/// Null if it has to wait.
AttachedFile* try_to_use(const DatabaseFile& file, const fs::path& path, bool writes, const fs::path& draft,
                         const std::stop_token& stop) {
  AttachedFiles& all = attached_files();
  const std::scoped_lock lock(all.mutex);
  AttachedFile* own = nullptr;
  for (AttachedFile& other : all.files) {
    if (other.path != path) continue;
    if (other.is_draft || (other.database != &file.database && (writes || other.is_writable))) return nullptr;
    if (other.database == &file.database) own = &other;
  }
  if (own != nullptr && writes && (own->has_writer || !own->is_writable)) return nullptr;
  if (!writes && all.awaited.contains(path) && (own == nullptr || !own->has_writer)) return nullptr;
  if (own == nullptr) {
    AttachedFile added{&file.database, path, "file " + file.source, writes, !draft.empty()};
    // The name may have meant another file, through a link that has changed.
    const auto has_alias = [&](const AttachedFile& other) {
      return other.database == added.database && other.alias == added.alias;
    };
    while (std::ranges::any_of(all.files, has_alias)) added.alias += "+";
    if (!attach(file, added, draft.empty() ? path : draft, stop)) return nullptr;
    own = &all.files.emplace_back(std::move(added));
  }
  ++own->users;
  own->has_writer |= writes;
  return own;
}

}  // namespace

Attachment::Attachment(const DatabaseFile& file, Access access, const LockWait& wait, const fs::path& draft)
    : access_(access) {
  if (draft.empty()) require_path(file.path);
  const fs::path path = resolved_path(file.path);
  const bool writes = access == Access::Write;
  const auto awaiting = writes ? std::make_unique<Awaiting>(path) : nullptr;
  if (wait.until([&] { return (attached_ = try_to_use(file, path, writes, draft, wait.stop)) != nullptr; })) return;
  throw TransientError(
      fmt::format("source {0} ({1}): the database is locked by {2}. Try again later, or raise "
                  "sources.{0}.lock_timeout.",
                  file.source, printable(file.path.string()), writes ? "another connection" : "a writer"));
}

Attachment::~Attachment() {
  AttachedFiles& all = attached_files();
  const std::scoped_lock lock(all.mutex);
  --attached_->users;
  if (access_ == Access::Write) attached_->has_writer = false;
  // A transaction holds on to every file that was attached when it listed its tables, and must not meet one anew.
  const EmbeddedDatabase* database = attached_->database;
  const auto is_written = [&](const AttachedFile& file) { return file.database == database && file.has_writer; };
  if (std::ranges::any_of(all.files, is_written)) return;
  all.files.remove_if([&](const AttachedFile& file) {
    const bool is_idle = file.database == database && file.users == 0;
    if (is_idle) detach(file);
    return is_idle;
  });
}

const std::string& Attachment::alias() const { return attached_->alias; }

}  // namespace dalang::duck
