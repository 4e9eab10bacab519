#include "calibration.h"

namespace dalang::duck {

Calibration calibrate(EmbeddedDatabase&, const JobEnvironment&, std::chrono::milliseconds) { return {}; }

}
