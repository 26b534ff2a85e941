import json
import zipfile

import pytest

from frx.secrets import LogFilter, hide_in_command, is_same_command
from tests.support.ncu_files import wide

X = "s3cr3tValue9"
HIDDEN_FORMS = [
    ["-H", f"Authorization: Bearer {X}"],
    [f"--header=X-Api-Key: {X}"],
    [f"https://{X}@host/repo.git"],
    [f"--db=postgres://me:{X}@host/db"],
    [f"redis://:{X}@host"],
    [f"https://bucket/data?X-Amz-Expires=60&X-Amz-Signature={X}&part=1"],
    [f"https://account.blob.core.windows.net/c?sv=2024&sig={X}"],
    [json.dumps({"api_key": X, "lr": 3})],
    [str({"password": X})],
    [json.dumps(json.dumps({"client_secret": X}))],
    ["--hfToken", X],
    ["--opts", "WANDB.KEY", X],
    ["--db_pass", X],
    ["--wandb_key", X],
    [f"--password={X} and more"],
    [f"logger.wandb.api_key={X}"],
    ["sh", "-c", f"PGPASSWORD={X} python train.py --auth-token '{X}'"],
]
PLAIN_FORMS = [
    ["--label_key", "image"],
    ["--text-key=Caption2"],
    ["--pad_token", "<|endoftext|>"],
    ["--max_tokens", "100000"],
    ["--tokenizer", "bert-base-uncased"],
    ["--use_auth_token", "--epochs", "3"],
    ["--use_auth_token", "true"],
    ["--num_pass", "2"],
    ["--dataset_key", "wikitext103", "--no_token", "train.yaml"],
    ["ssh://git@host/repo", "https://host:8080/a@b"],
    ["--path=/data/task-classification-with-a-long-name"],
]


@pytest.mark.parametrize("words", HIDDEN_FORMS, ids=" ".join)
def test_a_secret_is_hidden_in_the_command_and_wherever_it_is_printed(words):
    shown = hide_in_command(["train", *words])
    assert (X in " ".join(shown), shown[0], hide_in_command(shown)) == (False, "train", shown)
    assert is_same_command(shown, ["train", *words])
    assert X.encode() not in LogFilter(words, {})(" ".join(words).encode())


@pytest.mark.parametrize("words", PLAIN_FORMS, ids=" ".join)
def test_an_ordinary_argument_stays(words):
    assert hide_in_command(words) == words


@pytest.mark.parametrize(
    "line",
    [
        'os.environ["WANDB_API_KEY"] = "{}"',
        'api_key: str = "{}"',
        "[('api_key', '{}')]",
        "  hub_token ........ {}",
        "\x1b[33mapi_key\x1b[0m=\x1b[32m'{}'\x1b[0m",
        "│ password   │ {} │",
        "Using API key {}",
        "+ wandb login {}",
        "+ curl -s -u me:{} https://host",
        "https://hooks.slack.com/services/{}",
        "pretrained=gpt2,token={},dtype=float32",
    ],
)
def test_a_secret_that_only_the_log_has_is_hidden_by_its_form(line):
    assert LogFilter([], {})(line.format(X).encode()).decode() == line.format("[hidden]")


@pytest.mark.parametrize("line", ["forward pass: 12.345ms;", "missing key: encoder.layer.0", "signature: forward(x)"])
def test_prose_in_a_log_stays(line):
    assert LogFilter([], {})(line.encode()).decode() == line


def test_the_rest_of_a_url_stays():
    assert hide_in_command([f"https://b/d?X-Amz-Signature={X}&part=1"]) == [
        "https://b/d?X-Amz-Signature=[hidden]&part=1"
    ]


def test_a_log_loses_the_secrets_of_the_environment_and_nothing_else():
    environment = {"PGPASSWORD": "hunter22", "DATABASE_URL": f"postgres://me:{X}@db/x", "PWD": "/home/somebody"}
    hide = LogFilter([], environment)
    assert hide(f"hunter22 {X} postgres://me:{X}@db/x".encode()) == b"[hidden] [hidden] postgres://me:[hidden]@db/x"
    ordinary = b"/home/somebody \xff tokens=1048576 ms/token: 12.3456 first_token=abcdefg pass: 100/200\n"
    assert hide(ordinary) == ordinary


def test_a_folder_of_the_first_release_still_matches_its_command():
    command = ["python", "train.py", "--label_key", "image", "--hfToken", X]
    assert is_same_command(["python", "train.py", "--label_key", "[hidden]", "--hfToken", X], command)
    assert not is_same_command(["python", "other.py", "--label_key", "[hidden]", "--hfToken", X], command)


def test_a_long_word_is_compared_with_one_that_has_many_hidden_parts():
    saved = ["[hidden]a" * 6 + "b"]
    assert is_same_command(saved, ["a" * 200_000 + "b"])
    assert not is_same_command(saved, ["a" * 200_000])
    assert not is_same_command(saved, ["a" * 5 + "b"])


@pytest.mark.parametrize("setting", ["pwd=", "key:", "key=a,"])
def test_a_secret_is_found_after_a_long_line_of_names(setting):
    line = setting * (100_000 // len(setting))
    assert LogFilter([], {})(f"{line} and token={X}".encode()).decode() == f"{line} and token=[hidden]"


def test_no_file_of_a_run_holds_a_secret(project):
    script = """
        import frx, os, sys, time
        print(sys.argv, os.environ["PGPASSWORD"], os.environ["DATABASE_URL"])
        for step in range(9):
            with frx.step_context(step), frx.phase("input"): time.sleep(0.01)
    """
    project.write("train.py", script)
    project.environment |= {"PGPASSWORD": f"{X}a", "DATABASE_URL": f"postgres://me:{X}b@db/x"}
    words = [word for form in HIDDEN_FORMS for word in form]
    project.collect("--explain", command=("python", "train.py", *words, "--label_key", "image"))
    project.frx("analyze", "runs/run.zip", "--html", "page.html")
    with zipfile.ZipFile(project.folder / "runs/run.zip") as archive:
        everything = b"".join([*map(archive.read, archive.namelist()), *filter(None, project.files().values())])
    assert (X.encode() in everything, b"--label_key image" in everything) == (False, True)


def test_a_live_profile_hides_its_programs_secrets(run, replaying_ncu):
    replaying_ncu(wide())
    result = run("profile", "--json", "--", "true", "--hfToken", X)
    assert (result.status, X in result.out, "--hfToken" in result.out) == (0, False, True)
