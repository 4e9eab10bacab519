#include "dalang/platform/modules.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "dalang/error.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

/// It lies beside this library, or in `../lib` when this code is part of a program.
fs::path module_path(const std::string& file) {
  static constexpr char kInThisLibrary = 0;
  Dl_info self{};
  std::error_code error;
  if (dladdr(&kInThisLibrary, &self) != 0 && self.dli_fname != nullptr) {
    fs::path beside = fs::canonical(self.dli_fname, error).parent_path() / file;
    if (!error && fs::exists(beside, error)) return beside;
  }
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib" / file;
}

}  // namespace

void* module_entry(const std::string& file, const char* entry, std::string_view subject) {
  // It is never unloaded: batches and threads point at its code.
  void* module = dlopen(module_path(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = module != nullptr ? dlsym(module, entry) : nullptr;
  if (address == nullptr) throw Error(fmt::format("cannot load the support for {}: {}", subject, dlerror()));
  return address;
}

}  // namespace dalang
