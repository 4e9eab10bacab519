// The entry to the library.
//
//   dalang::Context context(dalang::Settings().attach("shop", "sqlite:shop.db"));
//   context.sql("FROM orders JOIN 'prices.csv' USING (item)").run({dalang::Format::Parquet, "out.parquet"});
#pragma once

#include <memory>
#include <stop_token>

#include "dalang/error.h"
#include "dalang/output.h"
#include "dalang/report.h"
#include "dalang/settings.h"

namespace DALANG_API dalang {

/// The library's version, such as "1.2.3".
std::string_view version();

/// The values of `$NAME` in a query, by name.
using Parameters = std::map<std::string, std::string>;

struct ContextState;
class JobState;

/// One query. One thread plans or runs it, while any may call cancel(), progress() and report().
class Job {
 public:
  explicit Job(std::unique_ptr<JobState> state);
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  /// Each of these plans the query afresh. They throw Error, and Cancelled after cancel().
  /// Plans it without running it.
  void plan();
  /// Runs it and drops the rows.
  void analyze();
  /// Runs it and writes the rows. It ends early, without an error, if the reader of a pipe goes away; the process
  /// must ignore SIGPIPE for that.
  void run(const Output& output);

  /// Also stops what the job runs in databases.
  void cancel();
  /// An estimate from 0 to 1.
  double progress() const;
  /// Complete once plan(), analyze() or run() has returned or thrown.
  Report report() const;

 private:
  std::unique_ptr<JobState> state_;
};

struct SourceCheck {
  std::string name;
  std::string kind;
  bool ok = false;
  std::string message;  ///< What the source is, or what is wrong and how to fix it.
};

/// The attached sources, the embedded engine and the memory budget. Many threads may use it, and its jobs may
/// outlive it.
class Context {
 public:
  /// Throws UsageError. It does not connect to any source.
  explicit Context(const Settings& settings = {});

  /// `settings` hold for this job only. They cannot change threads, memory, the temporary folder or a source's
  /// target. Throws UsageError.
  Job sql(std::string text, Parameters parameters = {}, const Settings& settings = {}) const;

  /// Tries all attached sources at once. Throws Cancelled.
  std::vector<SourceCheck> check(const std::stop_token& stop = {}) const;

 private:
  std::shared_ptr<ContextState> state_;
};

}  // namespace DALANG_API dalang
