#include "child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <thread>

#include "dalang/text.h"
#include "dalang/worker/wire.h"

namespace dalang::worker {
namespace {

using namespace std::chrono_literals;

constexpr int kFirstFreeDescriptor = kReplyDescriptor + 1;
/// Linux has it since 5.9, under this number on all architectures, but older C libraries do not name it.
constexpr long kCloseRange = 436;

[[noreturn]] void throw_errno(int error = errno) { throw std::system_error(error, std::generic_category()); }

/// A fork that kept a worker's pipe open would hide from the worker that its host has closed it.
struct OpenDescriptors {
  static OpenDescriptors& get() {
    static OpenDescriptors* const all = [] {
      auto* made = new OpenDescriptors;  // Never freed, since a context may outlive static objects.
      pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); }, [] { get().close_in_fork(); });
      return made;
    }();
    return *all;
  }

  void close_in_fork() {
    for (const int number : numbers) ::close(number);
    numbers.clear();
    mutex.unlock();
  }

  std::mutex mutex;
  std::vector<int> numbers;
};

std::vector<PrivateDescriptor> make_pipe(size_t bytes) {
  auto ends = PrivateDescriptor::make(2, [](int* made) { return ::pipe2(made, O_CLOEXEC); });
  ::fcntl(ends[0].get(), F_SETPIPE_SZ, static_cast<int>(bytes));  // Past the user's quota it stays small.
  return ends;
}

/// PR_SET_PDEATHSIG reaches only the child, which may be a shell or a launcher with the real worker below it. When one
/// end of a pipe is closed, as all are at a process's death, the kernel sends the signal that the other end asks for.
void kill_group_on_close(const std::vector<PrivateDescriptor>& pipe, pid_t group) {
  for (const PrivateDescriptor& end : pipe) {
    ::fcntl(end.get(), F_SETOWN, -group);
    if (::fcntl(end.get(), F_SETSIG, SIGKILL) == 0) ::fcntl(end.get(), F_SETFL, O_ASYNC);
  }
}

/// All that the child needs, since it may not allocate.
struct Launch {
  const char* path;
  char** arguments;
  char** environment;
  int nothing;
  int requests;
  int replies;
  pid_t parent = ::getpid();
  long most_descriptors = ::sysconf(_SC_OPEN_MAX);
  volatile int error = 0;
};

/// It runs in the parent's memory. posix_spawn() cannot ask for a signal at the parent's death.
[[noreturn]] void become_worker(Launch& launch) {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    // A terminal would stop a process outside its foreground group that touches it.
    action.sa_handler = signal == SIGTTOU || signal == SIGTTIN ? SIG_IGN : SIG_DFL;
    ::sigaction(signal, &action, nullptr);
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != launch.parent) ::_exit(EXIT_FAILURE);
  ::setpgid(0, 0);
  if (::dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    ::dup2(launch.nothing, STDOUT_FILENO);
    ::dup2(launch.nothing, STDERR_FILENO);
  }
  if (::dup2(launch.nothing, STDIN_FILENO) >= 0 && ::dup2(launch.requests, kRequestDescriptor) >= 0 &&
      ::dup2(launch.replies, kReplyDescriptor) >= 0) {
    if (::syscall(kCloseRange, kFirstFreeDescriptor, ~0U, 0) != 0) {
      for (int number = kFirstFreeDescriptor; number < launch.most_descriptors; ++number) ::close(number);
    }
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::execve(launch.path, launch.arguments, launch.environment);
  }
  launch.error = errno;
  ::_exit(127);
}

[[gnu::noinline]] pid_t spawn(Launch& launch) {
  const pid_t id = ::vfork();  // NOLINT(bugprone-unsafe-functions): fork() would copy the page tables of a large host
  if (id == 0) become_worker(launch);
  return id;
}

}  // namespace

std::map<std::string, std::string> with_own_variables(std::map<std::string, std::string> variables) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view both = *variable;
    if (const size_t equals = both.find('='); equals != std::string_view::npos) {
      variables.emplace(both.substr(0, equals), both.substr(equals + 1));
    }
  }
  return variables;
}

