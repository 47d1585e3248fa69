import re
from pathlib import Path


def test_the_code_of_the_guide_runs(project, capsys):
    Path("scenarios").symlink_to(project / "scenarios")
    blocks = re.findall(r"```python\n(.*?)```", (project / "docs/guide/python.md").read_text(), re.DOTALL)
    names = {}
    for block in blocks:
        exec(block, names)  # noqa: S102
    assert Path("out/mine/report.html").is_file() and "newest" in capsys.readouterr().out
    assert names["reward"] < 0
