#pragma once

/// The release that these headers belong to. The build takes its version from this line.
#define DALANG_VERSION "0.1.0"
