#include "ward/console/request.h"

#include <stddef.h>

#define NAME(constant, name, scope, help) name,
#define HELP(constant, name, scope, help) help,
#define SCOPE(constant, name, scope, help) SCOPE_##scope,

const char *const request_names[] = {REQUESTS(NAME) NULL};
const char *const request_helps[] = {REQUESTS(HELP)};
const RequestScope request_scopes[] = {REQUESTS(SCOPE)};
