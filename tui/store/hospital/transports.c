#include "ward/store/hospital/transports.h"

#include "ward/store/query.h"

bool transports_register(Hospital *hospital, const TransportFacts *facts, GError **error)
{
    return query_run(hospital, "register_transport",
                     PG_ARGS(pg_text(facts->name), pg_text(facts->noun), pg_texts(facts->traits),
                             pg_text(facts->name_pattern), pg_text(facts->name_hint),
                             pg_int(facts->window > 0 ? facts->window : NONE)),
                     error);
}
