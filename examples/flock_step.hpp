// One step of a flock, for whichever processor runs it.
#pragma once

#include <weft/dispatch.hpp>
#include <weft/fwd.hpp>

/// Moves the birds, and returns how well their headings agree, from 0 to 1.
extern const weft::Dispatched<float(weft::View<float> x, weft::View<float> v, float dt)> fly;
