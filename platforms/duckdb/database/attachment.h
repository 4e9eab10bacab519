// A DuckDB file in the embedded database. It is attached, and so locked, only while jobs use it.
#pragma once

#include "dalang/platform/database_file.h"
#include "dalang/platform/plugin.h"

namespace dalang::duck {

/// What `duckdb:PATH` names.
struct DatabaseFile {
  std::string source;  ///< The attached name.
  std::filesystem::path path;
  EmbeddedDatabase& database;

  LockWait lock_wait(const JobEnvironment& job) const {
    return {job.settings.source(source).duration("lock_timeout"), job.stop};
  }
};

struct AttachedFile;

/// One use of the file, by a job that reads it or by a transaction.
///
/// Between processes, DuckDB's lock admits readers or one writer. That lock does not work within a process, so this
/// does the same there. The jobs of one context share an attachment, and can read while one of them writes.
class Attachment {
 public:
  enum class Access : uint8_t { Read, Write };

  /// With a `draft`, it makes the file there. Throws SourceError, TransientError if the wait is too long, and
  /// Cancelled.
  Attachment(const DatabaseFile& file, Access access, const LockWait& wait, const std::filesystem::path& draft = {});
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  /// The connections that used it must have ended their transactions.
  ~Attachment();

  /// Its name in the embedded database, where the source's own may be taken.
  const std::string& alias() const;

 private:
  Access access_;
  AttachedFile* attached_ = nullptr;
};

}  // namespace dalang::duck
