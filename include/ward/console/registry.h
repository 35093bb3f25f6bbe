/* Every view. */
#pragma once

#include "ward/console/view.h"

extern const ViewOps overview_view;
extern const ViewOps causes_view;
extern const ViewOps suspects_view;
extern const ViewOps entries_view;
extern const ViewOps entry_view; /* opened on an entry's id */
extern const ViewOps replays_view;
extern const ViewOps batch_view; /* opened on a batch's id */
extern const ViewOps sources_view;
extern const ViewOps handoff_view;
extern const ViewOps audit_view;

enum { TAB_COUNT = REQUEST_VIEW_7 - REQUEST_VIEW_1 + 1 };

/* Those with a tab, from left to right. */
extern const ViewOps *const registry_tabs[TAB_COUNT];
