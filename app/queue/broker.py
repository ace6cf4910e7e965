"""Waking workers through Celery. A message says only "look at the table", so losing one costs a moment."""

import logging
import os
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError

from app.core.settings import Settings

logger = logging.getLogger(__name__)

TASK = "itemsmith.run_parts"
QUEUE = "itemsmith"
_SOCKET_SECONDS = (
    2  # how long a hung Redis may hold up a request; above the 1 s for which a worker blocks on it
)
_OUTAGES = (OperationalError, OSError)


def _verified(url: str) -> str:
    """Kombu would take any certificate. The URL's own parameters, such as `ssl_ca_certs`, still count."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    if parts.scheme != "rediss" or "none" in query.get("ssl_cert_reqs", "").lower():
        return url
    query = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true", **query}
    return parts._replace(query=urlencode(query)).geturl()


def make_celery(settings: Settings) -> Celery:
    # They are another project's, and Celery would put them before our settings.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        os.environ.pop(name, None)
    transport: dict[str, Any]
    options: dict[str, Any]
    if settings.broker_url:
        # With late acknowledgements, a long task would come again after the visibility timeout.
        transport = {"broker_url": _verified(settings.broker_url), "worker_disable_prefetch": True}
        options = {"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS}
    else:
        # Here it is the only way to take no more messages than there are slots.
        transport = {"broker_transport": "app.queue.embedded_broker:Transport", "task_acks_late": True}
        transport["broker_url"] = "pipe://localhost"  # Kombu warns if there is no host
        options = {"path": settings.file("broker.pipe")}
    celery = Celery("itemsmith", set_as_current=False)
    celery.conf.update(
        broker_transport_options={**options, "max_retries": 0},
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,  # as when a failover makes our server a replica
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        **transport,
    )
    return celery


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._celery = make_celery(settings)
        self._was_up = True

    def wake(self, count: int = 1) -> None:
        """Never raises: workers send these again for as long as parts wait."""
        try:
            for _ in range(count):
                self._celery.send_task(TASK, ignore_result=True)
        except _OUTAGES as error:
            if self._was_up:
                logger.warning("The broker is unavailable, so queued jobs wait.", extra={"cause": str(error)})
            self._was_up = False
        else:
            self._was_up = True

    def is_up(self) -> bool:
        with self._celery.connection_for_write() as connection:
            try:
                connection.default_channel.queue_declare(QUEUE)
            except _OUTAGES + connection.connection_errors + connection.channel_errors:
                return False
        if not self._was_up:  # a replica answers, but takes no message
            self.wake()
        return self._was_up
