/* Errors that are told as a document: a service's JSON answer, or a validator's list of issues. */
#pragma once

#include "ward/core/span.h"

/* If the message holds such a document, appends what precedes it and "field: fault (code)".
 * The document may be cut short, or quoted as Python does. */
bool gist_read_document(GString *gist, Span message);
