/* For a target that must send a replay without its marker, and names what it is sent. */
#pragma once

#include "ward/core/letter/marker.h"
#include "ward/store/hospital/hospital.h"

typedef struct {
    Marker marker;
    const char *receipt; /* borrowed: what a queue's source will give as that of its return */
} SendReceipt;

/* Of SendReceipt, all from one chunk. Needs the role worker. */
bool send_receipts_note(Hospital *hospital, const GArray *receipts, GError **error);
