import os
import threading

from app.core.settings import Settings
from app.queue.endings import Endings
from tests.service.harness import until


def test_every_listener_hears_of_a_job_that_a_worker_ends(service, client):
    settings = Settings(data_dir=service.settings["data_dir"], broker_url=service.settings.get("broker_url"))
    heard, stopped = ([], []), threading.Event()
    for ids in heard:
        threading.Thread(target=Endings(settings).listen, args=[ids.append, stopped], daemon=True).start()
    dataset_id, ended = client.upload(["ab", "a"]), set()

    def both_have_heard():
        ended.add(client.run(dataset_id, "frequent", min_count=1)["id"])
        return all(ended.intersection(ids) for ids in heard)

    until(both_have_heard)
    stopped.set()


def test_the_pipe_of_a_listener_that_was_killed_is_cleared_away(tmp_path):
    settings = Settings(data_dir=tmp_path)
    os.mkfifo(abandoned := settings.folder("listeners") / "killed.pipe")
    Endings(settings).announce("job_1")
    assert not abandoned.exists()
