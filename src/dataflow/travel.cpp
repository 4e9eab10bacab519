#include "dalang/dataflow/travel.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "dalang/dataflow/compare.h"
#include "dalang/error.h"
#include "dalang/text.h"
#include "dataflow/element_part.h"
#include "dataflow/loaded_module.h"
#include "dataflow/packed_rows.h"

namespace dalang {
namespace {

using detail::KernelEntry;

constexpr char kIdSeparator = '+';

/// An id is the build of the program or library that holds the entry, and the entry's place in it. Names would not
/// do: lambdas of different source files can have the same one.
class Registry {
 public:
  static Registry& get() {
    static Registry registry;
    return registry;
  }

  void add(const KernelEntry* entry) {
    const std::scoped_lock lock(mutex_);
    entries_.insert(entry);
  }

  void remove(const KernelEntry* entry) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(entry);
    builds_.clear();  // Its library is being unloaded, and another may take the address.
  }

  std::string id_of(const KernelEntry* entry) {
    const LoadedModule module = LoadedModule::holding(entry);
    const std::scoped_lock lock(mutex_);
    std::string& build = builds_[module.base()];
    if (build.empty()) build = module.build();
    return fmt::format("{}{}{:x}", build, kIdSeparator, reinterpret_cast<uintptr_t>(entry) - module.base());
  }

  const KernelEntry& find(std::string_view id) {
    const size_t separator = id.find(kIdSeparator);
    if (separator == std::string_view::npos) throw UsageError(quote_name(printable(id)) + " is not a function's id");
    bool same_build = false;
    for (const KernelEntry* entry : entries()) {
      const std::string known = id_of(entry);
      if (known == id) return *entry;
      same_build = same_build || known.starts_with(id.substr(0, separator + 1));
    }
    if (same_build) throw UsageError("this program has no function with the id " + printable(id));
    throw UsageError(fmt::format(
        "the function {} is from another build of the program, or from a library that this process has not loaded; "
        "run the same files in every process",
        printable(id)));
  }

 private:
  std::set<const KernelEntry*> entries() {
    const std::scoped_lock lock(mutex_);
    return entries_;
  }

  std::mutex mutex_;
  std::set<const KernelEntry*> entries_;
  std::map<uintptr_t, std::string> builds_;  ///< By the address of their modules.
};

/// Precedes the payload, which is read on trust.
std::string checksum(std::string_view id, std::string_view payload) {
  return fmt::format("{:016x}", detail::hash_value(std::pair(id, payload)));
}
constexpr size_t kChecksumSize = 16;

}  // namespace

std::string PortableFunction::id() const { return Registry::get().id_of(entry_); }

std::string PortableFunction::argument_bytes() const {
  std::string payload = payload_;
  if (codec_ != nullptr) {
    detail::RowPacker(types_of(codec_->fields())).pack(codec_->encode({arguments_.get(), 1}, false), 0, payload);
  }
  return checksum(id(), payload) + payload;
}

native::Kernel restore_kernel(std::string_view id, std::string_view argument_bytes) {
  const KernelEntry& entry = Registry::get().find(id);
  const std::string_view payload = argument_bytes.substr(std::min(kChecksumSize, argument_bytes.size()));
  if (!argument_bytes.starts_with(checksum(id, payload))) {
    throw DataError(fmt::format("the arguments for the function {} are damaged, or are another function's", id));
  }
  return entry.restore(payload);
}

namespace detail {

KernelEntry::KernelEntry(Restore restore) noexcept : restore_(restore) { Registry::get().add(this); }
KernelEntry::~KernelEntry() { Registry::get().remove(this); }

void read_arguments(std::string_view payload, const Codec& codec, void* arguments) {
  RowUnpacker unpacker(types_of(codec.fields()));
  unpacker.add(payload);
  codec.decode(unpacker.finish(), 0, {arguments, 1, true});
}

std::string describe_obstacle(Obstacle obstacle, size_t position, const std::type_info& type) {
  switch (obstacle) {
    case Obstacle::Pointer:
      return "its function is a pointer; wrap it in a lambda that captures nothing";
    case Obstacle::State:
      return "its function captures state; pass the state as arguments after the function";
    case Obstacle::CaptureDefault:
      return "its function cannot be made anew; start the lambda with [], not with [=] or [&]";
    case Obstacle::BorrowedArgument:
      return fmt::format("its argument {} cannot be serialized, as it has a std::string_view; use std::string",
                         position);
    case Obstacle::Argument:
      break;
  }
  return fmt::format("its argument {}, of type {}, cannot be serialized; use a type that a dataset can hold", position,
                     readable_name(type));
}

}  // namespace detail
}  // namespace dalang
