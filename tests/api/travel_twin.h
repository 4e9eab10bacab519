#pragma once

#include "dalang/dalang.h"

namespace dalang::test {

/// Maps with a lambda that has the same name as one in travel_test.cpp, and another body.
Dataset<int64_t> map_with_twin(const Dataset<int64_t>& numbers);

}  // namespace dalang::test
