#include "batch_panels.h"

#include "ward/console/chart.h"
#include "ward/report/batch/batch_report.h"

#include <inttypes.h>
#include <string.h>

enum { VERDICT_WIDTH = 6, GAP = 3, SIDE_BY_SIDE = 150, LEAST_BOX = 3, PROGRESS_BOX = 7 };

/* Prose */

/* The same Lines, broken to fit: between two clauses, where there are two. */
static Rows *wrap_lines(const Rows *lines, int width)
{
    Rows *wrapped = rows_new();
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *text = text_escape(line_at(lines, i)->text, -1, TEXT_ONE_LINE);
        char *clause = text_width(text) > width ? strstr(text, "; ") : NULL;
        if (clause)
            clause[1] = '\n';
        g_auto(GStrv) parts = text_wrap(text, MAX(2, width));
        for (GStrv part = parts; *part; part++)
            lines_add(wrapped, line_at(lines, i)->tone, "%s", *part);
    }
    return wrapped;
}

/* The report of its progress without the counts, which the bar shows. */
static void add_holdup(Rows *lines, const BatchRow *batch)
{
    BatchRow uncounted = *batch;
    uncounted.started_at = NONE;
    batch_report_progress(lines, &uncounted);
}

static void draw_lines(const Rows *lines, Rect area)
{
    for (guint i = 0; i < lines->len; i++) {
        Pen pen = pen_at(area, (int)i);
        pen_put(&pen, style_of_tone(line_at(lines, i)->tone), line_at(lines, i)->text);
    }
}

static void draw_footnote(Rect box, Style style, int count, const char *what)
{
    g_autofree char *text = g_strdup_printf(" %d more %s ", count, what);
    Pen pen = canvas_box_pen(rect_take_bottom(&box, 1));
    if (count > 0)
        pen_right(&pen, style, text);
}

/* The plan */

static bool has_progress(const BatchRow *batch)
{
    return batch->kind == KIND_REPLAY && batch->started_at != NONE;
}

static void draw_plan(const BatchSheet *sheet, Rect *area, int most)
{
    g_autoptr(Rows) plan = rows_new();
    batch_report_plan(plan, sheet->batch, &sheet->cells);
    if (!has_progress(sheet->batch) && sheet->batch->state != BATCH_PENDING)
        add_holdup(plan, sheet->batch);
    g_autoptr(Rows) lines = wrap_lines(plan, area->width - 4);
    const Rect box = rect_take_top(area, MIN((int)lines->len + 2, MAX(LEAST_BOX, most)));
    const bool focused = spots_add(sheet->spots, (Spot){PANEL_PLAN, "plan", NULL, NONE, box});
    const Rect inside = canvas_box(box, NULL, focused);

    g_autofree char *title = batch_report_title(sheet->batch, &sheet->cells);
    const Style style = style_of_word(batch_state_names[sheet->batch->state]);
    Pen pen = canvas_box_pen(box);
    pen_printf(&pen, sheet->batch->stopped ? STYLE_BAD : style, "%s%s ", focused ? ">" : " ",
               title);
    draw_lines(lines, inside);
    draw_footnote(box, STYLE_WARN, (int)lines->len - inside.height, "below");
}

/* Progress */

typedef struct {
    const char *label;
    const char *terms; /* after batch:ID */
    ChartPart part;
    bool always;
} Count;

/* From left to right, going on to the next line when one is full. Returns the lines that it took;
 * with `inside` of no height, it only counts them. */
static int draw_counts(const BatchSheet *sheet, const Count *counts, int total, Rect inside)
{
    int line = 0;
    int column = 0;
    for (const Count *count = counts; count < counts + total; count++) {
        if (count->part.count == 0 && !count->always)
            continue;
        const char *mark = count->part.glyph == GLYPH_COUNT ? "" : glyph(count->part.glyph);
        g_autofree char *number = text_count(count->part.count);
        g_autofree char *text =
            g_strdup_printf("%s%s%s %s", mark, *mark ? " " : "", number, count->label);
        const int width = canvas_width(text);
        if (column > 0 && column + width > inside.width) {
            line++;
            column = 0;
        }
        g_autofree char *filter =
            g_strdup_printf("batch:%" PRId64 " %s", sheet->batch->id, count->terms);
        const Rect place = {inside.x + column, inside.y + line, width, line < inside.height};
        Pen pen =
            spots_pen(sheet->spots, (Spot){PANEL_PROGRESS, count->label, filter, NONE, place});
        pen_put(&pen, count->part.count ? count->part.style : STYLE_QUIET, text);
        column += width + GAP;
    }
    return line + 1;
}

