/* The console's state, and what its files do for each other. Views do not use it.
 * All of it belongs to the main thread. Times named "monotonic" are g_get_monotonic_time(). */
#pragma once

#include "ward/console/console.h"
#include "ward/console/dialog.h"
#include "ward/console/fields.h"
#include "ward/console/keymap.h"
#include "ward/console/prompt.h"
#include "ward/console/registry.h"
#include "ward/console/runner.h"
#include "ward/store/scope/term_values.h"

#define NEVER G_MAXINT64

typedef struct Flow Flow;

/* What a prompt is for. Only `accept` is required; if it fails, the prompt stays and says why. */
typedef struct {
    bool (*accept)(Console *console, const char *text, GError **error);
    GStrv (*complete)(const Console *console, const char *before);
} PromptUse;

/* Gets DIALOG_ACCEPTED or a choice's index, after the dialog has closed. */
typedef void (*DialogUse)(Console *console, int answer);

/* The load in hand of one feed of the view on top. */
typedef struct {
    Runner *runner;
    Task *task;      /* or NULL */
    int64_t started; /* monotonic */
    int64_t due;     /* monotonic: the next beat after this starts a load */
    bool wanted;     /* a load is to start at once, and the one in hand is out of date */
} FeedState;

typedef struct {
    Runner *runner;
    Task *task;
    HospitalInfo *info; /* this and status are NULL before the first contact */
    Status *status;
    RoleSet roles;
    char *advice;
    bool is_scope_empty; /* the scope has no route */
    TermValues *values;  /* for completion and menus; NULL before the first contact */
    int64_t values_due;  /* these three are monotonic */
    int64_t asked;
    int64_t heard;
    GError *error; /* of the latest try */
} Contact;

struct Console {
    const ConsoleOptions *options;
    Config config; /* a shallow copy, whose zone and saved filters follow the person's choice */
    GStringChunk *strings; /* of the filters saved since the start */
    GTimeZone *other_zone;
    Keymap *keymap;
    char *theme;

    GMainLoop *loop;
    GError *fatal;
    GSource *alarm;
    int64_t next_beat; /* these three are monotonic */
    int64_t next_second;
    int64_t next_draw;
    int caret; /* the column of the text cursor, or -1 */

    Filter
        *scope; /* empty for everything; NULL until it is chosen, or the login's teams are known */
    char *scope_text;

    FieldChoices fields;
    Contact contact;
    FeedState feeds[FEED_COUNT];
    bool frozen;

    View *tabs[TAB_COUNT]; /* each made when first shown, and kept */
    int tab;
    GPtrArray *stack; /* of View: those opened over the tab */

    Prompt *prompt; /* at most one of prompt and dialog */
    const PromptUse *prompt_use;
    GHashTable *histories; /* from a prompt's label to its lines */
    Dialog *dialog;
    DialogUse dialog_use;
    ViewChosen chosen;
    GStrv choices;
    char *typed; /* into the latest menu; or the name that a dialog asks about */
    Rows *links; /* of Link: those of the latest menu of them */
    int export_choice;

    Runner *command_runner;
    Flow *flow;   /* the command that has the keyboard, or NULL */
    int applying; /* changes on their way */
    Task *errand; /* the one that has the keyboard, or NULL */
    Task *launch; /* a program that has not been confirmed, or NULL */
    Runner *program_runner;

    char *message;
    Tone message_tone;
    int64_t message_time; /* monotonic */
};

/* console.c: the loop */

