from semmem.cli import main

main()
