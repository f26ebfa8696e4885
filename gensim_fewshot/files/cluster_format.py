"""Cluster files: `wcluster`'s `bits word count`; ClusterCat's or mkcls's `word class [count]`."""

import re
from collections.abc import Iterable

from ..text.reading import PathLike, read_lines

Entry = tuple[str, str, int]  # label, word, count


def read_entries(path: PathLike) -> list[Entry]:
    """Read either format. A class file that has no counts gives 0."""
    entries: dict[str, Entry] = {}
    lines = list(read_lines(path))
    separator = " *\t *" if lines and "\t" in lines[0][1].strip() else " +"
    rows = [re.split(separator, line.strip("\t ")) for _, line in lines]
    # One line cannot tell, since "10" is a word as well as a string of bits.
    bits = sum(not row[0].strip("01") for row in rows)
    with_tree = bits >= sum(len(row) > 1 and row[1].isdecimal() for row in rows)
    for (number, line), fields in zip(lines, rows, strict=True):
        counted = len(fields) == len(rows[0]) == 3 and all(fields) and fields[2].isdecimal()
        if len(fields) == len(rows[0]) == 2:
            entry = fields[1], fields[0], 0
        elif counted and with_tree and not fields[0].strip("01"):
            entry = fields[0], fields[1], int(fields[2])
        elif counted and not with_tree and fields[1].isdecimal():
            entry = fields[1], fields[0], int(fields[2])
        else:
            raise ValueError(
                f"{path}, line {number}: expected 'bits word count', 'word class' or 'word class "
                f"count' throughout, separated by tabs, but found {line!r:.60}."
            )
        if entries.setdefault(entry[1], entry)[0] != entry[0]:
            raise ValueError(f"{path}, line {number}: {entry[1]!r} is in two clusters.")
    if not entries:
        raise ValueError(f"{path} holds no clusters.")
    return list(entries.values())


def format_entries(entries: Iterable[Entry], with_tree: bool) -> bytes:
    """A `paths` file; or a class file for labels that have no tree, as they would not be bits."""
    lines, entries = [], list(entries)
    counted = all(count and label.isdecimal() for label, _, count in entries)
    for label, word, count in sorted(entries, key=lambda entry: (entry[0], -entry[2])):
        if word.strip(" ") != word or not word or any(mark in word for mark in "\t\n\r"):
            raise ValueError(f"A cluster file cannot hold the word {word!r}, for its whitespace.")
        end = f"\t{count}" * counted
        lines.append(f"{label}\t{word}\t{count}\n" if with_tree else f"{word}\t{label}{end}\n")
    return "".join(lines).encode()
