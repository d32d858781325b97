"""The classic jobs, held to the Unix tools."""

import hashlib
import os
import random
import subprocess

import pytest

import fsmr
from harness import require

COUNTS, REPEATS = "fsmr.plugins.text:counts", "fsmr.plugins.text:repeats"
WORDS = r"tr -s ' \t\r\v\f' '\n' | grep -a . | sort | uniq -c"


def job(mapper, reduce="unique", **params):
    reading = {"files": "**/*.txt", "loader": "lines", "split": "4KiB"}
    return reading | {"map": f"fsmr.plugins.text:{mapper}", "reduce": reduce, "params": params}


def run(one_job, text):
    return fsmr.testing.run({"jobs": {"result": one_job}}, files={"a.txt": text})["result"]


def awkward_lines(count):
    """Repeats, blank lines, spaces that are not ASCII's, and long lines that differ only late."""
    rng = random.Random(count)
    parts = [
        "the",
        "The",
        "x1",
        "é",
        "世界",
        "😀",
        "\0",
        "\xa0",
        "\x1c",
        "\x85",
        " ",
        " ",
        " ",
        "\t",
        "\v",
        "\f",
    ]
    lines = ["".join(rng.choices(parts, k=rng.randrange(8))) for _ in range(count)]
    stems = ["a " * 230, "é " * 153, "😀 " * 92, "\0 " * 153]
    for stem in stems:
        tails = ["".join(rng.choices("az é世😀\0", k=rng.randrange(5))) for _ in range(40)]
        lines += [stem + "a" * rng.randrange(14, 21) + tail for tail in tails]
    lines += ["the " * 3000, "the " * 3000 + "end"] * 2
    rng.shuffle(lines)
    return lines


def assert_agree(project, files, pipelines):
    """Each job's table must print as its pipeline does when fed the files in order."""
    for program in ("sh", "tr", "sort", "uniq", "grep", "fold"):
        require(program)
    project.write({f"data/{path}": text.encode() for path, text in files.items()})
    project.config({"source": "data", "jobs": {name: each for name, (each, _) in pipelines.items()}})
    built = project.cli("build", "config.yaml", "-j", "3")
    assert built.returncode == 0, built.stderr
    text = "".join(text.removesuffix("\n") + "\n" for text in files.values() if text).encode()
    for name, (_, pipeline) in pipelines.items():
        tool = subprocess.run(
            ["sh", "-c", pipeline], input=text, capture_output=True, env={**os.environ, "LC_ALL": "C"}
        )
        assert tool.stderr == b""
        dumped = project.cli("dump", "config.yaml", name, "--format", "text")
        assert dumped.stdout.split("\n") == tool.stdout.decode().split("\n"), name


@pytest.mark.parametrize(
    "files",
    [
        {"one.txt": "\n".join(awkward_lines(2000))},
        {
            "a/empty.txt": "",
            "a/long.txt": "\n".join(awkward_lines(300)) + "\n",
            "b.txt": "the end has no line end",
            "c.txt": "\n".join(awkward_lines(500)),
        },
        {"short.txt": "the only line"},
        {f"{code:05}.txt": f"the{chr(code)}É x" for code in range(14, 0x110000) if chr(code).isspace()},
    ],
    ids=["one file", "a tree", "more workers than lines", "each kind of space alone"],
)
def test_text_jobs_agree_with_the_unix_tools(project, files):
    pipelines = {
        "words": (job("words", "sum"), WORDS),
        "lower_words": (job("words", "sum", lower=True), f"tr A-Z a-z | {WORDS}"),
        "letters": (job("letters", "sum"), "tr -cd A-Za-z | fold -w 1 | sort | uniq -c"),
        "grep": (job("grep", pattern="^the|e$|^..$"), "grep -aE '^the|e$|^..$'"),
        "grep_count": (job("lines", COUNTS, pattern="[a世]"), "grep -a '[a世]' | sort | uniq -c"),
        "sorted": (job("lines", REPEATS), "sort"),
    }
    assert_agree(project, files, pipelines)


def test_integers_sort_as_sort_n_does(project):
    rng = random.Random(0)
    lines = [str(rng.randrange(-(10**digits), 10**digits)) for digits in rng.choices(range(19), k=1000)]
    lines += ["007", "7", " 7", "7 ", "-0", "", "0" * 30 + "5", str(-(2**63)), str(2**64 - 1)]
    files = {"a.txt": "\n".join(lines), "b.txt": "7\n", "c.txt": ""}
    assert_agree(project, files, {"sorted": (job("integers", REPEATS), "sort -n")})


@pytest.mark.parametrize("line", ["1.5", "+5", "1_000", "seven", str(2**64), "9" * 5000], ids=lambda s: s[:8])
def test_a_line_that_is_no_integer_is_located_in_a_later_piece(line):
    with pytest.raises(fsmr.BuildError) as raised:
        run(job("integers", REPEATS), "1000\n" * 2000 + f"{line}\n3\n")
    [error] = raised.value.errors
    assert (error.path, error.line, error.trace) == ("a.txt", 2001, None)
    assert "is not a 64-bit integer" in error.message


LONG_WORDS = ["a" * 480, "a" * 481, "a" * 481, "a" * 480 + "b", "😀" * 121, "\0" * 240, "\0" * 241]


def test_words_too_long_for_a_key_are_counted_apart_with_a_warning(project):
    project.write({"data/a.txt": " ".join(LONG_WORDS).encode()})
    project.config({"source": "data", "jobs": {"words": job("words", "sum")}})
    [warning] = project.build().warnings
    assert "4 words over 480 bytes" in warning.message

    def shortened(word):
        return f"{word[:100]} sha256:{hashlib.sha256(word.encode()).hexdigest()}"

    assert project.tables()["words"] == {
        "a" * 480: 1,
        "\0" * 240: 1,
        shortened("a" * 481): 2,
        shortened("a" * 480 + "b"): 1,
        shortened("😀" * 121): 1,
        shortened("\0" * 241): 1,
    }


def test_whole_words_keeps_words_of_any_length(project):
    files = {"a.txt": " ".join(LONG_WORDS), "b.txt": "short " + "a" * 481}
    assert_agree(project, files, {"words": (job("whole_words", COUNTS), WORDS)})


def test_grep_numbers_lines_across_pieces():
    text = "hay\n" * 3000 + "needle\n" + "hay\n" * 3000 + "Needles"
    found = run(job("grep", pattern="(?i)needle"), text)
    assert found == {("a.txt", 3001): "needle", ("a.txt", 6002): "Needles"}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (job("grep", pattern="(open"), "is not a regular expression"),
        (job("grep", pattern="[[:digit:]]+"), "has a POSIX class"),
        (job("lines", COUNTS, pattern=1.5), "must be text"),
        ({"files": "*.txt", "map": "fsmr.plugins.text:words", "reduce": "sum"}, "read lines"),
    ],
)
def test_a_wrong_job_names_its_cause_without_a_traceback(wrong, cause):
    with pytest.raises(fsmr.BuildError) as raised:
        run(wrong, "some text\n")
    [error] = raised.value.errors
    assert cause in error.message
    assert error.trace is None
