from layerloom.cli.app import main

main()
