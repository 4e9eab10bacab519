#include "dataflow/loaded_module.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/dataflow/compare.h"
#include "dalang/error.h"

namespace dalang {
namespace {

/// The build id among a segment's notes, or nothing.
std::string_view find_build_id(std::string_view notes, size_t alignment) {
  constexpr std::string_view kOwner("GNU", sizeof "GNU");
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) note; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const size_t start = padded(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, note.n_namesz) == kOwner) {
      return notes.substr(start, note.n_descsz);
    }
    notes.remove_prefix(std::min(notes.size(), padded(start + note.n_descsz)));
  }
  return {};
}

/// The sanitizer would take the gaps between constants for an overrun.
[[gnu::no_sanitize_address]] uint64_t absorb_segment(uint64_t hash, std::string_view bytes) {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;
  const char* const data = bytes.data();
  size_t done = 0;
  for (; done + sizeof(Word) <= bytes.size(); done += sizeof(Word)) {
    hash = detail::absorb(hash, uint64_t{*reinterpret_cast<const Word*>(data + done)});
  }
  for (; done < bytes.size(); ++done) hash = detail::absorb(hash, char{data[done]});
  return hash;
}

}  // namespace

LoadedModule LoadedModule::holding(const void* address) {
  struct Search {
    uintptr_t address;
    LoadedModule module;
  } search{reinterpret_cast<uintptr_t>(address), {}};
  const auto holds = [](dl_phdr_info* info, size_t, void* data) -> int {
    auto& [wanted, module] = *static_cast<Search*>(data);
    module.base_ = info->dlpi_addr;
    module.segments_ = {info->dlpi_phdr, info->dlpi_phnum};
    const uintptr_t offset = wanted - module.base_;
    return std::ranges::any_of(module.segments_, [&](const Segment& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
  };
  if (dl_iterate_phdr(holds, &search) == 0) throw InternalError("a function is in no loaded module");
  return search.module;
}

std::string_view LoadedModule::bytes_of(const Segment& segment) const {
  return {reinterpret_cast<const char*>(base_ + segment.p_vaddr), segment.p_filesz};
}

std::string LoadedModule::build() const {
  std::string digits;
  for (const Segment& segment : segments_) {
    if (segment.p_type != PT_NOTE) continue;
    for (const unsigned char byte : find_build_id(bytes_of(segment), std::max<size_t>(segment.p_align, 4))) {
      digits += fmt::format("{:02x}", byte);
    }
    if (!digits.empty()) return digits;
  }
  // The loader writes addresses only into segments that are writable.
  uint64_t hash = detail::kHashSeed;
  for (const Segment& segment : segments_) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    hash = absorb_segment(hash, bytes_of(segment));
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace dalang
