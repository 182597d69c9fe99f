#pragma once

#include <stdexcept>

namespace incompat {

/// Something the caller gave cannot be used. The message names the cause and the remedy.
class InvalidInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace incompat
