/* A look at where a transport keeps dead letters, which changes nothing there. */
#pragma once

#include "ward/core/row.h"

/* One topic, queue or table. surveyed_new() leaves the numbers NONE. */
typedef struct {
    Row row;
    char *name;
    int64_t partitions; /* NONE for a queue */
    int64_t records;    /* perhaps too high; NONE if unknown */
    Duration retention; /* NONE for ever, or when the broker does not say */
    GStrv hospitals;    /* the groups of other hospitals that have read it; or NULL */
    char *problem;      /* why one that the config names cannot be used, or NULL */
    char *warning;      /* how its settings can lose letters, or why it is left out; or NULL */
    bool described;     /* the broker told its settings */
    bool left_out;
    bool like_work; /* the config names it, but it seems to hold live work, as `warning` says */
} Surveyed;
ROW_DECLARE(Surveyed, surveyed)

/* Whether `name` is one of the names, or matches one of the ^regexes. The list ends in NULL. */
bool survey_matches(const char *const *wanted, const char *name);

/* "12 records in 3 partitions", or "12 messages". Owned by the caller. */
char *survey_size(const Surveyed *surveyed);

typedef enum { HEALTH_OK, HEALTH_WARN, HEALTH_FAIL } Health;

/* The first member of what hears the doctor's findings. */
typedef struct Examiner Examiner;
struct Examiner {
    void (*hear)(Examiner *examiner, Health health, const char *check, const char *text);
};

/* The text is as an error's: one line, and perhaps a second that starts with "hint: ". */
void examiner_find(Examiner *examiner, Health health, const char *check, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
