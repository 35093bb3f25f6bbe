/* ward handoff, and its show, give, accept and list. */
#include "papers.h"
#include "ward/commands/call.h"
#include "ward/commands/table.h"
#include "ward/core/text.h"
#include "ward/core/times.h"
#include "ward/report/handoff/handoff_page.h"
#include "ward/report/lists.h"
#include "ward/store/hospital/users.h"

enum { RECIPIENTS_OFFERED = 6 };

/* Both fit a terminal of 80x24: one between two prompts, the other in a dialog. */
enum { PAGE_HEIGHT = 22 };
static const FirstScreen dialog = {.width = 72, .height = 12};

#define OPTION_SINCE                                                     \
    {                                                                    \
        .name = "since", .kind = OPTION_TEXT, .value = "WHEN",           \
        .help = "where the report starts; the last handoff unless given" \
    }

/* A filter of one bare number names a handoff here. NONE for any other. */
static Id named_handoff(const Call *call)
{
    const FilterTerm *term = filter_find(call->filter, TERM_ID);
    return term && call->filter->terms->len == 1 && term->values->len == 1
               ? filter_value(term, 0)->id
               : NONE;
}

static Handoff *draft(Call *call, GError **error)
{
    Instant since = NONE;
    const char *when = call_text(call, "since");
    if (when && !times_parse_past(when, call_cells(call).now, call->config->zone, &since, error))
        return NULL;
    return handoff_draft(call->hospital, call->filter, since, error);
}

/* People read `handoff`, and programs get `row`. */
static void put_report(Call *call, const Handoff *handoff, const Row *row)
{
    const CellContext cells = call_cells(call);
    const FirstScreen screen = {papers_width(call), PAGE_HEIGHT};
    g_autoptr(Paper) paper = handoff_paper(handoff, &cells, papers_in_lines(call) ? &screen : NULL);
    papers_put(call, paper, row);
}

static void preview_report(Call *call, Preview *preview, const Handoff *handoff)
{
    const CellContext cells = call_cells(call);
    g_autoptr(Paper) paper = handoff_paper(handoff, &cells, &dialog);
    g_ptr_array_extend_and_steal(preview->lines, paper_lines(paper, dialog.width, cells.unicode));
}

static void keep_for_apply(Preview *preview, const Handoff *handoff)
{
    preview->rows = rows_new();
    g_ptr_array_add(preview->rows, row_copy(&handoff->row));
}

static void say_how_to_accept(Call *call, const Handoff *received)
{
    sink_say(call->sink, TONE_WARN,
             "handoff %" G_GINT64_FORMAT " from %s waits for you: ward handoff accept",
             received->id, received->giver);
}

static bool run_handoff(Call *call, GError **error)
{
    g_autoptr(Handoff) handoff = NULL;
    if (!handoff_received(call->hospital, &handoff, error))
        return false;
    if (!handoff)
        handoff = handoff_draft(call->hospital, NULL, NONE, error);
    if (!handoff)
        return false;
    put_report(call, handoff, &handoff->row);
    if (handoff->id != NONE && !handoff->accepted_by)
        say_how_to_accept(call, handoff);
    return true;
}

/* A person who asks for nothing more gets the handoff that waits for them. Programs rely on getting
 * the shift so far. */
static bool run_show(Call *call, GError **error)
{
    const Id id = named_handoff(call);
    if (id != NONE && call_text(call, "since"))
        return error_set(error, ERROR_USAGE,
                         "a given handoff is frozen, so --since does not apply");
    g_autoptr(Handoff) handoff =
        id == NONE ? draft(call, error) : handoff_get(call->hospital, id, error);
    g_autoptr(Handoff) received = NULL;
    const bool is_bare =
        call->filter->terms->len == 0 && !call_text(call, "since") && !call_text(call, "format");
    if (!handoff || (is_bare && !handoff_received(call->hospital, &received, error)))
        return false;
    const bool waits = received && !received->accepted_by;
    put_report(call, waits ? received : handoff, &handoff->row);
    if (waits)
        say_how_to_accept(call, received);
    return true;
}

static bool offer_recipients(Call *call, Rows *offers, GError **error)
{
    g_autoptr(Rows) users = users_list(call->hospital, error);
    for (guint i = 0; users && i < users->len && offers->len < RECIPIENTS_OFFERED; i++) {
        const User *user = user_at(users, i);
        if (!user_is_operator(user) ||
            g_str_equal(user->login, hospital_info(call->hospital)->login))
            continue;
        Offer *offer = offer_new();
        offer->label = g_strdup_printf("give it to %s alone", user->login);
        offer->option = g_strdup("to");
        offer->value = g_strdup(user->login);
        g_ptr_array_add(offers, offer);
    }
    return users != NULL;
}

static bool preview_give(Call *call, Preview *preview, GError **error)
{
    g_autoptr(Handoff) handoff = draft(call, error);
    if (!handoff)
        return false;
    const char *recipient = call_text(call, "to");
    preview_report(call, preview, handoff);
    keep_for_apply(preview, handoff);
    preview->question =
        g_strdup_printf("Give this handoff to %s?", recipient ? recipient : "the next operator");
    return recipient ? users_require_operator(call->hospital, recipient, error)
                     : offer_recipients(call, preview->offers, error);
}

