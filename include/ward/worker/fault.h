/* Named steps between a transport and the hospital, at which tests stop a worker. */
#pragma once

/* With WARD_FAULT=STEP:kill or STEP:stop, sends this process SIGKILL or SIGSTOP the first time that
 * it gets here; STEP:kill:N waits for the Nth time. Otherwise does nothing. */
void fault_point(const char *step);
