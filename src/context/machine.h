// What this process may use of the machine, which in a container is less than it can see.
#pragma once

#include <cstdint>

namespace dalang {

int64_t available_cores();
int64_t available_memory_bytes();

}  // namespace dalang
