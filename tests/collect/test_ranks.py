"""Two ranks under torchrun."""

import pytest

from tests.support.project import TRAINING, TWO_RANKS

pytestmark = pytest.mark.usefixtures("torch")


@pytest.mark.parametrize(("slow", "mode", "expected"), [(1, "dev", [("straggler", 1)]), (-1, "production", [])])
def test_a_slow_rank_is_named_and_equal_ranks_are_not(project, slow, mode, expected):
    script = f"""
        torch.distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.BatchNorm1d(16), model))
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for x, y in DataLoader(Samples(80), 4):
            time.sleep(0.15 if torch.distributed.get_rank() == {slow} else 0.05)
            loss_of(x, y).backward()
            optimizer.step()
        torch.distributed.destroy_process_group()
    """
    project.write("train.py", TRAINING, script)
    project.environment["GLOO_SOCKET_IFNAME"] = "lo"
    report = project.collect("--mode", mode, command=TWO_RANKS)
    assert [(finding.rule, finding.rank) for finding in report.findings] == expected
    assert sorted(step["rank"] for step in project.events("step")) == [0] * 20 + [1] * 20


def test_a_slow_rank_is_found_under_ddp_without_a_hook_in_backward(project):
    script = """
        torch.distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for x, y in DataLoader(Samples(20)):
            time.sleep(0.15 if torch.distributed.get_rank() == 1 else 0.05)
            loss_of(x, y).backward()
            optimizer.step()
        torch.distributed.destroy_process_group()
    """
    project.write("train.py", TRAINING, script)
    project.environment["GLOO_SOCKET_IFNAME"] = "lo"
    report = project.collect("--mode", "production", command=TWO_RANKS)
    assert [(finding.rule, finding.rank) for finding in report.findings] == [("straggler", 1)]
