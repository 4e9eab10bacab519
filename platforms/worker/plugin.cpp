#include "plugin.h"

#include <fmt/format.h>
#include <unistd.h>

#include "function_session.h"
#include "named_function.h"

namespace dalang::worker {
namespace {

class WorkerEngine final : public Instance {
 public:
  ~WorkerEngine() override {
    if (const Owned* owned = owned_; owned != nullptr && owned->process == ::getpid()) delete owned;
  }

  std::unique_ptr<Session> open(JobEnvironment job) override {
    ProcessPool& processes = pool(job);
    return std::make_unique<FunctionSession>(processes, std::move(job));
  }

  std::string check(JobEnvironment job) override {
    return fmt::format("functions in up to {} other processes each", pool(job).threads());
  }

 private:
  struct Owned {
    explicit Owned(size_t threads) : pool(threads) {}

    const pid_t process = ::getpid();
    ProcessPool pool;
  };

  /// All jobs of a context have the same `threads`. A fork of the host gets a pool of its own, and never touches the
  /// one that it inherited: that has another's processes, a thread that is not there, and locks that may be held.
  ProcessPool& pool(const JobEnvironment& job) {
    Owned* known = owned_;
    if (known != nullptr && known->process == ::getpid()) return known->pool;
    auto made = std::make_unique<Owned>(static_cast<size_t>(job.settings.count("threads")));
    return owned_.compare_exchange_strong(known, made.get()) ? made.release()->pool : known->pool;
  }

  std::atomic<Owned*> owned_ = nullptr;
};

class HostEngine final : public Instance {
 public:
  HostEngine(std::string kind, OpenChain open) : kind_(std::move(kind)), open_(std::move(open)) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<FunctionSession>(kind_, open_, std::move(job));
  }

  std::string check(JobEnvironment /*job*/) override { return "functions on one core, in this process"; }

 private:
  std::string kind_;
  OpenChain open_;
};

std::vector<SettingSpec> settings() {
  using enum SettingSpec::Kind;
  return {
      {"workers.*.command", Command, "", "The program of a worker, and its arguments"},
      {"workers.*.cluster_command", Command, "", "What runs on a cluster in place of a worker's command"},
      {"workers.*.files", Command, "", "The files and folders that go to a cluster with a worker"},
      {"workers.*.environment.*", Text, "", "A variable for a worker, besides this process's"},
      {"worker.timeout", Duration, "10min", "How long a worker may be silent in a request; 0 is no limit"},
      {"worker.start_timeout", Duration, "1min", "How long a worker may take to start; 0 is no limit"},
      {"worker.idle_timeout", Duration, "5min", "How long an idle worker is kept; 0 is no limit"},
  };
}

}  // namespace

Plugin plugin() {
  const auto make_engine = [](EmbeddedDatabase& /*database*/) { return std::make_unique<WorkerEngine>(); };
  return {.name = kPlatform,
          .engines = {{kPlatform, make_engine}},
          .operators = {named_function_operator()},
          .settings = settings()};
}

Plugin host_plugin(std::string kind, OpenChain open) {
  const auto make_engine = [kind, open = std::move(open)](EmbeddedDatabase& /*database*/) {
    return std::make_unique<HostEngine>(kind, open);
  };
  Plugin plugin{.engines = {{kind, make_engine}}};
  plugin.name = std::move(kind);
  return plugin;
}

}  // namespace dalang::worker
