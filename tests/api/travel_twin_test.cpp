// A second source file for travel_test.cpp.
#include "travel_twin.h"

namespace dalang::test {
namespace {

Dataset<int64_t> namesake(const Dataset<int64_t>& numbers) {
  return numbers.map([](int64_t number) { return -number; });
}

}  // namespace

Dataset<int64_t> map_with_twin(const Dataset<int64_t>& numbers) { return namesake(numbers); }

}  // namespace dalang::test
