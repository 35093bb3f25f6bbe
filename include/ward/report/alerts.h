#pragma once

#include "ward/report/layout.h"

/* Of Alert: for those that fire, and for a list that has cleared ones too. */
extern const Layout alert_layout;
extern const Layout alert_history_layout;
