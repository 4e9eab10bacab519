#include "dalang/error.h"

#include "dalang/text.h"

namespace dalang {
namespace {

std::string current_message() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace

FunctionError::FunctionError(const std::string& operator_name)
    : Error("the function of " + printable(operator_name) + " failed: " + current_message()),
      operator_name_(operator_name) {}

}  // namespace dalang
