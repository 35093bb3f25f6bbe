/* What a command is. A handler never prints, prompts or exits, and may run on any thread. A read
 * has `run`. A change has `preview` and `apply`, and the front end confirms between them. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/report/sink.h"
#include "ward/store/entries/selection.h"
#include "ward/store/triage/drafts.h"

typedef struct Command Command;
typedef struct Listed Listed;

typedef enum {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_NUMBER, /* from 0 to `most` */
    OPTION_LIST,   /* repeatable, and split at commas */
    OPTION_MANY,   /* repeatable, and each is taken whole */
    OPTION_FILE,   /* a path, or - for standard input */
} OptionKind;

typedef struct {
    const char *name; /* without the dashes */
    OptionKind kind;
    const char *value; /* its placeholder in the usage, such as "TEXT" */
    const char *help;  /* the console asks for a missing required option with these words */
    bool required;
    int64_t most;
    const char *const *choices; /* NULL allows any text */
    bool selects;               /* when given, it stands in for the filter of a change */
} Option;

typedef enum {
    OPERAND_NONE,
    OPERAND_FILTER,       /* may be empty for a read; a change needs one, marks or --all */
    OPERAND_AUDIT_FILTER, /* may be empty */
    OPERAND_ID,
    OPERAND_WORDS, /* from least_words to most_words of them */
} Operand;

/* One invocation. It owns the first group of members and borrows the second. */
typedef struct {
    const Command *command;
    GHashTable *options; /* read them with call_flag() and the like */
    GStrv words;         /* the operands as typed */
    Id id;               /* for OPERAND_ID */
    Filter *filter;      /* for the two filter operands; never NULL once dispatched */
    Selection *marks;    /* from the console, in place of the filter; else NULL */
    char *left_out;      /* what call_select() found to be other teams'; the dispatcher tells */
    Listed *listed;      /* from --keys-from, once dispatched, and then in the filter; else NULL */

    const Config *config;
    Hospital *hospital; /* refreshed by the dispatcher */
    Sink *sink;
    GCancellable *cancellable;
    bool has_input; /* standard input may be read, which in the console it may not */
} Call;

/* A way to widen a change: the front end adds "--option value" and previews again. */
typedef struct {
    Row row;
    char *label; /* "include 4 entries with a null value" */
    char *option;
    char *value; /* NULL for a flag */
} Offer;
ROW_DECLARE(Offer, offer)

/* What a change would do. `apply` does exactly this, and looks nothing up again. */
typedef struct {
    char *question; /* "Hold 12 entries?"; NULL when there is nothing to apply, as in a dry run */
    int64_t count;  /* of entries, or NONE; above 1,000 the console has it typed */
    Rows *lines;    /* of Line: the detail under the question */
    Rows *warnings; /* of Line: the front end sees to it that they are in sight */
    Rows *offers;   /* of Offer */

    /* For `apply`; each may be NULL. */
    Selection *entries;
    Rows *rows;
    GBytes *bytes;
    Drafts *drafts;
} Preview;

void preview_free(Preview *preview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Preview, preview_free)

/* The front end opens the person's editor on `original`, and gives the result to the command as its
 * --file. See call_wants_draft(). */
typedef GBytes *(*CommandDraft)(Call *call, GError **error);

/* Who carries a command out, when it is not a handler here. */
typedef enum { RUNS_HERE, RUNS_DEMO, RUNS_WORKER, RUNS_DOCTOR, RUNS_REFERENCE } CommandRunner;

struct Command {
    const char *name;     /* one or two words: "hold", "batch approve" */
    const char *operands; /* in the usage: "FILTER" */
    const char *summary;
    Operand operand;
    int least_words;
    int most_words;
    const Option *options; /* ends with a NULL name; may be NULL */

    RoleSet roles;   /* any one of them will do; the database has the last word */
    bool safe;       /* changes nothing, so --read-only allows it; so does a --dry-run flag */
    bool no_schema;  /* runs without hospital_refresh() */
    bool shell_only; /* not offered at the console's prompt */
    bool unscoped;   /* its operand only looks like a filter, so no scope narrows it */
    CommandRunner runner;

    bool (*run)(Call *call, GError **error); /* also a change that needs no confirmation */
    bool (*preview)(Call *call, Preview *preview, GError **error);
    bool (*apply)(Call *call, const Preview *preview, GError **error);
    CommandDraft draft;
    const char *const *instead_of_draft; /* the options that make it needless; ends with NULL */
};

#define OPTIONS(...) ((const Option[]){__VA_ARGS__, {0}})
#define OPTION_WHY                                                             \
    {                                                                          \
        "why", OPTION_TEXT, "TEXT", "why, for the audit", true, 0, NULL, false \
    }
