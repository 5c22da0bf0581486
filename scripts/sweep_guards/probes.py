"""Find the guards in a source file, and put a probe on each.

A probe notes that its guard has fired, and switches the guard off on request. It is plain source
that talks through files. So it also works in a child process with an empty environment, in the
embedded installer and in a packed core, and it costs nothing until the guard fires.
"""

import ast
import errno
import hashlib
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

_NAME_OF_A_CHECK = re.compile(r"_?(require|check|verify)(_\w+)?")
_PROBE = """
class _Probe:
    def __init__(self, key):
        self.key = key

    def fires(self):
        try:
            open({fired!r} + "/" + self.key, "wb").close()
            open({removed!r} + "/" + self.key, "rb").close()
        except OSError:
            return True
        return False

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        # A disk that fills up in the middle of a check is no refusal of that check.
        is_refusal = isinstance(error, Exception) and getattr(error, "errno", 0) != {full_disk}
        return is_refusal and not self.fires()
"""


class Guard(NamedTuple):
    key: str  # It stays the same when lines move or a message is reworded.
    path: str
    line: int
    function: str
    text: str


def fired_folder(folder: Path) -> Path:
    """Return the folder in which a probe makes a file, named by its key, when its guard fires."""
    return folder / "fired"


def removed_folder(folder: Path) -> Path:
    """Return the folder in which a file, named by a guard's key, switches that guard off."""
    return folder / "removed"


def add_to(source: str, path: str, folder: Path) -> tuple[str, list[Guard]]:
    """Return the source with its probes, and its guards."""
    prober = _Prober(path)
    module = prober.visit(ast.parse(source))
    if not prober.guards:
        return source, []
    probe = _PROBE.format(
        fired=str(fired_folder(folder)), removed=str(removed_folder(folder)), full_disk=errno.ENOSPC
    )
    start = 0 if ast.get_docstring(module) is None else 1
    start += sum(getattr(each, "module", None) == "__future__" for each in module.body)
    module.body[start:start] = ast.parse(probe).body
    guards = sorted(prober.guards, key=lambda guard: guard.line)
    return ast.unparse(ast.fix_missing_locations(module)) + "\n", guards


class _Prober(ast.NodeTransformer):
    def __init__(self, path: str) -> None:
        self.guards: list[Guard] = []
        self._path = path
        self._function = ""
        self._gives_errors = False
        self._seen: Counter[str] = Counter()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = self._function, self._gives_errors
        self._function = self._function or node.name
        self._gives_errors = node.returns is not None and "Error" in ast.unparse(node.returns)
        self.generic_visit(node)
        self._function, self._gives_errors = outer
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        if not self._refuses(node.body[-1]):
            return self.generic_visit(node)
        last = node.body.pop()
        self.generic_visit(node)
        node.body.append(last)
        node.test = self._probed(node.test, refuses_if=True)
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if node.exc is None:
            return node  # It only passes an error on, after cleaning up.
        raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        return _within_probe(self._add(node, f"raise {ast.unparse(raised)}"), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        called = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else ""
        if not _NAME_OF_A_CHECK.fullmatch(called.rpartition(".")[2]):
            return node
        return _within_probe(self._add(node, f"{called}()"), node)

    def _refuses(self, last: ast.stmt) -> bool:
        """Return True if an `if` that ends in this statement raises, gives a reason or skips."""
        given = last.value if isinstance(last, ast.Expr) else last
        if isinstance(given, ast.Return | ast.Yield):
            return given.value is None or self._gives_errors or _has_words(given.value)
        return isinstance(last, ast.Raise | ast.Continue)

    def _probed(self, test: ast.expr, *, refuses_if: bool) -> ast.expr:
        """Probe a condition. Each of its alternatives is a guard of its own."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return ast.UnaryOp(ast.Not(), self._probed(test.operand, refuses_if=not refuses_if))
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or if refuses_if else ast.And):
            parts = [self._probed(each, refuses_if=refuses_if) for each in test.values]
            return ast.BoolOp(test.op, parts)
        key = self._add(test, f"{'if' if refuses_if else 'unless'} {ast.unparse(test)}")
        if refuses_if:
            return ast.BoolOp(ast.And(), [test, _expression(f"_Probe({key!r}).fires()")])
        return ast.BoolOp(ast.Or(), [test, _expression(f"not _Probe({key!r}).fires()")])

    def _add(self, node: ast.stmt | ast.expr, text: str) -> str:
        name = f"{self._function} {text}"
        self._seen[name] += 1
        digest = hashlib.sha256(f"{name} {self._seen[name]}".encode()).hexdigest()[:10]
        key = f"{key_prefix(self._path)}{digest}"
        self.guards.append(Guard(key, self._path, node.lineno, self._function, text))
        return key


def key_prefix(path: str) -> str:
    """Return the start that the keys of one file's guards share."""
    return path.replace("/", ".") + "-"


def _has_words(value: ast.expr) -> bool:
    texts = (each.value for each in ast.walk(value) if isinstance(each, ast.Constant))
    return any(isinstance(text, str) and re.search(r"\w | \w", text) for text in texts)


def _expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _within_probe(key: str, statement: ast.stmt) -> ast.With:
    return ast.With([ast.withitem(_expression(f"_Probe({key!r})"))], [statement])
