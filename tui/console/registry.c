#include "ward/console/registry.h"

const ViewOps *const registry_tabs[TAB_COUNT] = {
    &overview_view, &causes_view,  &entries_view, &replays_view,
    &sources_view,  &handoff_view, &audit_view,
};
