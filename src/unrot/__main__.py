from unrot.cli import main

main()
