/* The one command table. It feeds the shell, the prompt, key bindings, help and completion. */
#pragma once

#include "ward/commands/command.h"

/* In the order of the help; NULL past the last. */
const Command *commands_at(guint index);

/* By its whole name, such as "batch approve"; NULL when there is none. */
const Command *commands_find(const char *name);

/* The command whose name starts these words; NULL, with ERROR_USAGE, when there is none. */
const Command *commands_match(const char *const *words, GError **error);

/* A command's options, with the --all of a change by filter, and the --keys-from and its like of
 * any command with a filter; NULL past the last. */
const Option *command_option_at(const Command *command, guint index);
const Option *command_option(const Command *command, const char *name);

/* Whether it changes what a filter selects, and so needs a filter, marks or --all. A command whose
 * operands read "[FILTER]" does not. */
bool command_needs_filter(const Command *command);

/* X(name) stands for `const Command name_command`, which is defined beside its handlers. */
/* clang-format off */
#define COMMANDS(X) \
    X(demo) X(init) X(doctor) X(worker) \
    X(stats) X(sources) X(causes) X(list) X(show) X(history) X(export) X(tail) \
    X(lookup) X(breakdown) X(suspects) \
    X(admit) X(assign) X(note) X(hold) X(discard) X(resolve) X(reopen) X(undo) X(classify) \
    X(regroup) X(edit) X(reveal) X(erase) \
    X(cause_show) X(cause_mute) X(cause_unmute) X(cause_fixed) X(cause_link) X(cause_merge) \
    X(cause_split) \
    X(replay) X(batch_list) X(batch_show) X(batch_approve) X(batch_reject) X(batch_pause) \
    X(batch_resume) X(batch_retry) X(batch_slow) X(batch_pass) X(batch_cancel) X(batch_countersign) \
    X(batch_wait) \
    X(automatic) X(alert_list) X(alert_silence) \
    X(handoff_show) X(handoff_give) X(handoff_accept) X(handoff_list) X(handoff) X(timeline) \
    X(audit_list) X(audit_verify) X(database_restored) X(database_moved) \
    X(cluster_list) X(cluster_accept) X(cluster_retire) \
    X(user_add) X(user_remove) X(user_list) X(team_list) \
    X(rules_apply) X(rules_show) X(reference)
/* clang-format on */

#define COMMAND_DECLARE(name) extern const Command name##_command;
COMMANDS(COMMAND_DECLARE)
