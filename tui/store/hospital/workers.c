#include "ward/store/hospital/workers.h"

#include "ward/store/query.h"

#include <unistd.h>

bool workers_beat(Hospital *hospital, Id *id, const char *const *clusters, const char *problem,
                  GError **error)
{
    return query_int(hospital, "heartbeat",
                     PG_ARGS(pg_int(*id), pg_text(g_get_host_name()), pg_int(getpid()),
                             pg_text(WARD_VERSION), pg_texts(clusters), pg_text(problem)),
                     id, error);
}

bool workers_sign_off(Hospital *hospital, Id id, GError **error)
{
    return query_run(hospital, "sign_off", PG_ARGS(pg_int(id)), error);
}
