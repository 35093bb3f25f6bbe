/* The checks of a plan that need its targets. A worker runs them for a batch. */
#pragma once

#include "ward/store/approval/batches.h"
#include "ward/transport/target.h"

/* Adds their results to a dry run, and takes what they leave out off its count. A check that cannot
 * run becomes a warning. */
bool checks_draft(Hospital *hospital, const Config *config, Draft *draft, GCancellable *cancellable,
                  GError **error);
