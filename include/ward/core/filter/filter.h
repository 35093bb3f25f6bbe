/* The filter language of docs/reference/filters.md. Every term must hold; a term holds when any of
 * its values matches, or when none does if it is negated. Parsers fail with ERROR_USAGE. */
#pragma once

#include "ward/core/lifecycle.h"
#include "ward/core/types.h"

enum { FILTER_MAX_BYTES = 4096, FILTER_MAX_TERMS = 64 };

typedef enum {
    FILTER_READ,
    FILTER_CHANGE, /* refuses bare words; the caller decides whether no terms at all will do */
    FILTER_AUDIT,  /* as FILTER_READ, and allows actor: and action: */
} FilterMode;

/* Each comment names the member of FilterValue that the kind fills. */
typedef enum {
    TERM_ID,          /* id */
    TERM_STATE,       /* states */
    TERM_REASON,      /* reason */
    TERM_CAUSE,       /* id */
    TERM_BATCH,       /* id */
    TERM_SOURCE,      /* text: a glob, as are the next four */
    TERM_ROUTE,       /* text */
    TERM_TOPIC,       /* text */
    TERM_GROUP,       /* text */
    TERM_CLUSTER,     /* text */
    TERM_TRACE,       /* text */
    TERM_OWNER,       /* person, and text for PERSON_LOGIN */
    TERM_KEY,         /* text */
    TERM_AGE,         /* range of Duration */
    TERM_FAILURES,    /* range */
    TERM_PARTITION,   /* range, of the origin's lane */
    TERM_SINCE,       /* instant, inclusive */
    TERM_UNTIL,       /* instant, exclusive */
    TERM_CHANGED,     /* instant, inclusive */
    TERM_TEXT,        /* text */
    TERM_HEADER,      /* header, and text unless any value will do */
    TERM_PAYLOAD,     /* text */
    TERM_EVIDENCE,    /* evidence */
    TERM_CORRELATION, /* text */
    TERM_CHECK,       /* text; the filter also has a batch: term */
    TERM_AUDIT,       /* id */
    TERM_IS,          /* trait */
    TERM_INCIDENT,    /* id, of any of its causes */
    TERM_TEAM,        /* person, and text for PERSON_LOGIN, which here is a team's name */
    TERM_FIELD,       /* field */
    TERM_ACTOR,       /* person (never PERSON_NONE), and text for PERSON_LOGIN */
    TERM_ACTION,      /* text, in lower case */
    TERM_COUNT,
} TermKind;

typedef enum { PERSON_LOGIN, PERSON_ME, PERSON_NONE } FilterPerson;
typedef enum {
    TRAIT_OVERDUE,
    TRAIT_HISTORIC,
    TRAIT_EDITED,
    TRAIT_EFFECT_UNKNOWN,
    TRAIT_WITHHELD,
    TRAIT_MUTED,
    TRAIT_REGRESSED,
} FilterTrait;
typedef enum {
    FILTER_CONFIRMED,
    FILTER_CONSUMED,
    FILTER_QUIET,
    FILTER_MANUAL,
} FilterEvidence;

/* Indexed by its enum and ended by NULL. */
extern const char *const filter_term_names[];
extern const char *const filter_evidence_names[];

/* Both ends are inclusive; an open end is NONE. */
typedef struct {
    int64_t low;
    int64_t high;
} FilterRange;

typedef struct FieldTest FieldTest; /* see field_test.h */

typedef struct {
    char *text;     /* UTF-8, or NULL */
    char *header;   /* a header's name, or NULL */
    GArray *listed; /* of Id, or NULL: see filter_with_listed() */
    FieldTest *field;
    union {
        bool bare; /* a text that was typed without text: */
        Id id;
        StateSet states; /* one state, or several for "any", "backlog" and "closed" */
        Reason reason;
        FilterPerson person;
        FilterRange range;
        Instant instant;
        FilterEvidence evidence;
        FilterTrait trait;
    };
} FilterValue;

typedef struct {
    TermKind kind;
    bool negated;
    GArray *values; /* of FilterValue; never empty */
} FilterTerm;

typedef struct {
    GArray *terms; /* of FilterTerm; empty for an empty filter. Bare ids share one term. */
} Filter;

/* now and zone give times such as 14:05 their meaning. */
Filter *filter_parse(const char *text, FilterMode mode, Instant now, GTimeZone *zone,
                     GError **error);

/* For NULL-terminated shell words, whose quotes the shell has removed: a word may be one term with
 * spaces in its value, or a whole filter. words may be NULL. */
Filter *filter_parse_words(const char *const *words, FilterMode mode, Instant now, GTimeZone *zone,
                           GError **error);

/* A new filter with one more term: a key: that stands for a whole list of keys, and holds for the
 * entries that were found to have them. As text it is only `label`, which matches nothing. */
Filter *filter_with_listed(const Filter *filter, const char *label, GArray *ids);

/* A filter does not change once parsed, so threads may share it. */
Filter *filter_ref(Filter *filter);
void filter_unref(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_unref)

/* New filters, owned by the caller: what both match; and the terms at those indexes. */
Filter *filter_join(const Filter *first, const Filter *second);
Filter *filter_part(const Filter *filter, const GArray *indexes); /* of guint */

/* Borrowed. filter_find() gives the first term of that kind that is not negated, or NULL. */
const FilterTerm *filter_term(const Filter *filter, guint index);
const FilterTerm *filter_find(const Filter *filter, TermKind kind);
const FilterValue *filter_value(const FilterTerm *term, guint index);

/* The states that the filter covers, with all its state: terms applied. It starts from `usual`, or
 * from every state when it asks for a state, id, batch, evidence or audit record. */
StateSet filter_states(const Filter *filter, StateSet usual);

/* Canonical text with absolute times, which parses to the same filter. Owned by the caller. */
char *filter_to_string(const Filter *filter);

/* "name:value", written so that it selects just that value. Owned by the caller. */
char *filter_term_text(TermKind kind, const char *value);

/* For completion: the fixed words that a term accepts, ended by NULL; NULL when it has none. */
const char *const *filter_term_words(TermKind kind);
