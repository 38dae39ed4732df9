from fraise._cli import main

main()
