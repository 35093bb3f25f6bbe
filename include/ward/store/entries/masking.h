/* Masking for what FIELD_MASKED cannot cover. */
#pragma once

#include "ward/core/payload/mask.h"

#include <jansson.h>

/* For a key as the hospital lists it, which is escaped text. NULL gives NULL. Owned. */
char *masking_key(const Mask *mask, const char *key);

/* Correlation and trace ids are copied from headers, so a mask on such a header hides them. */
bool masking_hides_ids(const Mask *mask);
void masking_id(const Mask *mask, char **id);

/* In place: every string, at any depth. Each may be NULL. */
void masking_json(const Mask *mask, json_t *json);
void masking_texts(const Mask *mask, GStrv texts);
