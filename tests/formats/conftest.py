import json
from contextlib import closing
from typing import NamedTuple

import pytest

from fraise._cli.main import run
from fraise._formats.document import Options, Report
from fraise._formats.export import record
from fraise._formats.intake import Intake


class Read(NamedTuple):
    graphs: dict
    report: Report

    @property
    def kept(self):
        return [fact for facts in self.graphs.values() for fact in facts]

    @property
    def facts(self):
        assert self.report.problems == []
        return self.kept

    @property
    def texts(self):
        return [fact.text for fact in self.facts]

    @property
    def problem(self):
        (problem,) = self.report.problems
        return problem


@pytest.fixture
def read(tmp_path):
    """Read a path, or save content under that name first. Facts come with their times in words."""

    def read(name, content=None, **options):
        path = tmp_path / name
        if content is not None:
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        with closing(Intake(Options(**options))) as intake:
            intake.read(str(path))
            graphs = {name: list(map(record, intake.facts(name))) for name in intake.counts()}
            return Read(graphs, intake.report)

    return read


@pytest.fixture
def command(db, tmp_path, monkeypatch, capsys):
    """Run a command in this process, in the test's folder. Gives its output and its messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRAISE_DB", db)

    def command(*arguments, status=0):
        exited = run(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert exited == status, printed.err
        return printed

    return command


@pytest.fixture
def samples(request):
    return request.path.parent / "samples"
