#include "executable.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

#include "child_process.h"
#include "dalang/text.h"

namespace dalang::worker {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnLibrary = "libdalang.so";
/// The library loads this from its own folder when a worker gets its first rows.
constexpr const char* kArrowModule = "libdalang_arrow.so";
constexpr int kStopCheckMs = 50;

/// These only work with the loader that they came with.
bool is_of_glibc(std::string_view name) {
  constexpr std::array kNames = {"libc.so",      "libm.so",    "libmvec.so",  "libdl.so",  "libpthread.so", "librt.so",
                                 "libresolv.so", "libutil.so", "libnsl.so.1", "libanl.so", "ld-linux"};
  return std::ranges::any_of(kNames, [&](const char* start) { return name.starts_with(start); });
}

struct ElfHeaders {
  Elf64_Ehdr file{};
  std::vector<Elf64_Phdr> segments{};
};

template <class T>
bool read_at(std::ifstream& file, uint64_t offset, T* values, size_t count = 1) {
  return file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(values), sizeof(T) * count)
      .good();
}

std::optional<ElfHeaders> headers_of(std::ifstream& file) {
  ElfHeaders elf;
  if (!read_at(file, 0, &elf.file) || std::memcmp(elf.file.e_ident, ELFMAG, SELFMAG) != 0 ||
      elf.file.e_ident[EI_CLASS] != ELFCLASS64 || elf.file.e_phentsize != sizeof(Elf64_Phdr)) {
    return std::nullopt;
  }
  elf.segments.resize(elf.file.e_phnum);
  if (!read_at(file, elf.file.e_phoff, elf.segments.data(), elf.segments.size())) return std::nullopt;
  return elf;
}

/// Empty if it has none.
std::string loader_of(const fs::path& program) {
  std::ifstream file(program, std::ios::binary);
  const auto elf = headers_of(file);
  if (!elf) return "";
  const auto segment = std::ranges::find(elf->segments, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type);
  if (segment == elf->segments.end() || segment->p_filesz == 0 || segment->p_filesz > PATH_MAX) return "";
  std::string path(segment->p_filesz - 1, '\0');
  return read_at(file, segment->p_offset, path.data(), path.size()) ? path : "";
}

/// The loader's lines are like `libz.so.1 => /lib/libz.so.1 (0x7f00)`.
void add_listed(const std::string& listing, std::map<std::string, fs::path>& libraries) {
  constexpr std::string_view kArrow = " => ";
  for (const std::string& line : split(listing, '\n')) {
    const size_t arrow = line.find(kArrow);
    const size_t address = line.rfind(" (0x");
    if (arrow == std::string::npos || address == std::string::npos || address <= arrow + kArrow.size()) continue;
    const std::string name = line.substr(0, arrow);
    if (is_of_glibc(name) || name.find('/') != std::string::npos) continue;
    libraries.emplace(name, line.substr(arrow + kArrow.size(), address - arrow - kArrow.size()));
  }
}

/// False if it was stopped first.
bool read_to_end(int descriptor, std::string& text, const std::stop_token& stop) {
  std::array<char, 1 << 14> block{};
  while (!stop.stop_requested()) {
    pollfd polled{descriptor, POLLIN, 0};
    if (::poll(&polled, 1, kStopCheckMs) <= 0) continue;
    const ssize_t count = ::read(descriptor, block.data(), block.size());
    if (count > 0) text.append(block.data(), count);
    if (count == 0 || (count < 0 && errno != EINTR)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> output_of(const std::vector<std::string>& command,
                                     const std::map<std::string, std::string>& environment,
                                     const std::stop_token& stop) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : with_own_variables(environment)) variables.push_back(name + "=" + value);
  auto ends = PrivateDescriptor::make(2, [](int* made) { return ::pipe2(made, O_CLOEXEC); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1].get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, command.at(0).c_str(), &actions, nullptr, pointers_to(command).data(),
                                  pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return std::nullopt;
  ends.pop_back();

  std::string text;
  const bool is_whole = read_to_end(ends[0].get(), text, stop);
  if (!is_whole) ::kill(child, SIGKILL);
  int status = 0;  // It stays so if the host ignores SIGCHLD.
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!is_whole) throw Cancelled();
  return status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

std::map<std::string, fs::path> libraries_of(const fs::path& program,
                                             const std::map<std::string, std::string>& environment,
                                             const std::stop_token& stop) {
  std::map<std::string, fs::path> libraries;
  const std::string loader = loader_of(program);
  // With this variable, glibc's loader lists the libraries and ends. Another one would run the program.
  if (!fs::path(loader).filename().string().starts_with("ld-linux")) return libraries;
  std::map<std::string, std::string> tracing = environment;
  tracing["LD_TRACE_LOADED_OBJECTS"] = "1";
  tracing["LD_PRELOAD"] = "";
  add_listed(output_of({program}, tracing, stop).value_or(""), libraries);

  const auto own = libraries.find(kOwnLibrary);
  if (own == libraries.end()) return libraries;
  std::error_code error;
  const fs::path module = fs::canonical(own->second, error).parent_path() / kArrowModule;
  if (!fs::exists(module, error)) return libraries;
  libraries.emplace(kArrowModule, module);
  add_listed(output_of({loader, module}, tracing, stop).value_or(""), libraries);
  return libraries;
}

std::optional<LoadedPart> loaded_part(const fs::path& library) {
  std::ifstream file(library, std::ios::binary);
  auto elf = headers_of(file);
  if (!elf) return std::nullopt;
  uint64_t end = elf->file.e_phoff + elf->segments.size() * sizeof(Elf64_Phdr);
  for (const Elf64_Phdr& segment : elf->segments) end = std::max(end, segment.p_offset + segment.p_filesz);
  elf->file.e_shoff = elf->file.e_shnum = elf->file.e_shstrndx = 0;
  return LoadedPart{static_cast<int64_t>(end), {reinterpret_cast<const char*>(&elf->file), sizeof(Elf64_Ehdr)}};
}

}  // namespace dalang::worker
