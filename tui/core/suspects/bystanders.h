/* What differs between failed records and others without being a reason for the failure: ids,
 * times and counters, which only say when a record was made, and what the failure itself added. */
#pragma once

#include "tally.h"

/* Whether it is a header that a framework or broker adds to a record that fails. */
bool bystander_is_of_failure(const FieldPath *path);

/* Whether that value of the field is only a time, or the id of a trace. */
bool bystander_is_value(const FieldPath *path, const char *text);

/* Whether the size of its numbers means nothing. */
bool bystander_is_serial(const Tallied *field);
