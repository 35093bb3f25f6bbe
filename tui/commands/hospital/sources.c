/* ward sources. */
#include "ward/report/sources.h"
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/store/intake/sources.h"

enum { NOTICES_SHOWN = 1000 };

static bool show(Call *call, const Layout *layout, Rows *taken, const char *if_empty)
{
    g_autoptr(Rows) rows = taken;
    if (rows && rows->len == 0)
        sink_say(call->sink, TONE_QUIET, "%s", if_empty);
    else if (rows)
        sink_rows(call->sink, layout, rows);
    return rows != NULL;
}

static bool show_sources(Call *call, GError **error)
{
    Rows *sources = sources_list(call->hospital, error);
    int64_t notices = 0;
    for (guint i = 0; sources && i < sources->len; i++)
        notices += source_row_at(sources, i)->notices;
    if (!show(call, &source_layout, sources, "no source yet: `ward worker` finds them"))
        return false;
    g_autofree char *counted = text_plural(notices, "notice", "notices");
    if (notices > 0)
        sink_say(call->sink, TONE_WARN, "%s: see `ward sources --notices`", counted);
    return true;
}

static bool run(Call *call, GError **error)
{
    const bool notices = call_flag(call, "notices");
    const bool workers = call_flag(call, "workers");
    if (notices && workers)
        return error_set(error, ERROR_USAGE, "give only one of --notices and --workers");
    if (notices)
        return show(call, &notice_layout,
                    sources_notices(call->hospital, NONE, NOTICES_SHOWN, error), "no notices");
    if (workers)
        return show(call, &worker_layout, sources_workers(call->hospital, error),
                    "no worker is alive");
    return show_sources(call, error);
}

const Command sources_command = {
    .name = "sources",
    .summary = "show each source's lag, gaps and errors",
    .options = OPTIONS(
        {.name = "notices", .help = "list gaps, loops, recreated topics and foreign markers"},
        {.name = "workers", .help = "list the workers that are alive"}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
