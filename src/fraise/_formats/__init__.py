"""Read and write files.

An import lists its files (`files`), chooses each one's encoding and format (`recognise`), and
checks and spools the facts that the format's reader yields (`intake`). A sync uses the same
readers, on only the files that have changed (`folders`).
"""
