"""One module for each setting, in the order in which they start: the longest first."""

from chaos.settings import (
    bullmq,
    hook,
    kills,
    leaders,
    pool,
    quota,
    rabbitmq,
    restore,
    rules,
    sqs,
    stray,
    table,
)

STORMS = kills, bullmq, rabbitmq, sqs, table, hook, pool
SCRIPTS = leaders, quota, restore, rules, stray

SETTINGS = {module.__name__.rpartition(".")[2]: module.SETTING for module in (*STORMS, *SCRIPTS)}
