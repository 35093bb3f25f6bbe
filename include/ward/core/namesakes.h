/* Long names that look alike, such as routes, and how to shorten one so that it still differs. */
#pragma once

#include "ward/core/types.h"

typedef struct Namesakes Namesakes;

/* `ellipsis` is static. Names are escaped text. */
Namesakes *namesakes_new(const char *ellipsis);
void namesakes_free(Namesakes *namesakes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Namesakes, namesakes_free)

void namesakes_add(Namesakes *namesakes, const char *name);
bool namesakes_have(const Namesakes *namesakes, const char *name);

/* At most `width` columns of a name, which is added if it is new: first the words that set it apart
 * from the others, and then their neighbours. Owned by the caller. */
char *namesakes_cut(Namesakes *namesakes, const char *name, int width);

/* For keys and values, which are too many to know and mostly differ at their ends: a little of the
 * start, and the end. Owned by the caller. */
char *namesakes_cut_middle(const char *text, int width, const char *ellipsis);
