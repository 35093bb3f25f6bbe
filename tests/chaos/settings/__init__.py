"""One module for each setting, in the order in which they run. `leaders` spoils the cluster."""

from chaos.settings import bullmq, kills, leaders, pool, quota, rabbitmq, restore, rules, sqs, stray

SETTINGS = {
    module.__name__.rpartition(".")[2]: module.SETTING
    for module in (kills, pool, restore, rules, quota, stray, bullmq, rabbitmq, sqs, leaders)
}
