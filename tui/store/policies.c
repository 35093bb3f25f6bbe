#include "ward/store/policies.h"

#include "ward/store/query.h"

static bool ask(Hospital *hospital, const char *name, const PgValue *args, bool *answer,
                GError **error)
{
    int64_t number = 0;
    const bool done = query_int(hospital, name, args, &number, error);
    *answer = number == 1;
    return done;
}

bool policies_step(Hospital *hospital, bool *worked, GError **error)
{
    return ask(hospital, "policies_step", NULL, worked, error);
}

bool policies_switch(Hospital *hospital, bool on, const char *why, bool *changed, GError **error)
{
    return ask(hospital, "policies_switch", PG_ARGS(pg_bool(on), pg_text(why)), changed, error);
}
