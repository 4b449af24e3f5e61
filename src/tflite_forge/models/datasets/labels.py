"""Reads each sample's class from a CSV file, and finds the class that a model's outputs choose."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tflite_forge.base.errors import InputError
from tflite_forge.base.text import decode_text
from tflite_forge.models.cases.scenarios import Steps
from tflite_forge.models.format.graph import Array, ModelFile, Tensor

MAX_BYTES = 2**27
# 1,000 and 1.000 are ambiguous.
_NUMBER = re.compile(r"\d{1,9}([.,](?!000$)\d*)?([eE]\+?0?\d)?", re.ASCII)
_EXTENSION = re.compile(r"\.\w+$")
_ROW_OF_FILE = re.compile(r"(.*?)(\[\d+\])?", re.DOTALL)
_CLASS_HEADING = re.compile("label|class|target|category", re.IGNORECASE)
_LAYOUT = "Give a column of the samples' file names, and a column of class numbers from 0."
_CLASSIFYING = ("SOFTMAX", "LOG_SOFTMAX", "LOGISTIC", "ARG_MAX")
_PASSING_ON = ("CAST", "DEQUANTIZE", "QUANTIZE", "RESHAPE", "SQUEEZE")

# Each row that is not empty, by its number in the spreadsheet.
Rows = dict[int, list[str]]


@dataclass(frozen=True)
class Labels:
    path: Path
    classes: dict[str, int]
    # The names in the file that are no sample's.
    strays: list[str]


def _spellings(name: str) -> Iterator[str]:
    """The ways to write a path, the most exact first. A spreadsheet turns 007 into 7."""
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    tails = ["/".join(parts[at:]) for at in range(len(parts))]
    for spelling in (*tails, *(it.casefold() for it in tails)):
        yield spelling
        yield _EXTENSION.sub("", spelling)
    if (stem := _EXTENSION.sub("", parts[-1])).isdecimal():
        yield stem.lstrip("0") or "0"


class _Names:
    def __init__(self, files: Sequence[str]) -> None:
        uses = Counter(spelling for file in files for spelling in set(_spellings(file)))
        self._files = {it: file for file in files for it in _spellings(file) if uses[it] == 1}
        self._files |= {file: file for file in files}
        self._shared = {spelling for spelling, count in uses.items() if count > 1}

    def find(self, cell: str) -> str | None:
        """The sample that a cell names, such as `a.npy`, or `all.npy[3]` for a row of a file."""
        parts = _ROW_OF_FILE.fullmatch(cell)
        assert parts
        name, row = (cell, "") if cell in self._files else (parts[1], parts[2] or "")
        for spelling in _spellings(name):
            if spelling in self._files:
                return self._files[spelling] + row
            if spelling in self._shared:
                break
        return None


def read_labels(path: Path, files: Sequence[str]) -> Labels:
    """`files` are the paths of the data set's files."""
    text, names = _text_of(path), _Names(files)

    def matches(choice: tuple[Rows, int]) -> int:
        rows, column = choice
        return len({names.find(row[column]) for row in rows.values()} - {None})

    tables = [rows for delimiter in ",;\t" if (rows := _rows(path, text, delimiter))]
    choices = [(rows, at) for rows in tables for at in range(len(next(iter(rows.values()))))]
    if not choices or not matches(best := max(choices, key=matches)):
        if len(files) == 1 and (classes := _only_classes(text)):
            return Labels(path, {f"{files[0]}[{at}]": it for at, it in enumerate(classes)}, [])
        raise InputError(f"No column of {path} names the samples, such as {files[0]}.", _LAYOUT)
    rows, name_at = best
    first = next(iter(rows))
    heading = [] if names.find(rows[first][name_at]) else rows[first]
    if heading and _class_of(heading[name_at - 1]) is None:
        del rows[first]
    class_at = _class_column(path, rows, name_at, heading)
    labels = Labels(path, {}, [])
    for number, row in rows.items():
        name, sample, given = row[name_at], names.find(row[name_at]), row[class_at]
        if "\ufffd" in name and not sample:
            raise InputError(f"{path}, row {number}: it is not UTF-8.", 'Save it as "CSV UTF-8".')
        if not sample:
            labels.strays.append(name)
        elif given:
            if (found := _class_of(given)) is None:
                raise InputError(f"{path}, row {number}: {given!r} is not a class number.", _LAYOUT)
            if labels.classes.setdefault(sample, found) != found:
                raise InputError(f"{path}, row {number}: {sample} already has another class.")
    return labels


