/* Whose session a connection gets, which a pool decides. */
#pragma once

#include "ward/store/hospital/hospital.h"

typedef enum {
    LINK_DIRECT,
    LINK_RELAYED, /* something else answered for the server */
    LINK_SHARED,  /* and a session was seen to change hands between transactions */
} Pooling;

/* `other` is a second connection to the same place. */
bool sessions_probe(Hospital *hospital, Hospital *other, Pooling *link, GError **error);

/* The login that was asked for. Borrowed; NULL while there is no connection. */
const char *sessions_login(Hospital *hospital);
