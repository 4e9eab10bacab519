// Leaves the C++ tests without a home, and so without a default state directory. They then neither read nor write the
// developer's cost profile and run log, and learn nothing from each other. A test that wants one sets state.directory.
#include <gtest/gtest.h>

#include <cstdlib>

namespace {

class NoHome : public testing::Environment {
  void SetUp() override {
    ::unsetenv("HOME");
    ::unsetenv("XDG_STATE_HOME");
  }
};

// NOLINTNEXTLINE(cppcoreguidelines-owning-memory): GoogleTest takes it over
[[maybe_unused]] const auto* const kRegistered = testing::AddGlobalTestEnvironment(new NoHome);

}  // namespace
