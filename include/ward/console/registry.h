/* Every view. */
#pragma once

#include "ward/console/view.h"

extern const ViewOps overview_view __attribute__((weak));
extern const ViewOps causes_view __attribute__((weak));
extern const ViewOps entries_view __attribute__((weak));
extern const ViewOps entry_view __attribute__((weak)); /* opened on an entry's id */
extern const ViewOps replays_view __attribute__((weak));
extern const ViewOps batch_view __attribute__((weak)); /* opened on a batch's id */
extern const ViewOps sources_view __attribute__((weak));
extern const ViewOps handoff_view __attribute__((weak));
extern const ViewOps audit_view __attribute__((weak));

enum { TAB_COUNT = REQUEST_VIEW_7 - REQUEST_VIEW_1 + 1 };

/* Those with a tab, from left to right. */
extern const ViewOps *const registry_tabs[TAB_COUNT];
