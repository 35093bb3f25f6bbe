/* A screen of the console: one file in views/ that exports one ViewOps, and a line in registry.c.
 * The least that makes a live, sortable, filterable table:
 *
 *     static bool load(Snapshot *snapshot, Hospital *hospital, GError **error)
 *     {
 *         snapshot->rows = things_list(hospital, snapshot->filter, error);
 *         return snapshot->rows != NULL;
 *     }
 *     const ViewOps things_view = {.title = "Things", .filter = VIEW_FILTER_ENTRIES,
 *         .layout = &thing_layout, .key = "id", .noun = {"thing", "things"},
 *         .empty = "No things yet", .feeds[FEED_MAIN].load = load};
 *
 * Everything runs on the main thread, except a feed's `load`. */
#pragma once

#include "ward/commands/command.h"
#include "ward/console/pager.h"
#include "ward/console/table.h"
#include "ward/store/figures/status.h"

typedef struct Console Console;
typedef struct ViewOps ViewOps;

/* One load's question and answer. A view that needs more makes this the first member of a struct
 * of its own, which starts zeroed. */
typedef struct {
    const Config *config;
    GCancellable *cancellable;
    Filter *filter; /* the view's, within the scope; empty, not NULL, for none */
    Id id;          /* the view's */
    Instant now;    /* the hospital's clock */
    GTimeZone *zone;
    int progress;      /* entries read so far; a long `load` may set it with g_atomic_int_set() */
    Rows *rows;        /* `load` may set it; the main feed's go to the view's table */
    char *emptied;     /* `load` may set it: why the filter matches nothing */
    int64_t undecided; /* entries that the load passed over, for a field that it could not read */
} Snapshot;

/* Each kind has its own thread and connection, so none delays another. */
typedef enum { FEED_MAIN, FEED_DETAIL, FEED_SLOW, FEED_COUNT } FeedKind;

/* How a view gets data. The view on top reloads about every 0.7 s, and less often if loads are
 * slow. Only `load` is required. */
typedef struct {
    size_t size;    /* of the view's own snapshot struct */
    Duration every; /* for another pace; NONE loads only when view_reload() asks */

    /* Copies into the snapshot what `load` must know of the view. False skips this load. */
    bool (*ask)(View *view, Snapshot *snapshot);
    /* On another thread, with a refreshed hospital. It must not touch the view. */
    bool (*load)(Snapshot *snapshot, Hospital *hospital, GError **error);
    /* After the snapshot has replaced the one in view->snapshots. */
    void (*loaded)(View *view);
    /* Frees the members that the view added; also after a failed or skipped load. */
    void (*clear)(Snapshot *snapshot);
} Feed;

/* The first member of a view's own struct, which starts zeroed. The frame owns these members. */
struct View {
    const ViewOps *ops;
    Console *console;
    Id id;             /* what it was opened on, or NONE */
    char *filter_text; /* as typed; "" for none */
    Filter *filter;
    Filter *scoped; /* the same within the console's scope, unless it is the audit's */
    Table *table;   /* if ops has a layout */
    Snapshot *snapshots[FEED_COUNT]; /* the latest of each feed; NULL before the first */
    GError *errors[FEED_COUNT];      /* why the latest load failed, or NULL */
    bool outdated;                   /* the filter or order has changed since the main snapshot */
};

/* What a command applies to. The frame frees the members. */
typedef struct {
    char *operands;   /* as one would type them: "cause:12", "9" */
    Selection *marks; /* a change takes these instead of operands */
    bool may_hide;    /* the dialog is to say how many marks the view's filter hides */
} Subject;

/* What a view can do now, most useful first. The hint bar shows those that fit, and the help all.
 */
typedef struct Hints Hints;

/* A NULL label keeps the item out of the hint bar. */
void hints_request(Hints *hints, Request request, const char *label);

/* `line` is a command as keys.ini names it: "batch approve". Its key works, and `subject` is asked
 * about it, only while the view lists it. The frame leaves out what this login may not do. */
