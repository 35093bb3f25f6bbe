/* Between SQS's messages and records. The group is the key, and each attribute is a header with
 * the attribute's full type. */
#pragma once

#include "ward/core/letter/record.h"

#include <jansson.h>

/* Of one received message, with the headers of core/letter/aws.h. `sole_source` is the only queue
 * that is redriven to this one, or NULL. Owned by the caller. */
Record *sqs_message_read(const json_t *message, const char *sole_source);

/* How a record fits a queue. Any marker that it has is left out of account. */
typedef struct {
    gsize size; /* as SQS counts */
    bool too_large;
    bool marker_fits;
    bool key_fits;         /* as a group; also without a key */
    const char *fault;     /* static: why SQS would refuse it, to follow "with"; or NULL */
    const Header *culprit; /* the record's header that has that fault, or NULL */
} SqsFit;

/* `size_limit` may be NONE. */
SqsFit sqs_message_fit(const Record *record, bool fifo, int64_t size_limit);

/* The fault, and the name of its header. Owned by the caller, like the next. */
char *sqs_message_fault(const SqsFit *fit);

/* As `Transport` describes it. */
char *sqs_message_fault_of_edit(const Record *original, const Record *edited);

/* An entry of SendMessageBatch, without its Id, for a record with no fault. Owned by the caller. */
json_t *sqs_message_write(const Record *record, const SqsFit *fit, bool fifo);
