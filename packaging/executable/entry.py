import multiprocessing

from fraise._cli import main

# `serve --processes` starts its children by running this executable again.
multiprocessing.freeze_support()
main()
