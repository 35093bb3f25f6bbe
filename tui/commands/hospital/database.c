/* ward database restored, moved: an admin's word on what the database's own signs cannot tell. */
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/store/restore/restores.h"

static bool preview_restored(Call *call, Preview *preview, GError **error)
{
    (void)call;
    (void)error;
    preview->question = g_strdup("Declare that the database was restored?");
    lines_add(preview->lines, TONE_PLAIN, "%s",
              "Sending stops until the workers have searched the targets.");
    lines_add(preview->lines, TONE_WARN, "%s",
              "Entries whose target cannot be searched will be parked.");
    return true;
}

static bool preview_moved(Call *call, Preview *preview, GError **error)
{
    (void)call;
    (void)error;
    preview->question = g_strdup("Declare that the database was moved, and lost nothing?");
    lines_add(preview->lines, TONE_WARN, "%s",
              "If it did forget a replay to a hook or a table, that may be sent again.");
    return true;
}

static bool declare(Call *call, bool restored, GError **error)
{
    if (!restores_declare(call->hospital, restored, call_text(call, "why"), error))
        return false;
    sink_say(call->sink, TONE_GOOD, "noted; the workers search the targets before they send");
    return true;
}

static bool apply_restored(Call *call, const Preview *preview, GError **error)
{
    (void)preview;
    return declare(call, true, error);
}

static bool apply_moved(Call *call, const Preview *preview, GError **error)
{
    (void)preview;
    return declare(call, false, error);
}

#define WHY                       \
    OPTIONS({.name = "why",       \
             .kind = OPTION_TEXT, \
             .value = "TEXT",     \
             .required = true,    \
             .help = "why, for the audit"})

const Command database_restored_command = {
    .name = "database restored",
    .summary = "say, before workers start, that the database was put back",
    .options = WHY,
    .roles = SET_OF(ROLE_ADMIN),
    .preview = preview_restored,
    .apply = apply_restored,
};

const Command database_moved_command = {
    .name = "database moved",
    .summary = "say, before workers start, that a move lost nothing",
    .options = WHY,
    .roles = SET_OF(ROLE_ADMIN),
    .preview = preview_moved,
    .apply = apply_moved,
};