static void draw_evidence(const BatchSheet *sheet, Rect line)
{
    const BatchEvidence *evidence = sheet->evidence;
    const Count counts[] = {
        {"confirmed", "evidence:confirmed", {evidence->confirmed, STYLE_GOOD, GLYPH_COUNT}, true},
        {"consumed", "evidence:consumed", {evidence->consumed, STYLE_GOOD, GLYPH_COUNT}, true},
        {"quiet", "evidence:quiet", {evidence->quiet, STYLE_WARN, GLYPH_COUNT}, true},
    };
    static const char *const meanings[] = {
        " confirmed: the application, or a verify hook, says that it worked ",
        " consumed: the failing group read it, and it did not come back ",
        " quiet: it did not come back, but who reads it is unknown ",
    };
    Pen label = pen_at(rect_take_left(&line, 11), 0);
    pen_put(&label, STYLE_QUIET, "evidence:");
    draw_counts(sheet, counts, G_N_ELEMENTS(counts), line);
    Pen border = {label.x - 9, line.y + 1, line.x + line.width, STYLE_TEXT};
    for (size_t i = 0; line.height > 0 && i < G_N_ELEMENTS(counts); i++)
        pen_put(&border, STYLE_QUIET,
                spots_is_on(sheet->spots, counts[i].label) ? meanings[i] : NULL);
}

static void draw_progress(const BatchSheet *sheet, Rect *area)
{
    const BatchRow *batch = sheet->batch;
    const Count counts[] = {
        {"resolved", "state:resolved", {batch->resolved, STYLE_GOOD, GLYPH_FULL}, true},
        {"sent", "state:sent", {batch->unsettled, STYLE_ACCENT, GLYPH_DENSE}, true},
        {"returned",
         "failures:2.. state:open,held,parked",
         {batch->returned, STYLE_BAD, GLYPH_MEDIUM},
         true},
        {"parked", "state:parked", {batch->parked, STYLE_WARN, GLYPH_MEDIUM}, false},
        {"waiting", "state:queued", {batch->waiting, STYLE_QUIET, GLYPH_LIGHT}, !batch->released},
        {"given back",
         "state:open,held,parked",
         {batch->released, STYLE_QUIET, GLYPH_LIGHT},
         false},
    };
    enum { PARTS = G_N_ELEMENTS(counts) };
    const int width = area->width - 4;
    g_autoptr(Rows) holdup = rows_new();
    add_holdup(holdup, batch);
    g_autoptr(Rows) lines = wrap_lines(holdup, width);
    const int legend = draw_counts(sheet, counts, PARTS, (Rect){.width = width});
    const bool has_evidence = sheet->evidence && batch->resolved > 0;
    const Rect box = rect_take_top(area, 3 + legend + (int)lines->len + has_evidence);
    Rect inside = canvas_box(box, "Progress", spots_is_in(sheet->spots, PANEL_PROGRESS));

    g_autofree char *entries = text_count(batch->entries);
    g_autofree char *share = text_percent(
        100.0 * (double)(batch->sent + batch->parked) / (double)MAX(1, batch->entries), false);
    g_autofree char *remark = g_strdup_printf(" %s of %s ", share, entries);
    Pen border = canvas_box_pen(box);
    pen_right(&border, STYLE_STRONG, remark);

    ChartPart parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = counts[i].part;
    Pen bar = pen_at(rect_take_top(&inside, 1), 0);
    chart_progress(&bar, parts, PARTS, width);
    draw_counts(sheet, counts, PARTS, rect_take_top(&inside, legend));
    draw_lines(lines, rect_take_top(&inside, (int)lines->len));
    if (has_evidence)
        draw_evidence(sheet, inside);
}

/* Checks */

char *batch_check_key(const CheckRow *check)
{
    return g_strconcat(verdict_names[check->verdict], " ", check->name, NULL);
}

static GStrv wrap_check(const CheckRow *check, int width)
{
    g_autofree char *text = text_escape(check->sentence, -1, TEXT_ONE_LINE);
    return text_wrap(text, MAX(2, width - VERDICT_WIDTH));
}

