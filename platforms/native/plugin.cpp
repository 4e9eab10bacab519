#include "plugin.h"

#include <fmt/format.h>

#include "calibration.h"
#include "native_platform.h"

namespace dalang::native {
namespace {

class NativeSession : public Session {
 public:
  explicit NativeSession(std::unique_ptr<Platform> platform) : platform_(std::move(platform)) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return platform_.get(); }

 private:
  EmptyCatalog catalog_;
  std::unique_ptr<Platform> platform_;
};

class Engine : public Instance {
 public:
  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<NativeSession>(make_platform(workers(job), job));
  }

  std::string check(JobEnvironment job) override {
    return fmt::format("C++ functions on {} threads, in this process", workers(job).threads());
  }

  std::optional<Calibration> calibrate(const JobEnvironment& job, std::chrono::milliseconds time) override {
    return native::calibrate(workers(job), job, time);
  }

 private:
  /// All jobs of a context have the same `threads`.
  Workers& workers(const JobEnvironment& job) {
    std::call_once(made_, [&] { workers_.emplace(static_cast<size_t>(job.settings.count("threads"))); });
    return *workers_;
  }

  std::once_flag made_;
  std::optional<Workers> workers_;
};

}  // namespace

Plugin plugin() {
  const auto make_engine = [](EmbeddedDatabase& /*database*/) { return std::make_unique<Engine>(); };
  return {.name = kPlatform, .engines = {{kPlatform, make_engine}}};
}

}  // namespace dalang::native
