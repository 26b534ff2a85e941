"""Steps are found in loops of many shapes, and under the common frameworks."""

from importlib.util import find_spec

import pytest

from tests.support.project import TRAINING

pytestmark = pytest.mark.usefixtures("torch")

LOOPS = {
    "accumulation after a validation pass": (
        6,
        """
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for x, y in DataLoader(Samples(9)): model(x)
        for at, (x, y) in enumerate(DataLoader(Samples(24))):
            loss_of(x, y).backward()
            if at % 4 == 3: optimizer.step()
        """,
    ),
    "two optimizers and a scheduler": (
        12,
        """
        optimizers = [torch.optim.SGD(model[0].parameters(), 0.01), torch.optim.AdamW(model[3].parameters())]
        schedule = torch.optim.lr_scheduler.StepLR(optimizers[0], 3)
        for x, y in DataLoader(Samples(12)):
            for optimizer in optimizers:
                loss_of(x, y).backward()
                optimizer.step()
            schedule.step()
        """,
    ),
    "inference over two epochs, with workers": (
        14,
        """
        loader = DataLoader(Samples(7), num_workers=1)
        with torch.inference_mode():
            for _ in range(2):
                for x, y in loader: model(x)
        """,
    ),
    "inference on one batch, ending in the window": (
        8,
        """
        x, y = next(iter(DataLoader(Samples(2))))
        for _ in range(8): model(x)
        """,
    ),
    "a closure, on another thread": (
        4,
        """
        import threading
        def train():
            optimizer = torch.optim.LBFGS(model.parameters(), max_iter=3)
            def closure():
                loss = loss_of(*Samples(4)[0])
                loss.backward()
                return loss
            for _ in range(4): optimizer.step(closure)
        thread = threading.Thread(target=train)
        thread.start()
        thread.join()
        """,
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_steps_are_found(project, name):
    count, loop = LOOPS[name]
    project.write("train.py", TRAINING, loop)
    steps = project.collect().steps
    assert steps.count == count
    assert "forward" in steps.shares


LIGHTNING = """
    import lightning
    from lightning.pytorch.callbacks import ModelCheckpoint
    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model
        def training_step(self, batch, at): return loss_of(*batch)
        def validation_step(self, batch, at): self.log("loss", loss_of(*batch))
        def configure_optimizers(self): return torch.optim.Adam(self.parameters())
    saving = ModelCheckpoint("saved", save_last=True, every_n_train_steps=2, enable_version_counter=False)
    trainer = lightning.Trainer(max_epochs=2, accumulate_grad_batches=2, callbacks=[saving], enable_progress_bar=False)
    torch.manual_seed(os.getpid())
    trainer.fit(Module(), DataLoader(Samples(48), 4), DataLoader(Samples(8), 4))
"""
TRAINER = """
    from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments
    model = GPT2LMHeadModel(GPT2Config(vocab_size=32, n_positions=8, n_embd=8, n_layer=1, n_head=1))
    samples = [{"input_ids": ids, "labels": ids} for ids in torch.randint(32, (48, 8))]
    arguments = TrainingArguments(
        "saved", num_train_epochs=2, per_device_train_batch_size=4, gradient_accumulation_steps=2, save_steps=2,
        save_total_limit=2, seed=os.getpid(), report_to=[], use_cpu=True)
    Trainer(model, arguments, train_dataset=samples).train()
"""


@pytest.mark.parametrize(
    ("package", "script"), [("lightning", LIGHTNING), ("transformers", TRAINER)], ids=["lightning", "trainer"]
)
def test_frameworks_get_their_steps_counted_and_keep_their_checkpoints(project, package, script):
    if not find_spec(package):
        pytest.skip(f"{package} is not installed")
    project.write("train.py", TRAINING, script)
    steps = project.collect().steps
    assert (steps.count, {"input", "forward", "backward", "optimizer", "checkpoint"} < {*steps.shares}) == (12, True)
    before = project.files()
    assert any(name.endswith((".ckpt", ".safetensors")) for name in before)
    assert project.frx("refine", "--rounds", "1", "--steps", "11", "--json", "--", "python", "train.py").json["lines"]
    assert project.files() == before
    assert "checkpoint" in project.report("frx-refine/round-1").steps.shares
