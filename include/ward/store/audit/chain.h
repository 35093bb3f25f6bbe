/* The audit's hash chain. */
#pragma once

#include "ward/store/hospital/hospital.h"

/* Chains some of the records that wait for it. */
bool chain_extend(Hospital *hospital, int64_t *chained, GError **error);

typedef struct {
    Row row;
    bool intact;
    int64_t chained;
    int64_t unchained; /* committed, but no worker has chained them yet */
    char *head;
    Id record;     /* the first at fault; NONE when the fault is the whole chain's */
    char *problem; /* what is wrong with it, as in "was altered" */
} ChainVerdict;
ROW_DECLARE(ChainVerdict, chain_verdict)

/* known_head, which may be NULL, is the start of a head that the chain must have had. */
ChainVerdict *chain_verify(Hospital *hospital, const char *known_head, GError **error);
