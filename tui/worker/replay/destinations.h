#pragma once

#include "ward/store/hospital/hospital.h"
#include "ward/transport/target.h"

/* Holds the batch's hooks, as far as this worker has them, to where they led when it was planned.
 * If one leads elsewhere, the batch is stopped and *same is false. */
bool destinations_hold(Hospital *hospital, Targets *targets, Id batch, bool *same, GError **error);
