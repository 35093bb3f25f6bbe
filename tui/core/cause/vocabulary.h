/* The words that errors are made of, which are never taken for data. */
#pragma once

#include "ward/core/span.h"

/* In lower case or capitalised. A word in capitals is more likely a code: "NO", "TRY". */
bool vocabulary_has(Span word);
