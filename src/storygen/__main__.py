from storygen.cli.app import main

main()