std::string find_program(const Program& program) {
  const std::string& name = program.command.at(0);
  if (name.find('/') != std::string::npos) return name;
  const auto own = program.environment.find("PATH");
  const char* path = own != program.environment.end() ? own->second.c_str() : std::getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    std::string candidate = folder + "/" + name;
    std::error_code error;
    if (::access(candidate.c_str(), X_OK) == 0 && !std::filesystem::is_directory(candidate, error)) return candidate;
  }
  return "";
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<PrivateDescriptor> PrivateDescriptor::make(size_t count, const std::function<int(int*)>& open) {
  std::vector<PrivateDescriptor> descriptors(count);
  std::vector<int> made(count);
  OpenDescriptors& all = OpenDescriptors::get();
  const std::scoped_lock lock(all.mutex);
  if (open(made.data()) < 0) throw_errno();
  int error = 0;
  for (size_t i = 0; i < count; ++i) {
    // None may have a number that a worker is to be given another under.
    descriptors[i].number_ = ::fcntl(made[i], F_DUPFD_CLOEXEC, kFirstFreeDescriptor);
    descriptors[i].number_ < 0 ? void(error = errno) : all.numbers.push_back(descriptors[i].number_);
    ::close(made[i]);
  }
  if (error != 0) throw_errno(error);
  return descriptors;
}

void PrivateDescriptor::close() {
  if (number_ < 0) return;
  OpenDescriptors& all = OpenDescriptors::get();
  const std::scoped_lock lock(all.mutex);
  if (std::erase(all.numbers, number_) > 0) ::close(number_);
  number_ = -1;
}

std::string build_stamp(const Program& program) {
  struct stat file{};
  if (::stat(find_program(program).c_str(), &file) != 0) return "";
  return fmt::format("{} {} {}.{}", file.st_dev, file.st_ino, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

ChildProcess::ChildProcess(const Program& program, size_t pipe_bytes) {
  try {
    start(program, pipe_bytes);
  } catch (const std::system_error& error) {
    // Its arguments may hold a password.
    const std::string& name = program.command.at(0);
    const bool is_shell_line = program.command.size() == 1 && name.find(' ') != std::string::npos &&
                               error.code() == std::errc::no_such_file_or_directory;
    throw Error(
        fmt::format(R"(cannot start the worker "{}": {}: {}{})", printable(program.name),
                    printable(is_shell_line ? name.substr(0, name.find(' ')) + " ..." : name), error.code().message(),
                    is_shell_line ? R"(. No shell splits a command, so give a list: ["PROGRAM", "ARGUMENT"].)" : ""));
  }
}

void ChildProcess::start(const Program& program, size_t pipe_bytes) {
  const std::string path = find_program(program);
  if (path.empty()) throw_errno(ENOENT);
  std::vector<std::string> assignments;
  std::map<std::string, std::string> variables = with_own_variables(program.environment);
  variables[kWorkerVariable] = "1";
  for (const auto& [name, value] : variables) assignments.push_back(name + "=" + value);
  std::vector<char*> arguments = pointers_to(program.command);
  std::vector<char*> environment = pointers_to(assignments);

  auto requests = make_pipe(pipe_bytes);
  auto replies = make_pipe(pipe_bytes);
  lifeline_ = make_pipe(1);
  const auto nothing =
      PrivateDescriptor::make(1, [](int* made) { return *made = ::open("/dev/null", O_RDWR | O_CLOEXEC); });
  alarm_ = std::move(
      PrivateDescriptor::make(1, [](int* made) { return *made = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); })[0]);
  requests_ = std::move(requests[1]);
  replies_ = std::move(replies[0]);
  ::fcntl(requests_.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(replies_.get(), F_SETFL, O_NONBLOCK);

  Launch launch{path.c_str(),     arguments.data(),  environment.data(),
                nothing[0].get(), requests[0].get(), replies[1].get()};
  id_ = spawn(launch);
  if (id_ < 0) throw_errno();
  if (launch.error == 0) return kill_group_on_close(lifeline_, id_);
  reap();
  throw_errno(launch.error);
}

ChildProcess::~ChildProcess() {
  // Only a child that has not been reaped is sure to still have its id. In a fork of the host it is not a child.
  siginfo_t info{};
  if (::waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return;
  ::kill(-id_, SIGKILL);
  ::kill(id_, SIGKILL);  // It may have left its group.
  reap();
}

void ChildProcess::reap() const {
  while (::waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void ChildProcess::wake() const { ::eventfd_write(alarm_.get(), 1); }

void ChildProcess::clear_wake() const {
  eventfd_t count = 0;
  ::eventfd_read(alarm_.get(), &count);
}

std::optional<std::string> ChildProcess::ending(std::chrono::milliseconds patience) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  siginfo_t info{};
  for (auto pause = 100us;; pause = std::min<std::chrono::microseconds>(2 * pause, 2ms)) {
    // A host that ignores SIGCHLD, or waits for any child, leaves no status.
    if (::waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
    if (info.si_pid != 0) break;
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(pause);
  }
  if (info.si_code == CLD_EXITED) return fmt::format("exited with status {}", info.si_status);
  return fmt::format("was ended by signal {} ({}){}", info.si_status, ::strsignal(info.si_status),
                     info.si_status == SIGKILL ? ", perhaps for lack of memory" : "");
}

}  // namespace dalang::worker
