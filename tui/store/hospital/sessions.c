#include "ward/store/hospital/sessions.h"

#include "ward/store/query.h"

static bool read_pid(Hospital *hospital, int64_t *pid, GError **error)
{
    return query_int(hospital, "session_pid", NULL, pid, error);
}

/* A pool gives the next transaction either the session that it last got back, or another. */
bool sessions_probe(Hospital *hospital, Hospital *other, Pooling *link, GError **error)
{
    int64_t first = 0;
    int64_t between = 0;
    int64_t again = 0;
    *link = LINK_DIRECT;
    if (!read_pid(hospital, &first, error))
        return false;
    if (first == pg_claimed_pid(hospital_pg(hospital)))
        return true;
    if (!read_pid(other, &between, error) || !read_pid(hospital, &again, error))
        return false;
    *link = between == first || again != first ? LINK_SHARED : LINK_RELAYED;
    return true;
}

const char *sessions_login(Hospital *hospital)
{
    return pg_login(hospital_pg(hospital));
}
