// The messages of docs/worker-protocol.md, for both ends of the pipes.
#pragma once

#include "dalang/platform/arrow_ipc.h"
#include "dalang/worker/function.h"

namespace DALANG_API dalang {
namespace worker {

inline constexpr int kProtocolVersion = 1;
inline constexpr int kRequestDescriptor = 3;
inline constexpr int kReplyDescriptor = 4;
inline constexpr const char* kWorkerVariable = "DALANG_WORKER";

/// A message of either side. Only the members that its type has are sent, and the others arrive as they are here.
struct WireMessage {
  std::string type;
  int64_t protocol = 0;
  std::string language;
  int64_t chain = 0;
  /// The list of `open`, or the one function of `describe`. Their payloads travel in `parts`, and are null here.
  std::vector<Call> functions;
  std::optional<size_t> function;  ///< Of `broadcast` and `error`.
  size_t position = 0;
  std::vector<FunctionFigures> figures;
  std::string kind;
  std::string message;
  std::string trace;
  /// A part that was received is one piece, aligned to 64 bytes. ArrowIpc reads and writes those with rows or fields.
  std::vector<SharedBytes> parts;
};

/// What arrived is not a message, or the other end closed its pipe too early.
class WireError : public Error {
 public:
  WireError(const std::string& what, bool closed) : Error(what), closed(closed) {}
  bool closed;
};

/// One end of a pair of pipes, which it does not own. One thread uses it at a time. It never raises SIGPIPE.
class Wire {
 public:
  /// Returns once a descriptor that does not block may be ready for these events of poll(), or throws.
  using Wait = std::function<void(int descriptor, short events)>;

  Wire(int input, int output);
  ~Wire();

  /// These throw WireError. With no `wait`, they wait for as long as it takes.
  void send(const WireMessage& message, const Wait& wait = {});
  /// As send(), but the other end reads large parts straight from their memory, which must not change until it has.
  void lend(const WireMessage& message, const Wait& wait = {});
  /// Nothing if the other end closed its pipe between two messages.
  std::optional<WireMessage> receive(const Wait& wait = {});

 private:
  class Blocks;

  int input_;
  int output_;
  std::shared_ptr<Blocks> blocks_;  ///< The memory of parts that are no longer used, for the next ones.
};

}  // namespace worker
}  // namespace DALANG_API dalang
