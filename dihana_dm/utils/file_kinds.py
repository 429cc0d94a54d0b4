"""The kinds of file that the commands write, so that an output never replaces another kind."""

import re
from typing import NamedTuple

SIGNATURE_BYTES = 2**16


class FileKind(NamedTuple):
    """A kind of output file.

    Attributes:
        description: The name in error messages, with its article.
        signature: A regular expression that matches the start of such a file.
    """

    description: str
    signature: bytes

    def matches_head(self, head: bytes) -> bool:
        """Return whether a file whose first `SIGNATURE_BYTES` are `head` is of this kind."""
        return bool(re.match(self.signature, head.removeprefix(b"\xef\xbb\xbf"), re.DOTALL))


MODEL = FileKind("a model", rb"PK.{28}dihana-dm\.json")
CORPUS = FileKind("a corpus", rb'\s*\{[^\n]*"turns"\s*:\s*\[|dialog[,\t]user[,\t]answer')
TASK = FileKind("a task file", rb"(?i)(?:.*\n)?[ \t]*(?:attributes[ \t]*=|\[concepts\])")
PHRASES = FileKind("a phrase file", rb"(?:.*\n)?\[(?:says|answers)\]")
PREDICTIONS = FileKind("a predictions file", rb'\{"policy": |policy[,\t]dialog[,\t]turn')
HTML_REPORT = FileKind("a report", rb"(?i)\s*<!doctype html>.*?dihana-dm")
JUNIT_REPORT = FileKind("a JUnit report", rb"\s*(?:<\?xml[^>]*>\s*)?<testsuite")
SCORE_TABLES = {
    "markdown": FileKind("a Markdown score table", rb"[^\n]*\n\n\| Turns \| Policy \|"),
    "latex": FileKind("a LaTeX score table", rb"\\begin\{tabular\}\{llr+\}\n\\toprule\nTurns &"),
    "csv": FileKind("a CSV score table", rb"policy,subset,turns"),
}
