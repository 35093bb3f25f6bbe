/* A worker's own row in the hospital. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* Says that this process is alive. *id starts as NONE and is kept for the next beat. clusters ends
 * in NULL; problem may be NULL. */
bool workers_beat(Hospital *hospital, Id *id, const char *const *clusters, const char *problem,
                  GError **error);

bool workers_sign_off(Hospital *hospital, Id id, GError **error);
