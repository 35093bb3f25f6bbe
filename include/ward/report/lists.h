/* The columns of the lists that read the hospital. */
#pragma once

#include "ward/report/layout.h"
#include "ward/store/causes/causes.h"

extern const Layout entry_layout;   /* EntryRow */
extern const Layout cause_layout;   /* CauseRow */
extern const Layout audit_layout;   /* AuditRow */
extern const Layout handoff_layout; /* Handoff */

/* Of Alert: for those that fire, and for a list that has cleared ones too. */
extern const Layout alert_layout;
extern const Layout alert_history_layout;

/* Of CauseRow by cause, and otherwise of CauseGroup. */
const Layout *cause_layout_by(CauseGrouping by);
