// A file keeps its whole path, below kMirror. So a relative path means there what it means here, even with "..".
#include "dalang/worker/outfit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "child_process.h"
#include "dalang/text.h"
#include "executable.h"

namespace dalang::worker {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMirror = "files";
constexpr const char* kOwnExecutable = "/proc/self/exe";
/// A worker's Python tells with this which modules its command loads.
constexpr const char* kListModules = "from dalang_worker.shipping import main; main()";

std::string without_version(const fs::path& program) {
  const std::string name = program.filename();
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

/// These are of no use without the rest of their installation.
bool is_runtime(const fs::path& program) {
  constexpr std::array<std::string_view, 18> kNames = {"sh",   "bash", "dash",    "zsh",   "env",    "node",
                                                       "deno", "java", "ruby",    "perl",  "php",    "lua",
                                                       "go",   "uv",   "Rscript", "julia", "dotnet", "npx"};
  return std::ranges::count(kNames, without_version(program)) > 0;
}

/// The Python that a script's first line names, or nothing.
std::optional<std::string> python_of_script(const fs::path& script) {
  std::array<char, 256> line{};
  std::ifstream(script).getline(line.data(), line.size());
  if (line[0] != '#' || line[1] != '!') return std::nullopt;
  for (const std::string& word : split(&line[2], ' ')) {
    if (without_version(word) == "python") return word;
  }
  return std::nullopt;
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

class Outfitter {
 public:
  Outfitter(const Program& program, const std::stop_token& stop) : program_(program), stop_(stop) {
    outfit_.folder = place_of(".");
  }

  Outfit make() && {
    const auto& words = program_.cluster_command.empty() ? program_.command : program_.cluster_command;
    const std::string found = located(words[0]);
    if (without_version(words[0]) == "python") {
      const bool is_clusters_own = !program_.cluster_command.empty() && words[0][0] == '/';
      const bool is_python_here = without_version(program_.command[0]) == "python";
      if (is_clusters_own) outfit_.command.push_back({words[0]});
      use_python(is_python_here ? located(program_.command[0]) : found, {words.begin() + 1, words.end()});
      if (is_clusters_own) outfit_.start = Outfit::Start::Installed;
    } else if (is_runtime(words[0]) || !is_file(found)) {
      // A path of this machine says nothing of where another has it.
      outfit_.start = Outfit::Start::Installed;
      outfit_.command.push_back({program_.cluster_command.empty() ? fs::path(words[0]).filename().string() : words[0]});
      add_words({words.begin() + 1, words.end()});
    } else if (const auto python = python_of_script(found)) {
      std::vector<std::string> arguments = words;
      arguments[0] = found;
      use_python(located(*python), arguments);
    } else {
      use_executable(found);
      add_words({words.begin() + 1, words.end()});
    }
    for (const std::string& path : program_.files) add_named(path);
    return std::move(outfit_);
  }

 private:
  static std::string place_of(const fs::path& path) { return kMirror + fs::absolute(path).lexically_normal().string(); }

  std::string located(const std::string& name) const {
    return find_program({.command = {name}, .environment = program_.environment});
  }

  std::string add(const fs::path& file) { return outfit_.files.emplace(place_of(file), file).first->first; }

  void add_words(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const std::string place = is_file(word) ? add(word) : "";
      // Only an absolute path must change, so a word that just happens to be a file's name stays as it is.
      outfit_.command.push_back(!place.empty() && word[0] == '/' ? Outfit::Word{place, true} : Outfit::Word{word});
    }
  }

  void use_executable(const std::string& file) {
    const std::string place = file == kOwnExecutable ? "dalang-worker" : place_of(file);
    outfit_.files.emplace(place, file);
    outfit_.command.push_back({place, true});
    for (const auto& [name, library] : libraries_of(file, program_.environment, stop_)) {
      outfit_.files.emplace(Outfit::kLibraries + name, library);
    }
  }

  /// A Python without dalang_worker lists nothing: its script speaks the protocol by itself.
  void use_python(const std::string& python, const std::vector<std::string>& arguments) {
    outfit_.start = Outfit::Start::Python;
    add_words(arguments);
    std::vector<std::string> command = {python, "-c", kListModules};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const auto listed = output_of(command, program_.environment, stop_);
    const auto modules = nlohmann::json::parse(listed.value_or(""), nullptr, /*allow_exceptions=*/false);
    if (!modules.is_object()) return;
    for (const auto& [place, path] : modules.items()) {
      outfit_.files.emplace(Outfit::kModules + place, path.get<std::string>());
    }
  }

  void add_named(const fs::path& path) {
    if (is_file(path)) {
      add(path);
      return;
    }
    try {
      for (const auto& entry : fs::recursive_directory_iterator(path)) {
        if (stop_.stop_requested()) throw Cancelled();
        if (is_file(entry.path())) add(entry.path());
      }
    } catch (const fs::filesystem_error& error) {
      throw UsageError(fmt::format(R"(the setting workers.{}.files has "{}", which cannot be read: {}.)",
                                   printable(program_.name), printable(path.string()), error.code().message()));
    }
  }

  const Program& program_;
  const std::stop_token& stop_;
  Outfit outfit_;
};

}  // namespace

Outfit outfit_of(const Program& program, const std::vector<Call>& calls, const std::stop_token& stop) {
  try {
    return program.outfit ? program.outfit(calls) : Outfitter(program, stop).make();
  } catch (const std::system_error& error) {
    throw Error(fmt::format(R"(the files of the worker "{}" cannot be gathered: {}.)", printable(program.name),
                            error.code().message()));
  }
}

}  // namespace dalang::worker
