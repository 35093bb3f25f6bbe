/* Reading stored records back, unmasked. Needs the role operator or worker. */
#pragma once

#include "ward/core/letter/record.h"
#include "ward/io/pg/pg.h"
#include "ward/store/hospital/hospital.h"

/* The dead letter of an entry's nth failure, as it arrived. ERROR_NOT_FOUND once it is dropped. */
Record *payloads_failure(Hospital *hospital, Id entry, int64_t n, GError **error);

/* What a replay of each entry would send, without the marker: its latest edit, or else its dead
 * letter restored. One Record for each of ids (of Id), NULL where there is no payload, or its
 * dialect finds none. A queued entry is restored by the rules of its batch's plan. With
 * `unedited`, edits are passed over. */
GPtrArray *payloads_replayable(Hospital *hospital, const GArray *ids, bool unedited,
                               GError **error);

/* The same records while they are still packed. A header takes many times its size once it is
 * unpacked, so whatever goes through many records takes one at a time. */
typedef struct PayloadRun PayloadRun;
PayloadRun *payload_run_load(Hospital *hospital, const GArray *ids, bool unedited, GError **error);
void payload_run_free(PayloadRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PayloadRun, payload_run_free)

/* That of ids[index]: owned, or NULL. It sends no query, so another thread may be loading. */
bool payload_run_unpack(PayloadRun *run, guint index, Record **record, GError **error);

/* For entries of one batch that are about to be sent. A flawed copy that the plan expects to read
 * from its origin has no record. The run holds only the first payload_run_length() of ids, and at
 * least one. */
PayloadRun *payload_run_outgoing(Hospital *hospital, const GArray *ids, GError **error);
guint payload_run_length(const PayloadRun *run);

/* By dialect_embeds(). */
bool payload_run_embeds(const PayloadRun *run, guint index);

/* From a query that has the columns entry_id, key_bytes, value, frames and headers. */
Record *packed_record(const PgResult *result, int row, GError **error);

/* The same, with frames that were read apart. */
Record *packed_record_with(const PgResult *result, int row, GBytes *frames, GError **error);
