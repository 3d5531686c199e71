import pytest

from zoo.sharding import own_gpus

FOUR = {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}


@pytest.mark.parametrize(
    ("environment", "gpus"),
    [
        (FOUR | {"SLURM_STEP_TASKS_PER_NODE": "1(x2)"}, [0, 1, 2, 3]),
        ({"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2"}, []),
        (FOUR | {"SLURM_TASKS_PER_NODE": "2(x4)", "SLURM_LOCALID": "1"}, [2, 3]),
        ({"SLURM_TASKS_PER_NODE": "8", "SLURM_LOCALID": "5", "SLURM_GPUS_ON_NODE": "8"}, [5]),
        ({"SLURM_TASKS_PER_NODE": "4", "SLURM_LOCALID": "3", "CUDA_VISIBLE_DEVICES": "3"}, [0]),
        (FOUR | {"OMPI_COMM_WORLD_LOCAL_SIZE": "1"}, [0, 1, 2, 3]),
        (FOUR | {"SLURM_TASKS_PER_NODE": "1", "JAX_LOCAL_DEVICE_IDS": "2"}, None),
        ({"SLURM_TASKS_PER_NODE": "2,1"}, None),
        ({}, None),
    ],
)
def test_a_nodes_tasks_share_all_of_its_gpus(environment, gpus):
    assert own_gpus(environment) == gpus
