/* The ops of sqs_transport, each in its own file. */
#pragma once

#include "ward/transport/transport.h"

char *sqs_identify(const Reach *reach, GError **error);
Rows *sqs_survey(const Reach *reach, bool quick, GError **error);
void sqs_examine(const Reach *reach, const Rows *surveyed, Examiner *examiner);
QueueSource *sqs_source_open(const Reach *reach, const char *name, GError **error);
Link *sqs_link_open(const Reach *reach);
