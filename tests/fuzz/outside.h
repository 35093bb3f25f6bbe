/* What a target has in place of the network and the disk. */
#pragma once

#include "fuzzing.h"
#include "ward/io/config/config.h"

/* Each HTTP request takes the next part as its answer, which is a refusal if it starts with '!' and
 * "not found" if it starts with '?'. Past the last, the server is down. Borrows the input. */
void answer_with(Span parts);

/* The path of a file in memory that holds this text until the next call. */
const char *file_with(Span text);

/* With the sections of the queue transports. Owned by the caller. */
Config *config_with(Span text, GError **error);

/* Exactly one of the two is there, and an error is text. Clears the error. */
void check_either(bool succeeded, GError **error);
