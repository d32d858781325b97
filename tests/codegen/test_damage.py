"""What every language's reader must do with files that are cut, damaged, or badly written."""

import os
import random

import pytest
from codegen.conftest import Files
from codegen.samples import ROWS

from packs import PLAIN_ITEM, resealed


def replaced(content, at, byte):
    return content[:at] + bytes([byte]) + content[at + 1 :]


@pytest.fixture(scope="session")
def spoiled(tmp_path_factory):
    """Stacks of files, by what was done to each byte of the last in turn."""
    files, generator = Files(tmp_path_factory.mktemp("files")), random.Random(3)
    pack = files.pack()
    rows = {"prices": {("ash", 7): 31, ("oak", 8): 1}, "loose": {7: 1, ("7", 1): "longer"}}
    patch = files.patch(pack, files.pack(ROWS | rows))
    found = {"cut": [], "flipped": [], "resealed": []}
    for *under, path in ([pack], [pack, patch]):
        content = path.read_bytes()
        for at, byte in enumerate(content):
            found["cut"].append([*under, files.holding(content[:at])])
            found["flipped"].append([*under, files.holding(replaced(content, at, byte ^ 1 << at % 8))])
            other = generator.choice([byte + 1, byte - 1, byte ^ 0x80, byte ^ 0x7F, ~byte]) % 256
            found["resealed"].append([*under, files.holding(resealed(replaced(content, at, other)))])
    return found


def test_a_file_cut_at_any_byte_is_refused(driver, spoiled):
    for answer in driver.ask_all([("dump", *stack) for stack in spoiled["cut"]]):
        assert "damaged" in answer or "not a pack" in answer


def test_a_file_damaged_at_any_byte_is_refused(driver, spoiled):
    answers = driver.ask_all([("dump", *stack) for stack in spoiled["flipped"]])
    for at, answer in enumerate(answers[:12]):
        assert ("not a pack" if at < 8 else "version") in answer
    for answer in answers:
        assert any(words in answer for words in ("damaged", "not a pack", "version"))


def test_a_faulty_writer_cannot_crash_a_reader(driver, spoiled):
    # Lua is the slowest by far to write all that it reads.
    step = 4 if driver.language == "lua" and "FSMR_EVERY_BYTE" not in os.environ else 1
    answers = driver.ask_all([("links", "", *stack) for stack in spoiled["resealed"][::step]])
    errors = sum(isinstance(answer, str) for answer in answers)
    assert len(answers) / 10 < errors < len(answers) * 9 / 10  # many got as far as reading rows


def test_bytes_after_the_end_are_refused(driver, files):
    assert "damaged" in driver.ask("dump", files.holding(files.pack().read_bytes() + b"\0"))


@pytest.mark.parametrize(
    "start",
    [b"\x91" * 2000, b"\xdd\xff\xff\xff\xff", b"\xdf\x7f\xff\xff\xff", b"\xdb\xff\xff\xff\xff", b"\xc1"],
    ids=["deep", "long array", "long map", "long text", "unused code"],
)
def test_an_any_value_stays_within_its_limits(driver, files, start):
    filler = b"x" * 3000
    content = files.pack(ROWS | {"items": {1: PLAIN_ITEM | {"extra": filler}}}).read_bytes()
    packed = b"\xc5\x0b\xb8" + filler
    assert packed in content
    spoiled = resealed(content.replace(packed, start + packed[len(start) :]))
    assert "damaged" in driver.ask("dump", files.holding(spoiled))
