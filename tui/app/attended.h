/* The console together with the worker that it starts when no other is alive. */
#pragma once

#include "ward/app/app.h"

bool attended_run(const App *app, GError **error);
