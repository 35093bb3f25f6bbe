/* One entry on the whole screen. */
#pragma once

#include "entry_panes.h"

/* Opens the entry under the cursor of a view of EntryRows, at the same tab. */
void entry_open_from(View *list, const Panes *panes);
