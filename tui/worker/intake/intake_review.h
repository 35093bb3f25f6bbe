/* Intake's part in the review that follows a sign of a restore. */
#pragma once

#include "intake_lanes.h"

/* If a review wants it, tells the hospital how far its consumer group had read, and where the lanes
 * end. Call it before each round. Fails only for the hospital's sake. */
bool intake_review(const Lanes *lanes, Hospital *hospital, GError **error);
