/* ward lookup: what became of each key of a list. */
#include "ward/commands/call.h"
#include "ward/commands/entries/listed.h"
#include "ward/commands/table.h"
#include "ward/core/filter/key_list.h"
#include "ward/core/text.h"
#include "ward/store/teams/teams.h"

static LAYOUT_DEFINE(lookup_layout, listed_key_shape, {"key", "KEY", CELL_PLAIN, 16, 2, 0},
                     {"answer", "STATE", CELL_WORD, 9, 0, 0},
                     {"entries", "ENTRIES", CELL_PLAIN, 7, 0, 0},
                     {"id", "NEWEST", CELL_ID, 6, 0, 0},
                     {"failed_at", "FAILED", CELL_PLAIN, 12, 0, 1},
                     {"cause", "CAUSE", CELL_ID, 5, 0, 2}, {"route", "ROUTE", CELL_NAME, 16, 1, 3});

typedef struct {
    int64_t found;
    int64_t doubts;
    guint first_doubt;
} Answers;

static bool put_keys(Call *call, Listed *listed, Answers *answers, GError **error)
{
    for (guint i = 0; i < listed->count; i++) {
        g_autoptr(ListedKey) key = listed_key_for(call, listed, i, error);
        if (!key)
            return false;
        answers->found += key->state != NULL;
        if (key->doubt && answers->doubts++ == 0)
            answers->first_doubt = i;
        if (g_cancellable_is_cancelled(call->cancellable))
            return error_set(error, ERROR_CANCELLED, "cancelled");
        if (!sink_row(call->sink, &lookup_layout, &key->row))
            break;
    }
    return sink_flush(call->sink, error);
}

/* A key that could not be looked up fails the command, or a script would take it for one that
 * never failed. */
static bool sum_up(Call *call, Listed *listed, Answers answers, GError **error)
{
    g_autoptr(ListedKey) doubted =
        answers.doubts > 0 ? listed_key_for(call, listed, answers.first_doubt, error) : NULL;
    if (answers.doubts > 0 && !doubted)
        return false;
    listed_say(listed, call->sink);
    g_autofree char *all = text_plural(listed->count, "key", "keys");
    g_autofree char *some = text_count(doubted ? answers.doubts : answers.found);
    if (doubted)
        return error_set(error, ERROR_INVALID,
                         "%s of %s cannot be looked up, the first being '%s'\nhint: %s", some, all,
                         doubted->key, doubted->doubt);
    sink_say(call->sink, TONE_QUIET, "%s of %s %s an entry", some, all,
             answers.found == 1 ? "has" : "have");
    return true;
}

static bool run(Call *call, GError **error)
{
    const char *narrowing = call_text(call, "within");
    if (narrowing && !call_flag(call, "keys-field"))
        return error_set(error, ERROR_USAGE, "--within only shortens the scan for --keys-field");
    const CellContext cells = call_cells(call);
    g_autoptr(Filter) within = filter_parse(narrowing ? narrowing : "state:any", FILTER_READ,
                                            cells.now, cells.zone, error);
    const char *path = call->words[0] ? call->words[0] : "-";
    g_autoptr(Listed) listed = within ? listed_read(call, path, within, error) : NULL;
    if (!listed)
        return false;
    g_autofree char *others = NULL;
    Answers answers = {0};
    if (!put_keys(call, listed, &answers, error) ||
        !teams_hidden(call->hospital, within, &others, error))
        return false;
    if (others)
        sink_say(call->sink, TONE_WARN, "not searched, as you are not in their team: %s", others);
    return sum_up(call, listed, answers, error);
}

const Command lookup_command = {
    .name = "lookup",
    .operands = "[FILE]",
    .summary = "tell what became of each key in a file, or on standard input",
    .operand = OPERAND_WORDS,
    .most_words = 1,
    .options = OPTIONS(OPTION_KEYS_COLUMN, OPTION_KEYS_FIELD,
                       {.name = "within",
                        .kind = OPTION_TEXT,
                        .value = "FILTER",
                        .help = "read that field only in these entries"}),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run,
};
