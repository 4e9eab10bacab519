// Loads the module that implements ArrowIpc.
#include "dalang/platform/arrow_ipc.h"

#include "dalang/platform/modules.h"

namespace dalang {

ArrowIpc& ArrowIpc::get() {
  static ArrowIpc& instance =
      *reinterpret_cast<ArrowIpc* (*)()>(module_entry("libdalang_arrow.so", "dalang_arrow_ipc", "Arrow files"))();
  return instance;
}

}  // namespace dalang