void hints_command(Hints *hints, const char *line, const char *label);

typedef enum {
    VIEW_FILTER_NONE,
    VIEW_FILTER_ENTRIES, /* the filter language, given to `load` */
    VIEW_FILTER_AUDIT,   /* the same with actor:, and without the scope */
    VIEW_FILTER_ROWS,    /* plain words, which the table looks for in its cells */
} ViewFilter;

/* Only `title` is required. */
struct ViewOps {
    const char *title;
    const ViewOps *tab; /* for a view without a tab of its own: the one to light */
    size_t size;        /* of the view's own struct */
    ViewFilter filter;  /* any but NONE puts a line with the filter and summary above the view */
    Feed feeds[FEED_COUNT];

    const Layout *layout; /* gives the view a table */
    const char *key;      /* as for table_new() */
    const char *noun[2];  /* for one row and for several, in the summary */
    const char *empty;    /* why there are no rows without a filter; then a line on what to do */
    const char *export;   /* the command that lists these rows, given the filter */

    void (*init)(View *view);
    void (*clear)(View *view);
    void (*filtered)(View *view); /* the filter has changed, and every feed is about to reload */

    /* Called once the main feed, if there is one, has a snapshot. Default: view_draw_table(). */
    void (*draw)(View *view, Rect area);
    /* Writes the right end of the filter's line with pen_right(). Default: the count of rows. */
    void (*summary)(const View *view, Pen *pen);

    /* Returns whether it took the event. If not, the pager, the table and the frame get it. Like
     * `hints`, `subject` and `pager`, it may be called before there is a snapshot. */
    bool (*handle)(View *view, const Event *event);
    /* The frame adds filter, sort, copy, export, back, command, help and quit. */
    void (*hints)(const View *view, Hints *hints);
    /* Leaves the subject empty for a command that is to run without operands. */
    void (*subject)(const View *view, const Command *command, Subject *subject);
    /* A change has been applied to the subject. */
    void (*changed)(View *view);
    /* For a view of entries: the one under the cursor, or NONE. */
    Id (*entry)(const View *view);
    /* The pager that scrolling, searching and copying go to now, or NULL. */
    Pager *(*pager)(const View *view);
};

/* What the frame does for a view. */

/* Puts another view on top; Esc comes back. filter may be NULL, and id NONE. Returns the new view,
 * borrowed, before its first load; or NULL, having said what is wrong with the filter. */
View *view_open(View *from, const ViewOps *ops, const char *filter, Id id);

/* Frees an opened view that is on top; a handler that calls this must then return true. */
void view_close(View *view);

/* Opens a page of text in a full-screen pager. */
void view_open_page(View *from, const char *title, Page *page);

/* Drops the load in hand, whose question is out of date, and starts another. */
void view_reload(View *view, FeedKind feed);

bool view_set_filter(View *view, const char *text, GError **error);

/* Runs a command as if it were typed at the prompt: asks, previews, confirms and applies. */
void view_run(View *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Offers the scopes, of which one holds in every view. */
void view_choose_scope(View *view);

/* On the status line. */
void view_say(View *view, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
void view_copy(View *view, const char *text);

/* A menu of labels, which end in NULL and are copied. `chosen` is not called if it is dismissed. */
typedef void (*ViewChosen)(View *view, int index);
void view_choose(View *view, const char *title, const char *const *labels, ViewChosen chosen);
const char *view_choice(const View *view, int index); /* a label of the latest menu */

/* The table or, without rows, the reason. */
void view_draw_table(View *view, Rect area, bool focused);

/* The hospital's clock, the zone in use and the encoding. */
CellContext view_cells(const View *view);

/* Both are borrowed until the main loop next runs, and NULL before the first contact. */
const HospitalInfo *view_hospital(const View *view);
const Status *view_status(const View *view);

/* Whether this login may run that command of the table now. */
bool view_allows(const View *view, const char *command);

/* "name:value", quoted as the filter language needs. Owned by the caller. */
char *view_term(const char *name, const char *value);
