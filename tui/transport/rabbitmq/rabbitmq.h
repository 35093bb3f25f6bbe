/* The ops of the transport, as `Transport` describes them. */
#pragma once

#include "ward/transport/transport.h"

/* Tells ward's consumers from others. */
#define CONSUMER_PREFIX "ward-intake-"

Rows *rabbitmq_survey(const Reach *reach, bool quick, GError **error);
void rabbitmq_examine(const Reach *reach, const Rows *surveyed, Examiner *examiner);
QueueSource *rabbitmq_open_queue(const Reach *reach, const char *name, GError **error);
Link *rabbitmq_open_link(const Reach *reach);
char *rabbitmq_fault_of_edit(const Record *original, const Record *edited);
