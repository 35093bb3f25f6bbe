/* `ward demo`: the demo's world on a throwaway server, in the console or played through. */
#pragma once

#include "ward/app/arguments.h"

/* Changes the environment, so it must be called before any thread starts. */
bool rehearsal_run(const Arguments *arguments, Sink *sink, GError **error);
