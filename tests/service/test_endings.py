import os

from app.core.settings import Settings
from app.queue.endings import Endings


def test_the_pipe_of_a_listener_that_was_killed_is_cleared_away(tmp_path):
    settings = Settings(data_dir=tmp_path)
    os.mkfifo(abandoned := settings.folder("listeners") / "killed.pipe")
    Endings(settings).announce("job_1")
    assert not abandoned.exists()
