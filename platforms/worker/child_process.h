// A worker's process and its pipes, below the protocol.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <utility>

#include "dalang/worker/function.h"

namespace dalang::worker {

/// An open file that neither a program that this process starts nor a fork of it keeps.
class PrivateDescriptor {
 public:
  PrivateDescriptor() = default;
  /// Takes those that `open` makes. Throws std::system_error if it gives -1.
  static std::vector<PrivateDescriptor> make(size_t count, const std::function<int(int* descriptors)>& open);
  PrivateDescriptor(PrivateDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  PrivateDescriptor& operator=(PrivateDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~PrivateDescriptor() { close(); }

  int get() const { return number_; }
  void close();

 private:
  int number_ = -1;
};

/// Adds this process's variables, where they are not set.
std::map<std::string, std::string> with_own_variables(std::map<std::string, std::string> variables);
/// The file of its command. Empty if no folder of its PATH has it.
std::string find_program(const Program& program);
/// As exec() takes them.
std::vector<char*> pointers_to(const std::vector<std::string>& words);
/// Differs once the program's executable has been built again.
std::string build_stamp(const Program& program);

class ChildProcess {
 public:
  /// The kernel kills it when the calling THREAD ends, which must have all signals blocked, and its whole process
  /// group when this process does. Throws Error.
  ChildProcess(const Program& program, size_t pipe_bytes);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Kills its whole process group.
  ~ChildProcess();

  /// Neither blocks.
  int requests() const { return requests_.get(); }
  int replies() const { return replies_.get(); }
  /// Readable from wake() until clear_wake().
  int alarm() const { return alarm_.get(); }
  void wake() const;
  void clear_wake() const;

  /// A worker then exits by itself.
  void close_requests() { requests_.close(); }
  /// How it ended, as in "exited with status 3", if it has within that time.
  std::optional<std::string> ending(std::chrono::milliseconds patience = {}) const;

 private:
  void start(const Program& program, size_t pipe_bytes);
  void reap() const;

  pid_t id_ = -1;
  PrivateDescriptor requests_;
  PrivateDescriptor replies_;
  PrivateDescriptor alarm_;
  std::vector<PrivateDescriptor> lifeline_;  ///< Both ends of a pipe that is never written.
};

}  // namespace dalang::worker
