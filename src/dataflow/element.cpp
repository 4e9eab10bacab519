#include "dalang/dataflow/element.h"

namespace dalang::detail {

template const ElementType* make_element_type<std::string>();
template const ElementType* make_element_type<int64_t>();

}  // namespace dalang::detail
