"""Fuzz import: any bytes, in any format, give facts that can be stored or problems in a report.

An input's first byte picks the file's ending, its second the format, and the rest is the file.
"""

import io
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fraise._formats", "fraise._core.checks"]):
    from fraise._core.config import Settings
    from fraise._engine import Engine
    from fraise._formats.document import Options
    from fraise._formats.intake import Intake
    from fraise._formats.recognise import READERS

SAMPLES = Path(__file__).parent.parent / "tests" / "formats" / "samples"
ENDINGS = (".txt", ".json", ".jsonl", ".md", ".csv", ".tsv", ".fql", ".zip")
FORMATS = (None, *READERS)

folder = tempfile.TemporaryDirectory(prefix="fraise-fuzz-", dir=Path(sys.argv[1]).parent)


def attempt(data):
    if len(data) < 2:
        return
    path = Path(folder.name, "input" + ENDINGS[data[0] % len(ENDINGS)])
    path.write_bytes(data[2:])
    options = Options(format=FORMATS[data[1] % len(FORMATS)], skip_bad=True)
    with closing(Intake(options, engine.dimension)) as intake:
        intake.read(str(path))
        for graph, count in intake.counts().items():
            *_, loaded = engine.load(graph, intake.facts(graph))
            assert loaded.stored + loaded.skipped == count
            assert len(list(engine.export(graph))) <= loaded.stored
            with engine.store.writing(graph, engine.clock()) as writer:
                writer.erase_all()


def seed(corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for sample in sorted(SAMPLES.iterdir())[:2]:
            archive.write(sample, sample.name)
    (corpus / "seed.zip").write_bytes(bytes([ENDINGS.index(".zip"), 0]) + packed.getvalue())
    for sample in SAMPLES.iterdir():
        head = bytes([ENDINGS.index(sample.suffix), 0])
        (corpus / sample.name).write_bytes(head + sample.read_bytes())


if __name__ == "__main__":
    engine = Engine(Settings(db=":memory:", embedder="none"))
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, attempt)
    atheris.Fuzz()
