// Loads the module that implements ArrowIpc.
#include "dalang/platform/arrow_ipc.h"

#include <dlfcn.h>

#include "dalang/error.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

constexpr const char* kModule = "libdalang_arrow.so";
constexpr const char* kEntry = "dalang_arrow_ipc";

/// It lies beside this library, or in `../lib` when this code is part of a program.
fs::path module_path() {
  Dl_info self{};
  std::error_code error;
  if (dladdr(kModule, &self) != 0 && self.dli_fname != nullptr) {
    fs::path beside = fs::canonical(self.dli_fname, error).parent_path() / kModule;
    if (!error && fs::exists(beside, error)) return beside;
  }
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib" / kModule;
}

ArrowIpc& load() {
  // It is never unloaded: batches point at its code.
  void* module = dlopen(module_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, kEntry) : nullptr;
  if (entry == nullptr) throw Error(std::string("cannot load the support for Arrow files: ") + dlerror());
  return *reinterpret_cast<ArrowIpc* (*)()>(entry)();
}

}  // namespace

ArrowIpc& ArrowIpc::get() {
  static ArrowIpc& instance = load();
  return instance;
}

}  // namespace dalang