/* Redraws soon: results that come together cost one drawing. */
void console_touch(Console *console, Duration within);
void console_say(Console *console, Tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
void console_ask(Console *console, const char *label, const char *about, const char *text,
                 const PromptUse *use);
void console_show(Console *console, Dialog *dialog,
                  DialogUse use); /* takes dialog; use may be NULL */
/* A menu for console_show(). Its labels, which end in NULL, are copied to console->choices. */
Dialog *console_menu(Console *console, const char *title, const char *const *labels);
void console_suggest(Console *console); /* renews the prompt's completions, if one is open */
void console_lend_terminal(bool lend);  /* to a program, and back */
bool console_use_theme(Console *console, const char *name, GError **error);
Instant console_now(const Console *console);
bool console_allows(const Console *console, const Command *command);

/* contact.c: the status, and whether the database answers */
void contact_poll(Console *console);
bool contact_is_lost(const Contact *contact);
void contact_clear(Contact *contact);

/* feeds.c: loading the view on top */

/* Starts what is wanted and, on a beat, what is due. Returns when to call again, monotonic. */
int64_t feeds_poll(Console *console, bool is_beat);
int feeds_progress(const Console *console); /* of the main load in hand, or 0 */
void feeds_abandon(Console *console);
void feeds_want_all(Console *console);
void feeds_free_snapshot(const Feed *feed, Snapshot *snapshot);

/* stack.c: which views exist */
View *stack_top(const Console *console);
void stack_show_tab(Console *console, int tab);
void stack_pop(Console *console);
bool stack_holds(const Console *console, const View *view);
void stack_rescope(Console *console); /* after the scope has changed */
void stack_clear(Console *console);

/* header.c: each takes its lines from the top of *area */
bool header_draw_title(const Console *console, Rect *area); /* false if the scope did not fit */
void header_draw_scope(const Console *console, Rect *area);
void header_draw_tabs(const Console *console, Rect *area);
int header_tab_at(const Console *console, int x, int y); /* or -1 */

/* banner.c */
void banner_draw(const Console *console, Rect *area); /* takes its line from the top of *area */
Page *banner_page(const Console *console);

/* view.c */
void view_use_filter(View *view, Filter *filter); /* takes it */
void view_draw(View *view, Rect area);
Pager *view_pager(const View *view);

/* hints.c */

typedef struct {
    Request request; /* REQUEST_NONE for a command */
    const char *line;
    const Command *command;
    const char *label;
} Hint;

struct Hints {
    GArray *items; /* of Hint */
    GStringChunk *strings;
};

/* What the view on top and the frame offer now, whether or not this login may do it. */
Hints *hints_collect(const Console *console);
void hints_free(Hints *hints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hints, hints_free)
bool hints_have(const Hints *hints, Request request, const Command *command);
void hints_draw(const Console *console, Pen pen);
Page *hints_help(const Console *console);

/* actions.c: what input means when no prompt or dialog is open */
void actions_input(Console *console, const Input *input);
bool actions_request(Console *console, const Event *event);
void actions_quit(Console *console); /* asks first if that would stop something */

/* command_line.c: the ':' prompt, and exports */
void command_line_open(Console *console, const char *typed,
                       const char *hint); /* either may be NULL */
void command_line_export(Console *console);

/* scoping.c */
void scoping_use(Console *console, Filter *scope);
bool scoping_set(Console *console, const char *text, GError **error);
void scoping_choose(Console *console);

/* saved.c */
void saved_choose(View *view);

/* errands/ */
void follow_trace(Console *console);
void follow_links(Console *console);
bool program_is_allowed(const Console *console, const IniSection *program);
void program_start(Console *console, const IniSection *program);
void program_forget(Console *console);

/* complete.c */
GStrv complete_filter(const Console *console, const char *before);
const char *const *complete_choices(const Console *console, const Option *option); /* borrowed */
GStrv complete_command(const Console *console, const char *before);

/* flow.c: one command, from its words to its result */

/* With `output`, results go to that new file: as CSV if its name says so, else as JSON Lines or
 * text. */
bool flow_start(Console *console, const char *const *words, const char *output, GError **error);
void flow_start_line(Console *console, const char *line); /* says what is wrong itself */
void flow_cancel(Console *console);
void flow_draw_wait(const Console *console, Rect area);
