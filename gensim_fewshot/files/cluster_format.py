"""Cluster files: `wcluster`'s `bits word count`, and ClusterCat's or mkcls's `word class`."""

import re
from collections.abc import Iterable

from ..text.reading import PathLike, read_lines

Entry = tuple[str, str, int]  # label, word, count


def read_entries(path: PathLike) -> list[Entry]:
    """Read either format. The first line decides which; a class file has counts of 0."""
    entries: dict[str, Entry] = {}
    columns, separator = 0, ""
    for number, line in read_lines(path):
        separator = separator or (" *\t *" if "\t" in line.strip() else " +")
        fields = re.split(separator, line.strip("\t "))
        columns = columns or len(fields)
        if len(fields) == columns == 2:
            entry = fields[1], fields[0], 0
        elif (
            len(fields) == columns == 3
            and all(fields)
            and not fields[0].strip("01")
            and fields[2].isdecimal()
        ):
            entry = fields[0], fields[1], int(fields[2])
        else:
            raise ValueError(
                f"{path}, line {number}: expected 'bits word count' or 'word class' throughout, "
                f"separated by tabs, but found {line!r:.60}."
            )
        if entries.setdefault(entry[1], entry)[0] != entry[0]:
            raise ValueError(f"{path}, line {number}: {entry[1]!r} is in two clusters.")
    if not entries:
        raise ValueError(f"{path} holds no clusters.")
    return list(entries.values())


def format_entries(entries: Iterable[Entry], with_tree: bool) -> bytes:
    """A `paths` file; or a class file for labels that have no tree, as they would not be bits."""
    lines = []
    for label, word, count in sorted(entries, key=lambda entry: (entry[0], -entry[2])):
        if word.strip(" ") != word or not word or any(mark in word for mark in "\t\n\r"):
            raise ValueError(f"A cluster file cannot hold the word {word!r}, for its whitespace.")
        lines.append(f"{label}\t{word}\t{count}\n" if with_tree else f"{word}\t{label}\n")
    return "".join(lines).encode()
