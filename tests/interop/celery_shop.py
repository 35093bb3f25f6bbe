"""A Celery worker whose task is rejected for as long as the file `broken` exists."""

import os
from pathlib import Path

from celery import Celery
from celery.exceptions import Reject
from kombu import Exchange, Queue

app = Celery("shop", broker=os.environ["SHOP_BROKER"])
dead_letters = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders.dlq"}
app.conf.update(
    task_queues=[Queue("orders", Exchange("shop"), "order.placed", queue_arguments=dead_letters)],
    task_default_queue="orders",
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


# Without acks_late and Reject, Celery acknowledges a failed task and nothing is dead-lettered.
@app.task(name="shop.charge", acks_late=True)
def charge(order: str) -> None:
    if Path("broken").exists():
        raise Reject("the gateway is down", requeue=False)
    print("charged", order, flush=True)
