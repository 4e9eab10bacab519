#include "calibration.h"

namespace dalang::postgres {

Calibration calibrate(const Source&, std::chrono::milliseconds) { return {}; }

}
