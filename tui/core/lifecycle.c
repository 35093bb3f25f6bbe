#include "ward/core/lifecycle.h"

#include <stddef.h>

const char *const state_names[] = {"open", "held",     "parked",    "queued",
                                   "sent", "resolved", "discarded", NULL};

const char *const reason_names[] = {"timeout", "network",  "throttled", "outage",  "auth",
                                    "invalid", "rejected", "poison",    "unknown", NULL};

const char *const batch_state_names[] = {"checking", "pending",  "approved",  "running", "paused",
                                         "done",     "rejected", "cancelled", "expired", NULL};

const char *const role_names[] = {"viewer", "operator", "approver", "admin",
                                  "worker", "reporter", NULL};
