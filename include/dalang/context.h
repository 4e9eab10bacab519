// The entry to the library. Include dalang/dalang.h for the members that are templates.
//
//   dalang::Context context(dalang::Settings().attach("shop", "sqlite:shop.db"));
//   context.sql("FROM orders JOIN 'prices.csv' USING (item)").write("out.parquet");
#pragma once

#include <memory>
#include <stop_token>

#include "dalang/job.h"
#include "dalang/script.h"
#include "dalang/settings.h"
#include "dalang/table.h"

namespace DALANG_API dalang {

/// The library's version, such as "1.2.3".
std::string_view version();

struct Plugin;
struct ScalarFunction;

struct SourceCheck {
  std::string name;
  std::string kind;
  bool ok = false;
  std::string message;  ///< What the source is, or what is wrong and how to fix it.
};

/// What calibrating did for one engine or source.
struct CalibrationResult {
  std::string name;
  std::string kind;
  bool ok = false;
  std::string message;  ///< What was measured, or what is wrong and how to fix it.
};

/// The attached sources, the embedded engines and the memory budget. Copies share them. Many threads may use it, and
/// its tables, datasets and jobs may outlive it.
///
/// Building a table or a dataset reads nothing and checks no names: that happens when a job is planned.
class Context {
 public:
  /// Throws UsageError. It does not connect to any source.
  explicit Context(const Settings& settings = {});
  /// With plugins besides the built-in ones and those that the setting `plugins` names.
  Context(const Settings& settings, const std::vector<Plugin>& plugins);

  /// One statement that gives rows. A value among the bindings is its `$name`, and that called "1" is its first `?`.
  /// A table or a dataset is a table of that name.
  Table sql(std::string text, const Bindings& bindings = {}) const;
  /// Runs a script's statements in order, drops their rows, and stops at the first Error. Its views and settings hold
  /// for the jobs that are made afterwards.
  void execute(std::string_view script, const Bindings& bindings = {});
  /// Checks the syntax of all of a script's statements, and runs none. Throws QueryError and Cancelled.
  std::vector<Statement> statements(std::string_view script, const Bindings& bindings = {},
                                    const std::stop_token& stop = {}) const;
  /// `source.schema.table`, `source.table`, or a bare name, spelled as in SQL.
  Table table(std::string name) const;
  /// A file, a folder or a glob. The options are those of DuckDB's read_csv.
  Table read_csv(const std::filesystem::path& path, const Arguments& options = {}) const;
  Table read_parquet(const std::filesystem::path& path) const;
  /// A sheet of a workbook. The options are those of read_xlsx in SQL.
  Table read_xlsx(const std::filesystem::path& path, const Arguments& options = {}) const;
  /// An Arrow IPC file, which is how objects are stored: `read_arrow(path).as<T>()` undoes `write(path)`.
  Table read_arrow(const std::filesystem::path& path) const;
  /// Arrow data in memory. It takes over the stream, reads it to its end now, and holds its arrays without a copy until
  /// nothing uses them; any thread may then release them. Structs are rows, and any other type is one column.
  /// Throws SourceError if the stream fails, and DataError for a type that SQL lacks.
  Table from_arrow(ArrowArrayStream&& stream) const;
  /// The same for one array.
  Table from_arrow(ArrowSchema&& schema, ArrowArray&& array) const;
  /// The lines of a file, a folder or a glob, without their ends.
  Dataset<std::string> read_text(const std::filesystem::path& path) const;

  template <class T>
  Dataset<T> collection(std::vector<T> elements) const;
  template <class T>
  Dataset<T> collection(std::initializer_list<T> elements) const;
  /// `collection({"a", "b"})` gives a Dataset<std::string>.
  template <std::same_as<char> Char>
  Dataset<std::basic_string<Char>> collection(std::initializer_list<const Char*> elements) const;
  /// Without a copy. The vector must not change while a job reads it.
  template <class T>
  Dataset<T> collection(std::shared_ptr<std::vector<T>> elements) const;
  template <class T>
  Dataset<T> collection(const std::shared_ptr<const std::vector<T>>& elements) const;

  /// An operator by its name in docs/plans.md, or a plugin's.
  Table apply(std::string op, const std::vector<Rows>& inputs, Arguments arguments = {}) const;

  /// Gives rows a name in the queries that are built from now on. It hides a source's table of that bare name.
  /// Throws UsageError if a view has the name.
  void add_table(const std::string& name, const Rows& rows);
  /// Makes a function of scalars callable from SQL. Throws UsageError if the name is taken.
  template <class F>
  void add_function(const std::string& name, F function);
  void add_function(ScalarFunction function);

  /// Sinks in one job share their common work. `settings` hold for this job only. They cannot change threads,
  /// memory, the temporary folder, plugins or a source's target. Throws UsageError.
  Job job(std::vector<Sink> sinks, const Settings& settings = {}) const;
  /// The sinks of a JSON plan, with values for its `$name`s. One without a path goes to `output`.
  /// Throws QueryError, naming the place in the plan.
  std::vector<Sink> read_plan(std::string_view json, const Arguments& parameters = {}, const Output& output = {}) const;

  /// Tries all attached sources at once. Throws Cancelled.
  std::vector<SourceCheck> check(const std::stop_token& stop = {}) const;

  /// Measures this machine, each engine and each link, and stores the results in the cost profile, which later jobs
  /// plan with. Throws Cancelled, and SourceError if the profile cannot be written.
  std::vector<CalibrationResult> calibrate(const std::stop_token& stop = {}) const;
  /// Removes the cost profile, so that the built-in costs hold again. Throws SourceError.
  void reset_calibration() const;
  /// Removes the run log, and all that was learned from it. Throws SourceError.
  void reset_learning() const;

  const std::shared_ptr<ContextState>& state() const { return state_; }

 private:
  std::shared_ptr<ContextState> state_;
};

}  // namespace DALANG_API dalang