static bool apply_give(Call *call, const Preview *preview, GError **error)
{
    g_autoptr(Handoff) given =
        handoff_give(call->hospital, handoff_at(preview->rows, 0), call_text(call, "to"),
                     call_text(call, "message"), error);
    if (!given)
        return false;
    if (call_text(call, "format"))
        put_report(call, given, &given->row);
    else
        sink_page(call->sink, &given->row, NULL);
    sink_say(call->sink, TONE_GOOD, "handoff %" G_GINT64_FORMAT " waits for %s to accept it",
             given->id, given->recipient ? given->recipient : "the next operator");
    return true;
}

static char *describe_stake(const Takeover *takeover)
{
    g_autofree char *entries = text_plural(takeover->entries, "entry", "entries");
    g_autofree char *causes = text_plural(takeover->causes, "cause", "causes");
    return g_strconcat(entries, " and ", causes, NULL);
}

static bool preview_accept(Call *call, Preview *preview, GError **error)
{
    const Id id = named_handoff(call);
    if (id == NONE && call->filter->terms->len > 0)
        return error_set(error, ERROR_USAGE,
                         "handoff accept takes a handoff's id, or nothing\n"
                         "hint: see: ward handoff list");
    g_autoptr(Handoff) given = id == NONE ? handoff_waiting(call->hospital, error)
                                          : handoff_get(call->hospital, id, error);
    g_autoptr(Takeover) stake = given ? handoff_at_stake(call->hospital, given->id, error) : NULL;
    g_autoptr(Handoff) since = stake ? handoff_since(call->hospital, given, error) : NULL;
    if (!since)
        return false;

    g_autofree char *message = text_escape(given->message, -1, TEXT_ONE_LINE);
    g_autofree char *work = describe_stake(stake);
    lines_add(preview->lines, TONE_HEADING, "%s: %s", given->giver, message);
    lines_add(preview->lines, TONE_PLAIN, "What has changed since, and how things stand:");
    lines_add(preview->lines, TONE_PLAIN, "%s", "");
    preview_report(call, preview, since);
    keep_for_apply(preview, given);
    preview->question = g_strdup_printf("Accept handoff %" G_GINT64_FORMAT ", and take %s from %s?",
                                        given->id, work, given->giver);
    return true;
}

static bool apply_accept(Call *call, const Preview *preview, GError **error)
{
    const Handoff *given = handoff_at(preview->rows, 0);
    g_autoptr(Takeover) takeover = handoff_accept(call->hospital, given->id, error);
    if (!takeover)
        return false;
    g_autofree char *work = describe_stake(takeover);
    sink_page(call->sink, &takeover->row, NULL);
    sink_say(call->sink, TONE_GOOD, "accepted handoff %" G_GINT64_FORMAT ", and took %s from %s",
             given->id, work, given->giver);
    return true;
}

static bool run_list(Call *call, GError **error)
{
    g_autoptr(Rows) handoffs = handoff_list(call->hospital, error);
    if (handoffs)
        sink_rows(call->sink, &handoff_layout, handoffs);
    return handoffs != NULL;
}

const Command handoff_command = {
    .name = "handoff",
    .summary = "read the handoff that was given to you, or else the shift so far",
    .options = OPTIONS(OPTION_PAPER_FORMAT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_handoff,
};

const Command handoff_show_command = {
    .name = "handoff show",
    .operands = "[FILTER | ID]",
    .summary = "report on the shift so far, or reread a past handoff",
    .operand = OPERAND_FILTER,
    .options = OPTIONS(OPTION_SINCE, OPTION_PAPER_FORMAT),
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_show,
};

const Command handoff_give_command = {
    .name = "handoff give",
    .operands = "[FILTER]",
    .summary = "freeze that report with a message for the next shift",
    .operand = OPERAND_FILTER,
    .options = OPTIONS({.name = "message",
                        .kind = OPTION_TEXT,
                        .value = "TEXT",
                        .help = "what the next shift must know",
                        .required = true},
                       {.name = "to",
                        .kind = OPTION_TEXT,
                        .value = "LOGIN",
                        .help = "who takes over; any operator unless given"},
                       OPTION_SINCE, OPTION_PAPER_FORMAT),
    .roles = SET_OF(ROLE_OPERATOR),
    .preview = preview_give,
    .apply = apply_give,
};

const Command handoff_accept_command = {
    .name = "handoff accept",
    .operands = "[ID]",
    .summary = "take over the giver's entries and causes",
    .operand = OPERAND_FILTER,
    .roles = SET_OF(ROLE_OPERATOR),
    .unscoped = true,
    .preview = preview_accept,
    .apply = apply_accept,
};

const Command handoff_list_command = {
    .name = "handoff list",
    .summary = "list past handoffs, newest first",
    .roles = SET_OF(ROLE_VIEWER),
    .safe = true,
    .run = run_list,
};
