/* What the table cannot say of the AWS services that write dead letters. */
#pragma once

#include "dialect_table.h"
#include "ward/core/letter/aws.h"

bool aws_is_lambda(const Record *record);
bool aws_is_destination(const Record *record);
bool aws_is_eventbridge(const Record *record);
bool aws_is_sns(const Record *record);

void aws_adjust(const Record *record, Findings *findings);
void aws_adjust_redrive(const Record *record, Findings *findings);
void aws_adjust_destination(const Record *record, Findings *findings);
void aws_adjust_sns(const Record *record, Findings *findings);
