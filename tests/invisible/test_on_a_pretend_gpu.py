"""Forks, graph captures and backward, on a stand-in for CUDA that refuses what the real one does."""

import json
import shutil

import pytest

import frx
from tests.support.places import ROOT
from tests.support.project import TRAINING, notes_of

pytestmark = pytest.mark.usefixtures("torch")
ON_THE_GPU = """
    import pretend_cuda
    optimizer = torch.optim.SGD(model.double().parameters(), 0.01)
    def update(x):
        optimizer.zero_grad()
        pretend_cuda.work(0.002)
        model(x.double()).sum().backward()
        optimizer.step()
"""
CAPTURE = """
    for _ in range({warm_up}): update(torch.ones(4, 16))
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    update(torch.ones(4, 16))
    graph.capture_end()
"""
EVERY_CALL = "print(json.dumps([vars(call) for call in pretend_cuda.calls]))\n"


@pytest.fixture
def collect(project):
    shutil.copy(ROOT / "tests/support/pretend_cuda.py", project.folder)

    def call(*parts, flags=()):
        project.write("train.py", TRAINING, ON_THE_GPU, *parts)
        return project.collect(*flags)

    return call


def printed(project):
    return json.loads(project.result.out.splitlines()[0])


def test_the_stand_in_aborts_a_child_that_frees_an_event(project, collect):
    script = """
        import os, pretend_cuda
        event = pretend_cuda.Event(True)
        event.record(None)
        if not os.fork(): del event
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    project.write("frees.py", script)
    assert project.run("python", "frees.py").out == "-6\n"


def test_forked_workers_and_children_touch_no_cuda_object(project, collect):
    script = """
        loader = DataLoader(Samples(28), 4, num_workers=2, multiprocessing_context="fork")
        for epoch in range(3):
            for x, y in loader: update(x)
        if not os.fork():
            import gc
            model(torch.ones(16).double()), gc.collect()
            sys.exit()  # with the interpreter's whole clean-up
        print(os.wait()[1])
    """
    report = collect(script)
    assert (printed(project), report.steps.count, "CUDA error" in project.result.err) == (0, 21, False)


@pytest.mark.parametrize("warm_up", [3, 4, 6, 8])
def test_replays_are_steps_and_nothing_happens_in_a_capture(project, collect, warm_up):
    loop = "for x, y in DataLoader(Samples(60, 0.01)): graph.replay()\n"
    report = collect(CAPTURE.format(warm_up=warm_up), loop, EVERY_CALL)
    assert (report.primary, report.steps.count) == ("input_bound", 60 + warm_up)
    assert [call for call in printed(project) if call["in_capture"]] == []
    assert [call["detaches"] for call in printed(project) if call["name"] == "profile.__exit__"] == [True]


def test_a_server_that_captures_each_batch_size(project, collect):
    script = """
        graphs = []
        with torch.no_grad():
            for size in range(1, 13):
                model(torch.ones(size, 16).double())
                graphs.append(torch.cuda.CUDAGraph())
                graphs[-1].capture_begin()
                model(torch.ones(size, 16).double())
                graphs[-1].capture_end()
        for _ in range(30): graphs[0].replay()
    """
    report = collect(script, EVERY_CALL)
    assert [call for call in printed(project) if call["in_capture"]] == []
    assert report.steps.count == pytest.approx(42, abs=1)


def test_a_capture_by_native_code_is_left_alone_too(project, collect):
    script = """
        graph = torch.cuda.CUDAGraph()
        for _ in range(12):
            update(torch.ones(4, 16))
            pretend_cuda._capture_begin(graph)
            update(torch.ones(4, 16))
            pretend_cuda._capture_end(graph)
    """
    assert collect(script, EVERY_CALL).steps.count == 12
    assert [call for call in printed(project) if call["in_capture"]] == []


@pytest.mark.parametrize("updates", [4, 7])
def test_batches_are_steps_where_replays_cannot_be_seen(project, collect, updates):
    script = f"""
        for _ in range({updates}): update(torch.ones(4, 16))
        class PastTheWindow(torch.utils.data.IterableDataset):
            count = 0
            def __iter__(self):
                outside = 0
                # After 512, batches would count as steps at once, and end the window without its deadline.
                while outside < 60 and self.count < 500:
                    time.sleep(0.02)
                    self.count += 1
                    outside += not torch.autograd._profiler_enabled()
                    yield torch.ones(16)
        samples = PastTheWindow()
        for x in DataLoader(samples): pretend_cuda.work(0.002)
        print(json.dumps([samples.count, torch.autograd._profiler_enabled()]))
    """
    report = collect(script)
    batches, is_still_profiled = printed(project)
    assert (report.primary, report.steps.count) == ("input_bound", batches + updates)
    assert not is_still_profiled
    assert "steps_from_batches" in notes_of(report)


def test_batches_that_are_fetched_ahead_stay_in_their_step(project, collect):
    script = """
        batches = iter(DataLoader(Samples(96, 0.002)))
        for _ in range(12):
            for x, y in [next(batches) for _ in range(8)]: model(x.double()).sum().backward()
            optimizer.step()
    """
    assert collect(script).steps.count == 12
    assert [step["samples"] for step in project.events("step") if step["kind"] == "update"][1:] == [8] * 11


def test_the_window_ends_even_if_no_hook_runs_again(project, collect):
    script = """
        for _ in range(7): update(torch.ones(4, 16))
        was_open, deadline = torch.autograd._profiler_enabled(), time.monotonic() + 60
        while torch.autograd._profiler_enabled() and time.monotonic() < deadline: time.sleep(0.01)
        print(json.dumps([was_open, torch.autograd._profiler_enabled()]))
    """
    collect(script)
    assert printed(project) == [True, False]


@pytest.mark.parametrize(("cuda", "has_window"), [("12.4", False), ("12.6", True)])
def test_beside_graphs_there_is_a_window_only_if_cupti_can_detach(project, collect, cuda, has_window):
    loop = "for _ in range(12): graph.replay()\n"
    report = collect(f"torch.version.cuda = '{cuda}'\n", CAPTURE.format(warm_up=3), loop)
    assert bool(list((project.folder / "runs/run/profiler").iterdir())) == has_window
    assert ("no_window_beside_graphs" in notes_of(report)) != has_window


def test_the_users_choice_to_keep_cupti_is_kept_and_noted(project, collect):
    project.environment["TEARDOWN_CUPTI"] = "0"
    assert "profiler_stayed_attached" in notes_of(collect("for _ in range(12): update(torch.ones(4, 16))"))


@pytest.mark.parametrize("call", ["step(parameter)", "pool.submit(step, parameter).result()"])
def test_an_optimizer_in_backward_ends_a_step_after_it(project, collect, call):
    script = f"""
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)  # on a GPU, hooks run on a thread of autograd's
        optimizers = {{parameter: torch.optim.SGD([parameter], 0.01) for parameter in model.parameters()}}
        def step(parameter):
            optimizers[parameter].step()
            torch.save(parameter, os.devnull)
        for parameter in model.parameters():
            parameter.register_post_accumulate_grad_hook(lambda parameter: {call})
        for x, y in DataLoader(Samples(100)): model(x.double()).sum().backward()
    """
    assert collect(script, EVERY_CALL).steps.count == 100
    assert [call for call in printed(project) if call["in_backward"]] == []


def test_without_a_window_the_recorder_never_waits_for_the_gpu(project, collect):
    collect("for x, y in DataLoader(Samples(30)): update(x)\n", EVERY_CALL, flags=("--mode", "production"))
    assert {call["name"] for call in printed(project)} == {"Event", "Event.record", "Event.query", "current_stream"}


def test_samples_name_the_line_that_waits_for_the_gpu(project, collect):
    script = """
        class Loss: item = staticmethod(time.sleep)
        for _ in range(20):
            update(torch.ones(4, 16))
            Loss.item(0.03)
    """
    collect(script)
    facts = frx.facts(project.folder / "runs/run").set_index("name")["value"]
    assert facts["culprit.sync"] == f".item() in train.py({project.line_of('train.py', 'Loss.item(')})"


def test_cupti_names_match_the_patterns_for_allocations_and_nccl(project):
    project.write("cupti/__init__.py", "")
    project.write("cupti/cupti.py", (ROOT / "tests/support/pretend_cupti.py").read_text())
    loop = """
        from cupti import cupti
        for _ in range(12):
            model(torch.ones(16))
            cupti.launch(0.01), cupti.allocate(0.005), cupti.launch(0.01, "_Z22ncclDevKernel_SendRecvPv")
    """
    project.write("train.py", TRAINING, loop)
    shares = project.collect("--backend", "cupti").timelines[0].shares
    facts = frx.facts(project.folder / "runs/run").set_index("name")["value"]
    assert (shares["allocation"] > 0, facts["timeline.communication"] > 0) == (True, True)
    for name, version in (("cupti_python", "13.4.0"), ("nvidia_cuda_cupti", "13.0.85")):
        project.write(f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
    assert "cupti-python==13.0.*" in notes_of(project.collect("--backend", "cupti", name="new"))["profiler_failed"]
