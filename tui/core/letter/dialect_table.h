/* The built-in dialects as data. For core/dialect*.c only. */
#pragma once

#include "ward/core/letter/dialect_custom.h"
#include "ward/core/letter/record.h"

/* How a dialect writes numbers. Length cannot tell: the text "1234" is a valid i32 too. */
typedef enum { NUMBERS_DECIMAL, NUMBERS_BIG_ENDIAN } Numbers;

/* Which of a header's repeats counts. */
typedef enum { PICK_LAST, PICK_FIRST } Pick;

/* A dead letter's fields as the dialect wrote them, before any is decoded. */
typedef struct {
    GBytes *fields[DIALECT_FIELD_COUNT]; /* owned; NULL when absent */
    GBytes *death;                       /* likewise: as in Failure */
    bool payload_missing;
} Findings;

/* Takes ownership of value. */
void findings_set(Findings *findings, DialectField field, GBytes *value);
void findings_clear(Findings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

/* Lists end in NULL. */
typedef struct {
    const char *name;
    const char *title;
    const char *const *signs; /* a record with any of these headers is in the dialect */
    const char *unless;       /* but not with this one */
    bool (*confirms)(const Record *record); /* and, where a sign is not enough, only if so */
    const char *headers[DIALECT_FIELD_COUNT];
    const char *fallbacks[DIALECT_FIELD_COUNT]; /* read where the first name is absent */
    const char *paths[DIALECT_FIELD_COUNT];     /* into the value, where that is a JSON envelope */
    const char *const *strip;                   /* names; one that ends in "*" is a prefix */
    const char *retry_header;                   /* present if it came through retry topics */
    const char *handler_header;                 /* names who failed, where no group does */
    const char *id_header;                      /* names the record, where no offset does */
    void (*adjust)(const Record *record, Findings *findings); /* for what data cannot say */
    void (*restore)(const Record *record, Record *restored);  /* likewise, after `strip` */
    /* How a replay of the dead letter would differ from the origin's record; NULL if it would not.
     */
    const char *(*flaw)(const Record *record);
    Numbers numbers;
    Pick origin;       /* for topic, partition, offset, group and the time it was made */
    int attempts_bias; /* added to the dialect's counter to give the attempts made */
    bool prepends;     /* a new failure's headers go before the older ones */
    bool keeps_time;   /* the dead letter has the source record's timestamp, not the failure's */
    bool bare;     /* the broker alone wrote it, so its value may yet be an envelope of the rules */
    bool embedded; /* the headers are inside the value: see core/envelope.h */
} Dialect;

/* In dialect_amqp.c. */
bool confirms_x_death(const Record *record);
void adjust_x_death(const Record *record, Findings *findings);
void adjust_masstransit(const Record *record, Findings *findings);
void adjust_nservicebus(const Record *record, Findings *findings);
void restore_amqp(const Record *record, Record *restored);
void restore_x_death(const Record *record, Record *restored);
void restore_spring_amqp(const Record *record, Record *restored);

/* Ended by a NULL name. The first is DIALECT_NONE. */
extern const Dialect dialect_table[];
