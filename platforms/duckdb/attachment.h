// A DuckDB file in the embedded database. It is attached read-only, so that other processes can read it too, except
// while a job writes to it. DuckDB attaches a file only once, so that job must have it to itself.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>

#include "dalang/platform/embedded.h"

namespace dalang::duck {

/// Many threads may use it.
class Attachment {
 public:
  /// One job's use of the file.
  class Use {
   public:
    Use(Attachment& attachment, std::stop_token stop) : attachment_(attachment), stop_(std::move(stop)) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { end(); }

    const Attachment& attachment() const { return attachment_; }
    const std::stop_token& stop() const { return stop_; }

    /// Waits for a job that writes. These throw SourceError and Cancelled.
    void read();
    /// Ends its reading, and waits for that of the other jobs.
    void write();
    /// A transaction that wrote must have ended.
    void end();

   private:
    Attachment& attachment_;
    std::stop_token stop_;
    enum class State : uint8_t { Idle, Reading, Writing } state_ = State::Idle;
  };

  Attachment(const std::string& name, std::filesystem::path path, EmbeddedDatabase& database)
      : alias_("file " + name), path_(std::move(path)), database_(database) {}

  /// Its name in the embedded database, where the source's own may be taken.
  const std::string& alias() const { return alias_; }
  const std::filesystem::path& path() const { return path_; }
  EmbeddedDatabase& database() const { return database_; }

 private:
  void attach(const char* access, const std::stop_token& stop);
  void detach();

  std::string alias_;
  std::filesystem::path path_;
  EmbeddedDatabase& database_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool attached_for_reading_ = false;
  size_t readers_ = 0;
  bool has_writer_ = false;  ///< Also while it waits for the readers, so that new ones cannot starve it.
};

}  // namespace dalang::duck
