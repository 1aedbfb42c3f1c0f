"""Gives what `check` prints to the schemas and readers of its formats. action.py has `github`.

Usage: output_formats.py BINARY SARIF_SCHEMA
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import hostile
import jsonschema
from junitparser import JUnitXml

CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")


def check_sarif(text: str, names: list[str], schema: dict) -> None:
    log = json.loads(text)
    jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    (run,) = log["runs"]
    rules = {rule["id"] for rule in run["tool"]["driver"].get("rules", [])}
    found = []
    for result in run["results"]:
        assert result["ruleId"] == "orphan-result" and result["ruleId"] in rules
        place = result["locations"][0]["physicalLocation"]
        assert place["region"]["startLine"] == 2
        uri = place["artifactLocation"]["uri"]
        assert re.fullmatch(r"[\w%/.~!$&'()*+,;=:@-]+", uri, re.ASCII), uri
        found.append(unquote(urlsplit(uri).path))
    assert sorted(found) == names, found


def check_gitlab(text: str, names: list[str]) -> None:
    """GitLab's schema is in no package, so these are the fields that its manual requires."""
    issues = json.loads(text)
    for issue in issues:
        for field in ["description", "check_name", "fingerprint"]:
            assert isinstance(issue[field], str) and issue[field], issue
        assert issue["severity"] in ["info", "minor", "major", "critical", "blocker"]
        location = issue["location"]
        if "lines" in location:
            assert location["lines"]["begin"] == 2
        else:
            assert location["positions"]["begin"]["line"] == 2
    # GitLab shows one issue for each fingerprint, and matches no path that starts with "./".
    assert len({issue["fingerprint"] for issue in issues}) == len(issues)
    assert sorted(issue["location"]["path"] for issue in issues) == names, issues


def check_junit(text: str, names: list[str]) -> None:
    report = JUnitXml.fromstring(text.encode())
    cases = [case for suite in report for case in suite]
    assert cases, "a report with no test is an error to some readers"
    assert sum(not case.is_passed for case in cases) == len(names)
    assert sum(suite.failures + suite.errors for suite in report) == len(names)


def main() -> None:
    binary, schema = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
    with tempfile.TemporaryDirectory() as folder:
        hostile.write(Path(folder))

        def printed(form: str, flags: list[str], code: int) -> str:
            command = [binary, "check", ".", "--output-format", form, *flags]
            done = subprocess.run(
                command,
                cwd=folder,
                env={"HOME": folder},
                capture_output=True,
                check=False,
            )
            text = done.stdout.decode()
            assert done.returncode == code, done
            assert not CONTROL.search(text), text
            return text

        waived = ["--allow", "orphan-result"]
        for flags, names, code in [([], sorted(hostile.NAMES), 1), (waived, [], 0)]:
            check_sarif(printed("sarif", flags, code), names, schema)
            check_gitlab(printed("gitlab", flags, code), names)
            check_junit(printed("junit", flags, code), names)
    print("SARIF fits its schema, GitLab's has its fields, and junitparser loads JUnit")


if __name__ == "__main__":
    main()
