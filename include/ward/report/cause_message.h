/* Causes for someone who is not at a terminal. */
#pragma once

#include "ward/core/payload/mask.h"
#include "ward/store/causes/causes.h"

enum { CAUSE_MESSAGE_MOST = 5 };

/* Of the first CAUSE_MESSAGE_MOST that `filter` found: how much waits and whose it is, and then the
 * command that lists them all. The lines are masked and escaped. Owned by the caller. */
char *cause_message(const Rows *causes, const char *filter, const Mask *mask);
