#include "session.h"

namespace dalang::duck {
namespace {

class OwningSession : public Session {
 public:
  OwningSession(std::unique_ptr<Catalog> catalog, std::unique_ptr<Platform> platform)
      : catalog_(std::move(catalog)), platform_(std::move(platform)) {}
  Catalog& catalog() override { return *catalog_; }
  Platform* platform() override { return platform_.get(); }

 private:
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Platform> platform_;
};

}  // namespace

std::unique_ptr<Session> make_session(std::unique_ptr<Catalog> catalog, std::unique_ptr<Platform> platform) {
  return std::make_unique<OwningSession>(std::move(catalog), std::move(platform));
}

std::string count_of(size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace dalang::duck
