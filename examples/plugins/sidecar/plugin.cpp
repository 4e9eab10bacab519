// A platform as a plugin. `-a NAME=sidecar:PATH` attaches a DuckDB file in an engine of its own, whose threads and
// memory are apart from the context's, so that heavy work on the file need not slow the context's other jobs.
#include <dalang/platform/plugin_library.h>

#include "catalog.h"
#include "platform.h"

namespace sidecar {
namespace {

constexpr std::string_view kPrefix = "sidecar:";

class Session : public dalang::Session {
 public:
  Session(const std::string& name, const std::string& path, dalang::JobEnvironment job)
      : engine_(name, path, std::move(job)) {}

  dalang::Catalog& catalog() override { return catalog_; }
  dalang::Platform* platform() override { return &platform_; }

 private:
  Engine engine_;
  Catalog catalog_{engine_};
  Platform platform_{engine_};
};

class Source : public dalang::Instance {
 public:
  Source(std::string name, std::string path) : name_(std::move(name)), path_(std::move(path)) {}

  std::unique_ptr<dalang::Session> open(dalang::JobEnvironment job) override {
    return std::make_unique<Session>(name_, path_, std::move(job));
  }

  std::string check(dalang::JobEnvironment job) override {
    return "tables in " + path_ + ": " + std::to_string(open(std::move(job))->catalog().list().size());
  }

 private:
  std::string name_;
  std::string path_;
};

std::unique_ptr<dalang::Instance> attach(const std::string& name, const std::string& target,
                                         dalang::EmbeddedDatabase& /*contexts_own*/) {
  if (target == kPrefix) throw dalang::UsageError("source " + dalang::quote_name(name) + " needs a path: sidecar:PATH");
  return std::make_unique<Source>(name, target.substr(kPrefix.size()));
}

dalang::Plugin plugin() {
  using enum dalang::SettingSpec::Kind;
  const dalang::SourceKind source = {
      .kind = kKind,
      .prefixes = {std::string(kPrefix)},
      .settings =
          {{.key = "threads", .kind = Count, .default_value = "1", .help = "Its threads", .min = 1, .max = 4096},
           {.key = "memory", .kind = Bytes, .default_value = "1GiB", .help = "Its memory", .min = 1'000'000}},
      .attach = attach};
  return {.name = kKind, .sources = {source}};
}

}  // namespace
}  // namespace sidecar

DALANG_PLUGIN(sidecar::plugin)