def _class_of(cell: str) -> int | None:
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
    return int(number) if number.is_integer() else None


def _only_classes(text: str) -> list[int]:
    """The classes of a file with no other column. Empty for any other file."""
    cells = [_class_of(line.strip('" ')) for line in text.strip().splitlines()]
    classes = [it for it in cells if it is not None]
    return [] if None in cells[1:] else classes


def _text_of(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file of labels {path}.", "Give the path of a CSV file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES:,} bytes, which is the limit.")
    if (data := path.read_bytes()).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive.", 'Save it as "CSV UTF-8".')
    return re.sub(r"\Asep=.[\r\n]+", "", decode_text(data))


def _rows(path: Path, text: str, delimiter: str) -> Rows:
    """Pads the rows to one length. Returns none if that would be a single column."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = {at: [cell.strip() for cell in row] for at, row in enumerate(reader, 1)}
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.", _LAYOUT) from error
    width = max(map(len, rows.values()), default=0)
    return {
        at: row + [""] * (width - len(row)) for at, row in rows.items() if any(row) and width > 1
    }


def _class_column(path: Path, rows: Rows, name_at: int, heading: Sequence[str]) -> int:
    """The only other column of whole numbers, or the one whose heading says so."""
    others = [at for at in range(len(next(iter(rows.values())))) if at != name_at]
    numeric = [at for at in others if any(_class_of(it[at]) is not None for it in rows.values())]
    named = [at for at in others if heading and _CLASS_HEADING.search(heading[at])]
    if len(found := [at for at in numeric if at in named] or named[:1] or numeric) > 1:
        raise InputError(
            f"{path} has {len(found)} columns that could hold the class.",
            "Head the right one `label`, or remove the others.",
        )
    return (found or others)[0]


@dataclass(frozen=True)
class Classifier:
    """The output that holds a score for each class, one score for class 1, or the class itself."""

    position: int
    name: str
    # 0 if the output is the class.
    class_count: int
    # For a single score: the stored value above which it means class 1.
    threshold: float

    @classmethod
    def of(cls, model: ModelFile, outputs: Sequence[Array]) -> "Classifier | None":
        vectors = [
            (at, tensor)
            for at, (tensor, array) in enumerate(zip(model.outputs, outputs, strict=True))
            if array.dtype.kind in "iuf" and array.size and array.squeeze().ndim <= 1
            if tensor.real_valued or array.size == 1
        ]
        if not vectors:
            return None
        at, tensor = min(vectors, key=lambda it: _made_by(model, it[1]) not in _CLASSIFYING)
        threshold = 0.5 if _made_by(model, tensor) == "LOGISTIC" else 0
        if stored := tensor.quantization:
            threshold = threshold / stored.scales[0] + stored.zero_points[0]
        count = max(2, outputs[at].size) if tensor.real_valued else 0
        return cls(at, tensor.name, count, threshold)

    def choice(self, outputs: Steps) -> int:
        """The class at the last step. Of equal scores, the first wins."""
        scores = outputs[-1][self.position].ravel()
        if scores.size != 1:
            return int(np.argmax(scores)) if scores.size else -1
        return int(scores[0] > self.threshold if self.class_count else scores[0])


def _made_by(model: ModelFile, tensor: Tensor) -> str:
    names = (it.name for it in reversed(model.main.ancestors(tensor.index)))
    return next((name for name in names if name not in _PASSING_ON), "")
