/* ward timeline. */
#include "papers.h"
#include "ward/commands/call.h"
#include "ward/commands/entries/listed.h"
#include "ward/commands/table.h"
#include "ward/core/times.h"
#include "ward/report/timeline/timeline_page.h"

/* *instant stays as it is without the option. */
static bool read_time(const Call *call, const char *option, Instant *instant, GError **error)
{
    const char *when = call_text(call, option);
    return !when ||
           times_parse_past(when, call_cells(call).now, call->config->zone, instant, error);
}

static bool run_timeline(Call *call, GError **error)
{
    Instant since = NONE;
    Instant until = NONE;
    if (!read_time(call, "since", &since, error) || !read_time(call, "until", &until, error))
        return false;
    if (since >= (until == NONE ? call_cells(call).now : until))
        return error_set(error, ERROR_USAGE, "--since is not before %s\nhint: give an earlier time",
                         until == NONE ? "now" : "--until");
    if (call->listed)
        call->listed->usual = STATES_ANY;
    g_autoptr(Timeline) timeline = timeline_read(call->hospital, call->filter, since, until, error);
    if (!timeline)
        return false;
    if (!timeline->incident) {
        sink_say(call->sink, TONE_WARN, "no entry matches%s%s",
                 since == NONE && until == NONE ? "" : " in that time",
                 filter_find(call->filter, TERM_INCIDENT)
                     ? "; if its causes have begun again since, name them, as in cause:3,4"
                     : "");
        return true;
    }
    g_autoptr(Rows) story = timeline_story(timeline, call->config->zone);
    g_autofree char *scope = call->filter->terms->len > 0 ? call_scope(call) : NULL;
    g_autoptr(Paper) paper = timeline_paper(timeline, story, scope, call->config->zone);
    papers_put(call, paper, NULL);
    for (guint i = 0; papers_in_lines(call) && i < story->len; i++)
        sink_page(call->sink, rows_at(story, i), NULL);
    return true;
}

const Command timeline_command = {
    .name = "timeline",
    .operands = "[FILTER]",
    .summary = "tell one incident's story on a page, with its closed entries",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(
        {.name = "since",
         .kind = OPTION_TEXT,
         .value = "WHEN",
         .help = "leave out what was over by then"},
        {.name = "until", .kind = OPTION_TEXT, .value = "WHEN", .help = "tell it as it stood then"},
        OPTION_PAPER_FORMAT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_timeline,
};
