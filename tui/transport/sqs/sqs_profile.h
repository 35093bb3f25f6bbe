/* A profile of AWS's own files, ~/.aws/config and ~/.aws/credentials. */
#pragma once

#include "ward/core/types.h"

/* From each key to its value, the credentials file's winning. Empty when neither file has the
 * profile. A NULL name means AWS_PROFILE, else "default". Owned by the caller. */
GHashTable *sqs_profile_read(const char *name);

/* A variable of the environment; NULL if it is empty. */
const char *sqs_variable(const char *name);

/* Where a service is, "SQS" or "STS": as the environment or the profile says, else at AWS. Owned by
 * the caller. */
char *sqs_profile_endpoint(const char *name, const char *service, const char *region);

bool sqs_is_loopback(const char *url);
