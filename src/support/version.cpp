#include "incompat/types.hpp"

namespace incompat {

std::string version() { return INCOMPAT_VERSION; }

}  // namespace incompat
