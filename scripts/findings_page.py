#!/usr/bin/env python3
"""Prints cudaresolve-findings(7), from the catalogue that a built cudaresolve has.

scripts/findings_page.py build/bin/cudaresolve > man/cudaresolve-findings.7
"""

import json
import re
import subprocess
import sys

HEAD = """\
.\\" Made by scripts/findings_page.py. Edit probe/knowledge/findings.def instead.
.Dd January 1, 2027
.Dt CUDARESOLVE-FINDINGS 7
.Os
.Sh NAME
.Nm cudaresolve-findings
.Nd what each finding of cudaresolve means, and the usual remedy
.Sh DESCRIPTION
Each finding in a report ends with its id in brackets.
.Ic cudaresolve explain Ar id
prints the entry below, and
.Fl -ignore Ar id
leaves such findings out.
Where the report has a fix of its own, prefer it: that one has been tried."""

TAIL = """\
.Sh SEE ALSO
.Xr cudaresolve 1"""


def paragraph(text: str) -> str:
    """mdoc wants each sentence on a line of its own."""
    return re.sub(r"(?<=[a-zA-Z0-9)'\"]\.) (?=\S)", "\n", text).replace("\n'", "\n\\&'")


def main() -> None:
    entries = json.loads(subprocess.check_output([sys.argv[1], "explain", "--json"]))
    print(HEAD)
    for entry in entries:
        print(f".Ss {entry['id']}", paragraph(entry["meaning"]), sep="\n")
        print(".Pp\n.Em Example :", paragraph(entry["example"]), sep="\n")
        print(".Pp\n.Em Remedy :", paragraph(entry["remedy"]), sep="\n")
    print(TAIL)


if __name__ == "__main__":
    main()
