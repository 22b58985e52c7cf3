"""A report's checks as JUnit XML, which CI services show as tests."""

from collections.abc import Sequence
from xml.etree import ElementTree

from fieldcast.report.records import Check


def junit_xml(checks: Sequence[Check]) -> str:
    failures = sum(bool(check.failure) for check in checks)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="fieldcast", tests=str(len(checks)), failures=str(failures), errors="0"
    )
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.subject, name=check.claim)
        if check.failure:
            # XML cannot hold the control characters that a compiler's output may.
            text = "".join(char for char in check.failure if char.isprintable() or char == "\n")
            ElementTree.SubElement(case, "failure", message=text.splitlines()[0]).text = text
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"
