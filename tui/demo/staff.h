/* The demo's people. They do everything through ward's commands, as anyone would. */
#pragma once

#include "ward/commands/command.h"

/* These agree with shop.sql. */
#define LOGIN_WORKER "worker"
#define LOGIN_NIGHT "simulated-night"
#define LOGIN_APPROVER "simulated-approver"

#define OUTAGE_FILTER "route:orders/billing reason:outage"

/* Everything is borrowed. */
typedef struct {
    const Config *config;
    Hospital *hospital; /* connected as this person */
    Sink *sink;         /* NULL when nobody is watching */
    GCancellable *cancellable;
} Person;

/* Runs a line as typed at the console's prompt, and confirms it. */
bool staff_do(const Person *person, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Leaves what the night shift would have: an owner, notes, holds, a batch and a handoff. */
bool staff_work_night(const Person *night, GError **error);

/* Approves the user's batches, each after a moment to read it, until cancelled. */
void staff_approve(const Person *approver);

/* Pauses between two looks at something. Fails when cancelled or past the monotonic deadline. */
bool staff_wait(GCancellable *cancellable, int64_t deadline, const char *what, GError **error);
