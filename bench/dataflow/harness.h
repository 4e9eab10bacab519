// What the benchmark's C++ programs share: the command line, the input, the clock and the form of the answers.
//
//   PROGRAM word-count input=FILE runs=N
//   PROGRAM k-means    input=FILE runs=N clusters=K iterations=N
//   PROGRAM sgd        input=FILE runs=N sample=N iterations=N rate=X
//   PROGRAM empty-loop runs=N iterations=N loop=repeat|do_while
//
// Each run prints one line: {"ms": TIME, "answer": {...}}. Only dalang runs empty-loop, which starts from 0, adds 1 in
// each iteration and answers {"value": N}. dalang takes settings from DALANG_* variables, and adds the job's "stats".
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "jobs.h"

namespace bench {

/// The NAME=VALUE words of a command line. Asking for one that is missing throws.
class Arguments {
 public:
  explicit Arguments(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const size_t equals = word.find('=');
      if (equals == std::string::npos) throw std::invalid_argument("expected NAME=VALUE, found " + word);
      values_[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }

  const std::string& text(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw std::invalid_argument("missing argument " + name + "=VALUE");
    return found->second;
  }
  size_t count(const std::string& name) const { return std::stoull(text(name)); }
  double number(const std::string& name) const { return std::stod(text(name)); }

 private:
  std::map<std::string, std::string> values_;
};

using Commands = std::map<std::string, std::function<void(const Arguments&)>>;

/// Runs the command that the first argument names, and returns the exit status.
inline int dispatch(int argc, char** argv, const Commands& commands) {
  const auto command = argc > 1 ? commands.find(argv[1]) : commands.end();
  if (command == commands.end()) {
    std::cerr << "usage: " << argv[0] << " COMMAND NAME=VALUE...\ncommands:";
    for (const auto& [name, _] : commands) std::cerr << ' ' << name;
    std::cerr << '\n';
    return 2;
  }
  try {
    command->second(Arguments({argv + 2, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

/// Reads a file that is an array of `Record`.
template <class Record>
std::vector<Record> load(const std::string& path) {
  const size_t bytes = std::filesystem::file_size(path);
  if (bytes == 0 || bytes % sizeof(Record) != 0) throw std::runtime_error(path + " is not an array of these points");
  std::vector<Record> records(bytes / sizeof(Record));
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(records.data()), bytes)) {
    throw std::runtime_error("cannot read " + path);
  }
  return records;
}

/// Times `job` once for each run. After the clock has stopped, `describe` turns its result into the answer, and
/// `annotate` may add to the line.
template <class Job, class Describe>
void time_runs(const Arguments& arguments, Job job, Describe describe,
               const std::function<void(nlohmann::json&)>& annotate = nullptr) {
  for (size_t run = 0; run < arguments.count("runs"); ++run) {
    const auto start = std::chrono::steady_clock::now();
    const auto result = job();
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
    nlohmann::json line{{"ms", elapsed.count()}, {"answer", describe(result)}};
    if (annotate) annotate(line);
    std::cout << line << '\n';
  }
}

inline uint64_t fnv1a(std::string_view word) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : word) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

/// The checksum ties each count to its word, whatever their order.
inline nlohmann::json word_count_answer(const WordCounts& counts) {
  uint64_t words = 0;
  uint64_t checksum = 0;
  for (const auto& [word, count] : counts) {
    words += count;
    checksum += fnv1a(word) * count;
  }
  return {{"distinct", counts.size()}, {"words", words}, {"checksum", checksum}};
}

/// The centroids are in the order of the initial ones.
inline nlohmann::json k_means_answer(const std::vector<Point>& centroids) {
  std::vector<std::pair<double, double>> pairs;
  for (const Point& centroid : centroids) pairs.emplace_back(centroid.x, centroid.y);
  return {{"centroids", pairs}};
}

inline nlohmann::json sgd_answer(const Features& weights, const std::vector<LabelledPoint>& points) {
  return {{"weights", weights}, {"loss", mean_loss(weights, points)}};
}

}  // namespace bench
