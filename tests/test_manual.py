"""The commands and the code that the manual shows work as shown."""

import itertools
import re
import runpy
import shlex
import shutil
from pathlib import Path

import click
import pytest

from recordings import CAPTURES, path_of
from rtpslens.cli import cli

ROOT = CAPTURES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: These need an interface, a cluster, a terminal or another program, so only their options are checked.
NOT_RUN = {
    "-i",
    "--run",
    "--scheduler",
    "-",
    "view",
    "crosscheck",
    "--dds-config",
    "--msg-path",
    "--rules",
    "--capture",
    "interfaces",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        if match := re.match(r"\s*(?:\$ |sudo |.*\| )?rtpslens (.*)", line):
            words = shlex.split(match[1], comments=True)
            yield words[: next((n for n, word in enumerate(words) if word in ("|", ">")), None)]


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(CAPTURES, tmp_path / "captures")
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def try_out(run, words):
    context = click.Context(cli)
    cli.get_command(context, words[0]).make_context(words[0], words[1:], parent=context)
    if NOT_RUN.isdisjoint(words):
        for before, word in itertools.pairwise(words):
            if re.search(r"\.pcap(ng)?(\.zst)?$", word) and before not in ("-o", "-w") and not Path(word).exists():
                shutil.copy(path_of("scenarios/ros-nodes"), word)
        result = run(*words)
        assert result.exit_code == 0 or (words[0] == "check" and result.exit_code == 1), (words, result.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands(run, in_a_copy, page):
    for words in commands("\n".join(blocks(page, "(?:sh|console)"))):
        try_out(run, words)
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", cli.list_commands(None))
def test_every_help_has_examples_that_work(run, in_a_copy, name):
    examples = list(commands(run(name, "--help").stdout))
    assert examples
    for words in examples:
        try_out(run, words)


@pytest.mark.parametrize("example", blocks(ROOT / "README.md", "console"))
def test_the_readme_shows_real_output(run, monkeypatch, example):
    monkeypatch.chdir(ROOT)
    command, _, shown = example.partition("\n")
    printed = " ".join(run(*next(commands(command))).stdout.split())
    assert [part for part in shown.split("…\n") if " ".join(part.split()) not in printed] == []


def test_the_commands_in_the_readmes_table(run, in_a_copy):
    listed = re.findall(r"\| `((?:sudo )?rtpslens .*?)` \|", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert listed
    for words in commands("\n".join(line for line in listed if "--baseline" not in line)):
        try_out(run, words)


def test_the_python_examples(in_a_copy, capsys):
    for block in blocks(ROOT / "docs/api.md", "python"):
        exec(block, {})
    assert "participant-id-reused" in capsys.readouterr().out


def test_the_settings_example_is_met(run, in_a_copy):
    Path("pyproject.toml").write_text(blocks(ROOT / "docs/ci.md", "toml")[0])
    assert run("check", path_of("scenarios/ros-nodes")).exit_code == 0


@pytest.mark.parametrize("name", ["rules", "json"])
def test_the_generated_pages_are_current(name):
    page = runpy.run_path(str(ROOT / f"tools/{name}_page.py"))["page"]()
    assert (ROOT / f"docs/{name}.md").read_text(encoding="utf-8") == page + "\n", "run `make docs`"


def test_shell_completion(run, monkeypatch):
    monkeypatch.setenv("_RTPSLENS_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "rtpslens rules lease")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert "lease-expired" in run().stdout
