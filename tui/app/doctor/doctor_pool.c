/* What stands between ward and its database. */
#include "doctor_findings.h"
#include "ward/store/hospital/sessions.h"

void doctor_check_pool(Doctor *doctor, Hospital *hospital)
{
    static const char *const findings[] = {
        [LINK_DIRECT] = "none: each connection has a session of its own",
        [LINK_RELAYED] = "a pool or proxy, which kept the session for as long as it was watched",
        [LINK_SHARED] = "a pool in transaction mode, which ward works through",
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Hospital) other = hospital_new(hospital_conninfo(hospital));
    hospital_set_cancellable(other, doctor->cancellable);
    hospital_set_timeout(other, 5 * G_TIME_SPAN_SECOND);
    Pooling link = LINK_DIRECT;
    if (!hospital_check_transactions(hospital, &error))
        doctor_find(doctor, VERDICT_FAIL, "pool", "%s", error->message);
    else if (!sessions_probe(hospital, other, &link, &error))
        doctor_find(doctor, VERDICT_WARN, "pool", "unknown: %s", error->message);
    else
        doctor_find(doctor, VERDICT_OK, "pool", "%s", findings[link]);

    const char *login = hospital_info(hospital)->login;
    const char *asked = sessions_login(hospital);
    if (asked && !g_str_equal(asked, login))
        doctor_find(
            doctor, VERDICT_WARN, "pool",
            "%s becomes %s on the way, and acts and is audited as that\n"
            "hint: a pool must keep people's logins apart; in PgBouncer, leave user= out of [databases]",
            asked, login);
}
