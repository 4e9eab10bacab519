#include "dalang/dataflow/element.h"

namespace dalang {

template const ElementType& element_type<std::string>();
template const ElementType& element_type<int64_t>();

}  // namespace dalang
