"""A client for the Itemsmith service.

Keywords go to the server as they are, so every read option, job field and filter of its API works here.
"""

from itemsmith_client.client import Client
from itemsmith_client.errors import ItemsmithError, JobError, Question
from itemsmith_client.resources import Dataset, Job, Upload

__all__ = ["Client", "Dataset", "ItemsmithError", "Job", "JobError", "Question", "Upload"]
