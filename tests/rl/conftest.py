import pytest
import torch

from rl import jobs

QUICK = {
    "ppo": "ppo:iterations=4,steps=1024",
    "ppo-paper": "ppo-paper:iterations=4",
}


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session", params=QUICK)
def quick_model(request, tmp_path_factory):
    """A solver's name, its options for a short training, and the folder of the model."""
    folder, _ = jobs.train(QUICK[request.param], "scenario-1", 1, tmp_path_factory.mktemp("model"))
    return request.param, QUICK[request.param], folder
