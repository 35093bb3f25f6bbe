/* The one line that says what needs attention: what waits for this login, and then the newest. */
#include "ward/console/frame.h"

#include "ward/console/names.h"
#include "ward/core/times.h"

enum { GAP = 3, LEAST_NOTICE = 30 };

#define OLD_DATA (10 * G_TIME_SPAN_SECOND)

static void add_each(Rows *notices, GStrv texts)
{
    for (; *texts; texts++) {
        g_autofree char *line = error_first_line(*texts);
        lines_add(notices, TONE_BAD, "%s", line);
    }
}

static void add_count(Rows *notices, Tone tone, int64_t count, const char *one, const char *many)
{
    g_autofree char *text = text_plural(count, one, many);
    if (count > 0)
        lines_add(notices, tone, "%s", text);
}

static bool handoff_is_mine(const Contact *contact)
{
    const Status *status = contact->status;
    return status->handoff != NONE && SET_HAS(contact->roles, ROLE_OPERATOR) &&
           (status->handoff_to ? g_str_equal(status->handoff_to, contact->info->login)
                               : !g_str_equal(status->handoff_from, contact->info->login));
}

static int64_t mine_to_approve(const Contact *contact)
{
    return SET_HAS(contact->roles, ROLE_APPROVER) ? contact->status->batches_to_approve : 0;
}

static void add_mine(Rows *notices, const Contact *contact)
{
    const Status *status = contact->status;
    add_count(notices, TONE_WARN, mine_to_approve(contact), "batch waits for your approval",
              "batches wait for your approval");
    if (SET_HAS(contact->roles, ROLE_APPROVER))
        add_count(notices, TONE_WARN, status->batches_to_approve_outside,
                  "batch outside the scope waits for your approval",
                  "batches outside the scope wait for your approval");
    add_count(notices, TONE_WARN, status->batches_to_pass, "canary waits for a person to pass it",
              "canaries wait for a person to pass them");
    if (handoff_is_mine(contact))
        lines_add(notices, TONE_WARN, "handoff from %s waits for you", status->handoff_from);
}

/* The newest alert stands for the others, so that a day of them hides nothing else. */
static void add_others(Rows *notices, const Contact *contact)
{
    const Status *status = contact->status;
    add_each(notices, status->worker_problems);
    for (GStrv news = status->own_batches; *news; news++)
        lines_add(notices, TONE_PLAIN, "%s", *news);
    add_each(notices, status->source_problems);
    add_each(notices, (char *[]){*status->alerts, NULL});
    add_count(notices, TONE_WARN, status->batches_pending - mine_to_approve(contact),
              "batch waits for approval", "batches wait for approval");
    add_count(notices, TONE_WARN, status->batches_paused, "batch is paused", "batches are paused");
    if (status->handoff != NONE && !handoff_is_mine(contact))
        lines_add(notices, TONE_WARN, "handoff from %s%s%s is not accepted", status->handoff_from,
                  status->handoff_to ? " to " : "", status->handoff_to ? status->handoff_to : "");
    add_count(notices, TONE_BAD, status->gap_records, "record expired unread",
              "records expired unread");
    add_count(notices, TONE_WARN, status->batches_uncountersigned,
              "emergency batch needs a countersignature",
              "emergency batches need countersignatures");
    add_count(notices, TONE_WARN, status->overdue, "entry is overdue", "entries are overdue");
    add_count(notices, TONE_PLAIN, status->batches_running - status->batches_waiting,
              "batch is running", "batches are running");
    add_count(notices, TONE_PLAIN, status->batches_waiting, "batch is scheduled",
              "batches are scheduled");
    if (*status->alerts)
        add_each(notices, status->alerts + 1);
}

static void add_status(Rows *notices, const Contact *contact)
{
    if (!contact->status)
        return;
    add_mine(notices, contact);
    if (!contact->status->workers)
        lines_add(notices, TONE_BAD, "no worker: nothing is admitted or sent");
    add_others(notices, contact);
}

static const char *sign_of(const Line *notice)
{
    return notice->tone == TONE_PLAIN ? glyph(GLYPH_ARROW) : "!";
}

