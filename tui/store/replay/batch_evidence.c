#include "ward/store/replay/batch_evidence.h"

#include "ward/store/query.h"

SHAPE_DEFINE(batch_evidence_shape, BatchEvidence, FIELD(BatchEvidence, confirmed, INT),
             FIELD(BatchEvidence, consumed, INT), FIELD(BatchEvidence, quiet, INT));

BatchEvidence *batch_evidence_get(Hospital *hospital, Id batch, GError **error)
{
    return batch_evidence_of(query_row(hospital, "batch_evidence", PG_ARGS(pg_int(batch)),
                                       &batch_evidence_shape, error));
}
