"""The examples of README.md. As a program, it runs those that need no framework, with the package that is installed."""

import re
import subprocess
import sys
from pathlib import Path

TEXT = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")


def needing(framework: str) -> str:
    [code] = re.findall(rf"<!-- needs {framework} -->\n```python\n(.*?)```", TEXT, re.DOTALL)
    return str(code)


def main() -> None:
    examples = re.findall(r"\n\n```python\n([^`]*)```\n\n```text\n([^`]*)```", TEXT)
    assert len(examples) == TEXT.count("```python") - TEXT.count("<!-- needs "), "an example shows no output"
    assert examples[0][0].count("\n") == 3, "the first example is not three lines"
    project = Path(__file__).parents[3] / "README.md"
    assert examples[0][0] in project.read_text(encoding="utf-8"), "the project's README shows other lines"
    for code, shown in examples:
        printed = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout
        assert printed == shown, f"{code}\nprinted:\n{printed}"
    print(f"the README's {len(examples)} examples print what it shows")


if __name__ == "__main__":
    main()
