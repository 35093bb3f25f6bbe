/* On what evidence the entries of a batch were resolved. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef struct {
    Row row;
    int64_t confirmed;
    int64_t consumed;
    int64_t quiet;
} BatchEvidence;
ROW_DECLARE(BatchEvidence, batch_evidence)

BatchEvidence *batch_evidence_get(Hospital *hospital, Id batch, GError **error);