static void draw_notices(const Console *console, const Rows *notices, Pen pen)
{
    g_autofree char *key = keymap_keys(console->keymap, REQUEST_NOTICES, NULL, 1);
    const int more_width = canvas_width(" +99 more ()") + canvas_width(key);
    guint shown = 0;
    for (; shown < notices->len; shown++) {
        const Line *notice = line_at(notices, shown);
        Pen place = pen;
        place.end -= shown + 1 < notices->len ? more_width : 0;
        const int room = pen_room(&place) - 2;
        g_autofree char *text = names_cut_within(notice->text, room);
        if (room < MIN(LEAST_NOTICE, canvas_width(text)))
            break;
        pen_printf(&place, style_of_tone(notice->tone), "%s %s", sign_of(notice), text);
        pen.x = place.x + GAP;
    }
    pen.x -= GAP;
    g_autofree char *more = g_strdup_printf("+%u more (%s)", notices->len - shown, key ? key : "");
    if (shown < notices->len)
        pen_right(&pen, STYLE_WARN, more);
}

static void draw_lost(const Contact *contact, const char *age, Rect *area)
{
    g_autofree char *why = error_first_line(contact->error ? contact->error->message : "no answer");
    Pen pen = pen_at(rect_take_top(area, 1), 0);
    pen_fill(&pen, STYLE_ALARM);
    if (age)
        pen_printf(&pen, STYLE_TEXT, " ! database lost, reconnecting; data is %s old: %s", age,
                   why);
    else
        pen_printf(&pen, STYLE_TEXT, " ! no database, trying again: %s", why);
}

void banner_draw(const Console *console, Rect *area)
{
    const Contact *contact = &console->contact;
    const View *view = stack_top(console);
    const Snapshot *snapshot = view->snapshots[FEED_MAIN];
    const Instant read_at = snapshot ? snapshot->now : contact->info ? contact->info->now : NONE;
    const Duration age = MAX(0, console_now(console) - read_at);
    g_autofree char *age_text = read_at != NONE ? times_format_age(age) : NULL;
    if (contact_is_lost(contact)) {
        draw_lost(contact, age_text, area);
        return;
    }
    g_autoptr(Rows) notices = rows_new();
    const FeedState *feed = &console->feeds[FEED_MAIN];
    const bool is_slow = feed->task && g_get_monotonic_time() - feed->started > G_TIME_SPAN_SECOND;
    if (console->frozen)
        lines_add(notices, TONE_WARN, "refresh is paused; data is %s old",
                  age_text ? age_text : "0s");
    else if (snapshot && view->errors[FEED_MAIN] && !view->outdated)
        lines_add(notices, TONE_BAD, "data is %s old: %s", age_text,
                  view->errors[FEED_MAIN]->message);
    else if (snapshot && age > OLD_DATA && (is_slow || (!feed->task && !feed->wanted)) &&
             view->ops->feeds[FEED_MAIN].every != NONE)
        lines_add(notices, TONE_WARN, "data is %s old", age_text);
    if (contact->is_scope_empty) {
        g_autofree char *scope = filter_to_string(console->scope);
        lines_add(notices, TONE_WARN, "%s that has had a failure",
                  g_str_equal(scope, "team:me") ? "you are in no team"
                                                : "the scope matches no route");
    }
    add_status(notices, contact);
    if (notices->len > 0)
        draw_notices(console, notices, pen_at(rect_inset(rect_take_top(area, 1), 1, 0), 0));
    if (contact->advice) {
        Pen pen = pen_at(rect_inset(rect_take_top(area, 1), 1, 0), 0);
        pen_printf(&pen, STYLE_ACCENT, "%s %s", glyph(GLYPH_ARROW), contact->advice);
    }
}

Page *banner_page(const Console *console)
{
    g_autoptr(Rows) notices = rows_new();
    add_status(notices, &console->contact);
    Page *page = page_new();
    for (guint i = 0; i < notices->len; i++) {
        const Line *notice = line_at(notices, i);
        page_printf(page, style_of_tone(notice->tone), "%s ", sign_of(notice));
        page_hang(page);
        page_printf(page, style_of_tone(notice->tone), "%s\n", notice->text);
    }
    if (notices->len == 0)
        page_put(page, STYLE_QUIET, "Nothing needs attention.");
    return page;
}
