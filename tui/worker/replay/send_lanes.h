/* Sending past closed lanes: those that are out of reach, or have a send in doubt. A closed lane's
 * end is NONE. Its entries wait in the hospital, in their order. */
#pragma once

#include "replay_parts.h"

/* Closes the queue's doubted lanes in `ends`, and returns how many lanes are left open. */
guint send_lanes_close(const SendQueue *queue, GArray *ends);

/* `ends` may be NULL. */
bool send_lanes_are_open(const GArray *ends);

/* Sets the delay of a queue that has nothing for an open lane, if any lane is closed. */
void send_lanes_wait(const Target *target, const SendQueue *queue, const TargetExtent *extent,
                     Delay *delay);

/* Takes the addressed parcels for closed lanes out of the chunk. They move to the end of both
 * lists, and lose their records. */
bool send_lanes_set_aside(Hospital *hospital, const Target *target, const GArray *ends,
                          const Rows *intents, Parcel *parcels, GError **error);

/* After the results are recorded: closes only the lanes that are in doubt, if they are known. */
bool send_lanes_narrow_doubt(Hospital *hospital, const Rows *intents, const Parcel *parcels,
                             GError **error);
