// What the body of a ScalarFunction can learn of the call that it is in.
#pragma once

#include <stop_token>

#include "dalang/plan/type.h"

namespace DALANG_API dalang {

/// As the type of a ScalarFunction's parameter, takes an argument in whatever type it has, with no cast.
inline constexpr TypeId kAnyType = TypeId::Null;

struct ScalarCall {
  std::stop_token stop;  ///< Set once the query is cancelled. A call that may take long should then throw Cancelled.
  std::vector<Type> argument_types;
};

/// That of this thread. Outside a call it is empty.
const ScalarCall& current_scalar_call();

}  // namespace DALANG_API dalang
