/* Standard lists of values, which a route may use too few of to show that they are data. */
#pragma once

#include "ward/core/span.h"

/* A static placeholder such as <currency> if the place holds only one list's values, else NULL. */
const char *code_list_of(Span place);
