"""Measure recall on four public sets and on our own, beside FTS5, and print Markdown tables.

python -m benchmarks.recall [--data FOLDER] [--only SET ...] [--part fitted] [--ablate]
"""

import sys
from argparse import Namespace

from . import briefs, internals, options, project, report, runs, sets, stores
from .sets.shape import Corpus


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=[*sets.SETS, *project.SETS])
    parser.add_argument("--part", choices=sets.PARTS, default="all", help="ask only this half")
    parser.add_argument(
        "--multilingual", action="store_true", help="also use that model on the Chinese sets"
    )
    parser.add_argument("--ablate", action="store_true", help="also remove each part in turn")
    args = parser.parse_args()
    options.use_utc()
    names = args.only or _usual(args)
    # All are read first, so that a missing file stops the run before the embedding does its work.
    public = {name: sets.load(name, args.data, args.part) for name in names if name in sets.SETS}
    own = [name for name in names if name in project.SETS]
    if public:
        _public(public, args)
    for name in own:
        _own(name, args)


def _usual(args: Namespace) -> list[str]:
    public, own = sets.MAIN, project.SETS
    if args.data and args.data.is_file():
        public = ("locomo",)
        print("Of the public sets, only LoCoMo: for all, give --data a folder.", file=sys.stderr)
    if args.part == "fitted":
        own = (project.FITTED,)
    return [*public, *own]


def _models(english: bool, args: Namespace) -> list[str]:
    return ["none", "default", *(["multilingual"] if args.multilingual and not english else [])]


def _public(by_set: dict[str, list[Corpus]], args: Namespace) -> None:
    answers, forward, without, in_briefs = {}, {}, {}, {}
    for name, corpora in by_set.items():
        answers[name] = {"fts5": runs.ask_fts5(corpora)}
        for model in _models(sets.SETS[name].english, args):
            with stores.stored(name, corpora, model, args.stores) as store:
                found = answers[name][model] = runs.ask(store, corpora)
                # Straight afterwards, so that the machine is as busy for one as for the other.
                if model == "default":
                    forward[name] = internals.forward_pass([a.question.text for a in found])
                # A brief takes no `until`, which RealMem's questions need.
                if model == "default" and name in ("locomo", "beam"):
                    in_briefs[name] = briefs.measure(store, corpora)
                if args.ablate:
                    for part, ablated in internals.ablations(store, corpora).items():
                        without.setdefault(name, {}).setdefault(part, {})[model] = ablated
    report.public(answers, args.part)
    if in_briefs:
        report.briefs(in_briefs, args.part)
    report.times(answers, forward)
    for name, parts in without.items():
        report.ablations(name, answers[name], parts)


def _own(name: str, args: Namespace) -> None:
    english = name in project.ENGLISH
    wordings = {name: "text"} | ({} if english else {f"{name}, asked in English": "english"})
    for title, wording in wordings.items():
        shares = {"fts5": project.measure_fts5(name, wording)}
        for model in _models(english, args):
            with stores.open_memory(":memory:", model) as memory:
                shares[model] = project.measure(memory, name, wording)
        report.own(title, shares)


if __name__ == "__main__":
    main()
