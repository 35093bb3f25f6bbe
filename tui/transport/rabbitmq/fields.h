/* AMQP's typed values as a header's type and text, and back with nothing lost. A long string has no
 * type. Tables and arrays are JSON, where what JSON lacks is tagged: {"$int32":5}. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/core/span.h"

#include <amqp.h>

static inline Span span_of_amqp(amqp_bytes_t bytes)
{
    return (Span){bytes.bytes ? bytes.bytes : "", bytes.len};
}

static inline amqp_bytes_t span_to_amqp(Span span)
{
    return (amqp_bytes_t){span.size, (void *)span.data};
}

void fields_add_header(Record *record, const amqp_table_entry_t *entry);

/* The entry borrows from header and pool. False if the text is not of the header's type. */
bool fields_from_header(const Header *header, amqp_pool_t *pool, amqp_table_entry_t *entry);

/* Digits alone, which make at most `most`. */
bool fields_parse_count(Span text, uint64_t most, uint64_t *count);