static int checks_height(const Rows *checks, guint first, guint end, int width)
{
    int height = 0;
    for (guint i = first; i < end; i++) {
        g_auto(GStrv) lines = wrap_check(check_row_at(checks, i), width);
        height += (int)g_strv_length(lines);
    }
    return height;
}

/* The first check to draw, so that the one under the cursor shows. */
static guint first_check(const BatchSheet *sheet, Rect inside)
{
    guint first = 0;
    for (guint i = 0; i < sheet->checks->len; i++) {
        g_autofree char *key = batch_check_key(check_row_at(sheet->checks, i));
        while (spots_is_on(sheet->spots, key) && first < i &&
               checks_height(sheet->checks, first, i + 1, inside.width) > inside.height)
            first++;
    }
    return first;
}

static void draw_check(const BatchSheet *sheet, guint index, Rect *area)
{
    const CheckRow *check = check_row_at(sheet->checks, index);
    g_auto(GStrv) lines = wrap_check(check, area->width);
    g_autofree char *key = batch_check_key(check);
    g_autofree char *filter =
        g_strdup_printf("batch:%" PRId64 " check:%s", sheet->batch->id, check->name);
    const Rect place = rect_take_top(area, (int)g_strv_length(lines));
    Pen pen = spots_pen(
        sheet->spots, (Spot){PANEL_CHECKS, key, check->entries > 0 ? filter : NULL, index, place});
    const char *verdict = verdict_names[check->verdict];
    pen_cell(&pen, style_of_word(verdict), verdict, VERDICT_WIDTH, TEXT_LEFT);
    for (int line = 0; line < place.height; line++) {
        pen_put(&pen, check->verdict == VERDICT_OK ? STYLE_QUIET : STYLE_TEXT, lines[line]);
        pen = pen_at(place, line + 1);
        pen_skip(&pen, VERDICT_WIDTH);
    }
}

static void draw_verdicts(const Rows *checks, Pen pen)
{
    int counts[VERDICT_OUT + 1] = {0};
    for (guint i = 0; i < checks->len; i++)
        counts[check_row_at(checks, i)->verdict]++;
    for (Verdict verdict = VERDICT_OK; verdict <= VERDICT_OUT; verdict++) {
        g_autofree char *text = g_strdup_printf(" %d %s ", counts[verdict], verdict_names[verdict]);
        if (counts[verdict] > 0)
            pen_right(&pen, style_of_word(verdict_names[verdict]), text);
    }
}

static void draw_checks(const BatchSheet *sheet, Rect *area)
{
    const Rows *checks = sheet->checks;
    if (!checks || checks->len == 0 || area->height < LEAST_BOX)
        return;
    const Rect box =
        rect_take_top(area, checks_height(checks, 0, checks->len, area->width - 4) + 2);
    Rect inside = canvas_box(box, "Checks", spots_is_in(sheet->spots, PANEL_CHECKS));
    draw_verdicts(checks, canvas_box_pen(box));
    guint next = first_check(sheet, inside);
    for (; next < checks->len && inside.height > 0; next++)
        draw_check(sheet, next, &inside);
    if (next < checks->len)
        draw_footnote(box,
                      check_row_at(checks, next)->verdict == VERDICT_OK ? STYLE_QUIET : STYLE_WARN,
                      (int)(checks->len - next), "below");
}

void batch_draw(const BatchSheet *sheet, Rect *area)
{
    const bool started = has_progress(sheet->batch);
    Rect left = *area;
    Rect right = {0};
    if (area->width >= SIDE_BY_SIDE && (!sheet->checks || sheet->checks->len > 0))
        right = rect_take_right(&left, area->width / 2);

    /* Where room is short, the plan gives way to what changes or warns. */
    const bool keeps_checks = !right.width && (sheet->spots || !started);
    draw_plan(sheet, &left,
              left.height - (started ? PROGRESS_BOX : 0) - (keeps_checks ? LEAST_BOX + 1 : 0));
    if (started)
        draw_progress(sheet, &left);
    draw_checks(sheet, right.width ? &right : &left);
    rect_take_top(area, MAX(left.y, right.y) - area->y);
}

Page *batch_page(const BatchSheet *sheet)
{
    g_autoptr(Rows) lines = rows_new();
    batch_report_plan(lines, sheet->batch, &sheet->cells);
    batch_report_progress(lines, sheet->batch);
    lines_add(lines, TONE_PLAIN, "%s", "");
    batch_report_checks(lines, sheet->checks);
    Page *page = page_new();
    page_add_lines(page, lines);
    return page;
}
