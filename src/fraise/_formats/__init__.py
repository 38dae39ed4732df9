"""Read and write files.

An import lists its files (`files`), chooses each one's encoding (`encoding`) and format
(`recognise`), and checks and spools the facts that the format's reader yields (`intake`).

To add a format, write `read(document) -> Iterator[Entry]` and a `recognises` function, list both in
`recognise`, and name the format in the help of `--format` and in docs/import.md.
"""
