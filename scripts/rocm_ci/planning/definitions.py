"""Which functions of a Python file a change touches."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator

from rocm_ci.planning.change import FileChange

MODULE = "<module>"


def changed_definitions(file: FileChange) -> set[str]:
    """Qualified names. Lines outside any function count for their class, or for MODULE."""
    spans = sorted(_spans(file.text), key=lambda span: (span[0], -span[1]))
    if not file.old_path:
        return {name for _, _, name in spans} | {MODULE}
    owner = {line: name for start, end, name in spans for line in range(start, end + 1)}
    names = set()
    for hunk in file.hunks:
        added = [hunk.new_start + offset for offset, text in enumerate(hunk.added) if _is_code(text)]
        removed = [text for text in hunk.removed if _is_code(text)]
        names |= {owner.get(line, MODULE) for line in added}
        if removed and not added:
            # Indented lines were cut from what comes before the gap; decorators, from what follows it.
            line = hunk.new_start + removed[-1].lstrip().startswith("@")
            whole = removed[0].lstrip().startswith(("def ", "async def ", "class ")) or not removed[0][0].isspace()
            names.add(MODULE if whole and line == hunk.new_start else owner.get(line, MODULE))
    return names


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    pending: list[tuple[ast.AST, str]] = [(tree, "")]
    while pending:
        node, prefix = pending.pop()
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                start = min(each.lineno for each in (child, *child.decorator_list))
                yield start, child.end_lineno or start, prefix + child.name
                if isinstance(child, ast.ClassDef):
                    pending.append((child, f"{prefix}{child.name}."))
            elif isinstance(child, ast.stmt | ast.ExceptHandler):
                pending.append((child, prefix))
