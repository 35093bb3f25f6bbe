/* What a connection carries for the store's work outside the database, such as decoding. */
#pragma once

#include "ward/io/config/config.h"
#include "ward/store/hospital/hospital.h"

/* The pointers are borrowed. */
typedef struct {
    const Config *config;      /* names the registries and decoder hooks */
    GCancellable *cancellable; /* set by hospital_set_cancellable(); may be NULL */
    int64_t
        undecided; /* entries that the latest walk passed over, since it could not read a field */
} Surroundings;

Surroundings *hospital_surroundings(Hospital *hospital);
