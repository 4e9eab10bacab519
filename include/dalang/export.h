#pragma once

/// Marks a namespace block whose declarations the shared library exports. All else is hidden.
#define DALANG_API [[gnu::visibility("default")]]
