#include "ward/store/audit/chain.h"

#include "ward/store/query.h"

SHAPE_DEFINE(chain_verdict_shape, ChainVerdict, FIELD(ChainVerdict, intact, BOOL),
             FIELD(ChainVerdict, chained, INT), FIELD(ChainVerdict, unchained, INT),
             FIELD(ChainVerdict, head, TEXT), FIELD(ChainVerdict, record, INT),
             FIELD(ChainVerdict, problem, TEXT));

bool chain_extend(Hospital *hospital, int64_t *chained, GError **error)
{
    return query_int(hospital, "chain_audit", NULL, chained, error);
}

ChainVerdict *chain_verify(Hospital *hospital, const char *known_head, GError **error)
{
    return chain_verdict_of(query_row(hospital, "verify_audit", PG_ARGS(pg_text(known_head)),
                                      &chain_verdict_shape, error));
}
