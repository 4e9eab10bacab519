// The process of a C++ worker, and its answers to the host's requests.
#include "dalang/worker/serve.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "dalang/text.h"
#include "dalang/worker/wire.h"
#include "dataflow/worker_copies.h"
#include "program/convert.h"
#include "worker/served_chain.h"

namespace dalang::worker {
namespace {

constexpr int kUsageStatus = 2;
/// Small batches go out together, up to about this size.
constexpr size_t kReplyBytes = size_t{512} << 10;

/// The program's static objects are not destroyed: its main() has not run, and a function may still be running.
[[noreturn]] void leave(int status, const std::string& message) {
  fmt::print(stderr, "{}\n", message);
  std::_Exit(status);
}

std::vector<Type> carriers(const std::vector<Field>& fields) {
  std::vector<Type> types;
  for (const Field& field : fields) types.push_back(field.type.carrier());
  return types;
}

class RequestServer {
 public:
  explicit RequestServer(const std::vector<NamedFunction>& functions) : functions_(functions) {}

  /// Until the host closes its pipe. Throws WireError.
  void run() {
    wire_.send({.type = "hello", .protocol = kProtocolVersion, .language = "c++"});
    while (const std::optional<WireMessage> request = wire_.receive()) {
      WireMessage reply{.type = "done"};
      try {
        answer(*request, reply);
      } catch (...) {
        const ServedFault fault = current_fault(std::nullopt);
        reply = {.type = "error", .function = fault.function, .kind = fault.kind, .message = fault.message};
      }
      // The host may end this process at any time after the reply.
      std::cout.flush();
      std::fflush(stdout);
      wire_.send(reply);
    }
  }

 private:
  struct Opened {
    std::vector<Field> input;
    ServedChain chain;
  };

  void answer(const WireMessage& request, WireMessage& done) {
    if (request.type == "describe") {
      done.parts = {describe(request)};
    } else if (request.type == "open") {
      open(request);
    } else if (request.type == "broadcast") {
      expect_parts(request, 1);
      opened(request).chain.broadcast(request.function.value_or(0), request.position, read(request, 0));
    } else if (request.type == "call" || request.type == "flush") {
      done.figures = run_chain(request);
    } else if (request.type == "close") {
      chains_.erase(request.chain);
    } else {
      throw UsageError("there is no request " + quote_name(printable(request.type)));
    }
  }

  static void expect_parts(const WireMessage& request, size_t count) {
    if (request.parts.size() == count) return;
    throw UsageError(fmt::format("`{}` needs {} parts, and has {}", request.type, count, request.parts.size()));
  }

  static IpcRows read(const WireMessage& request, size_t part) {
    return ArrowIpc::get().read_stream(request.parts[part]);
  }

  Opened& opened(const WireMessage& request) {
    const auto found = chains_.find(request.chain);
    if (found == chains_.end()) throw UsageError(fmt::format("the chain {} is not open", request.chain));
    return *found->second;
  }

  SharedBytes describe(const WireMessage& request) const {
    if (request.functions.size() != 1) throw UsageError("`describe` needs a function");
    const Call& call = request.functions[0];
    expect_parts(request, 2 + call.broadcasts);
    const auto function = find_function(functions_, call, request.parts[0].copy(), {read(request, 1).fields});
    for (size_t i = 0; i < call.broadcasts; ++i) function->check_broadcast(i, read(request, 2 + i).fields);
    return ArrowIpc::get().write_stream(function->fields(), {});
  }

  void open(const WireMessage& request) {
    if (request.functions.empty()) throw UsageError("`open` needs a function");
    expect_parts(request, 3 * request.functions.size());
    auto made = std::make_unique<Opened>();
    made->input = read(request, 1).fields;
    for (size_t i = 0; i < request.functions.size(); ++i) {
      try {
        const Call& call = request.functions[i];
        const ChainPlace place{read(request, 3 * i + 1).fields, read(request, 3 * i + 2).fields, made->chain.gives()};
        if (i > 0) expect_fields(made->chain.fields(), place.input, "the function before it gives");
        auto function = find_function(functions_, call, request.parts[3 * i].copy(), place);
        expect_fields(function->fields(), place.output, "it gives");
        made->chain.add(std::move(function), call.broadcasts);
      } catch (...) {
        throw current_fault(i);
      }
    }
    chains_[request.chain] = std::move(made);
  }

  static void expect_fields(const std::vector<Field>& actual, const std::vector<Field>& expected, const char* who) {
    if (carriers(actual) == carriers(expected)) return;
    throw UsageError(fmt::format("{} {}, where {} is expected", who, list_columns(actual), list_columns(expected)));
  }

  std::vector<FunctionFigures> run_chain(const WireMessage& request) {
    Opened& open = opened(request);
    std::vector<Batch> batches;
    size_t bytes = 0;
    const auto send = [&] {
      wire_.send({.type = "rows", .parts = {ArrowIpc::get().write_stream(open.chain.fields(), batches)}});
      batches.clear();
      bytes = 0;
    };
    const Chain::Give give = [&](Batch rows) {
      bytes += rows.bytes();
      batches.push_back(std::move(rows));
      if (bytes >= kReplyBytes) send();
    };
    std::vector<FunctionFigures> figures;
    if (request.type == "call") {
      expect_parts(request, 1);
      figures = open.chain.call(ArrowIpc::get().read_stream(request.parts[0], open.input), give);
    } else {
      figures = open.chain.flush(give);
    }
    if (!batches.empty()) send();
    return figures;
  }

  const std::vector<NamedFunction>& functions_;
  Wire wire_{kRequestDescriptor, kReplyDescriptor};
  std::map<int64_t, std::unique_ptr<Opened>> chains_;
};

/// Ends the process once the host has gone, whatever a function is doing.
void watch_host() {
  pollfd requests{.fd = kRequestDescriptor, .events = 0, .revents = 0};
  while (poll(&requests, 1, -1) < 0) {
  }
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void work(const std::vector<NamedFunction>& functions) {
  unsetenv(kWorkerVariable);
  for (const int descriptor : {kRequestDescriptor, kReplyDescriptor}) {
    if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0) continue;
    leave(kUsageStatus, fmt::format("error: {} is set, but descriptor {} is not open. Only dalang should set it.",
                                    kWorkerVariable, descriptor));
  }
  // A copy of a program is started through /proc, and would be listed as "exe".
  if (program_invocation_short_name == std::string_view("exe")) prctl(PR_SET_NAME, "dalang-worker");
  // What a function prints just before it crashes is what its author wants to see.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  std::thread(watch_host).detach();
  try {
    RequestServer(functions).run();
  } catch (const WireError& error) {
    if (!error.closed) leave(EXIT_FAILURE, fmt::format("error: the worker cannot go on: {}", error.what()));
  }
  std::_Exit(EXIT_SUCCESS);
}

void work_if_asked(const std::vector<NamedFunction>& functions) {
  for (const NamedFunction& function : functions) {
    if (function.name.empty()) throw UsageError("a worker's function needs a name");
    if (std::ranges::count(functions, function.name, &NamedFunction::name) > 1) {
      throw UsageError("a worker has two functions called " + quote_name(printable(function.name)));
    }
  }
  const char* const asked = std::getenv(kWorkerVariable);
  if (asked != nullptr && asked == std::string_view("1")) work(functions);
}

}  // namespace

void serve_if_worker(const std::vector<NamedFunction>& functions) {
  work_if_asked(functions);
  detail::allow_worker_copies();
}

void serve(const std::vector<NamedFunction>& functions) {
  work_if_asked(functions);
  std::vector<std::string> names;
  for (const NamedFunction& function : functions) names.push_back(function.name);
  leave(kUsageStatus, fmt::format("This program is a dalang worker, with the functions: {}.\n"
                                  "dalang starts it. Name it in the setting workers.NAME.command.",
                                  join(names, ", ")));
}

}  // namespace dalang::worker
