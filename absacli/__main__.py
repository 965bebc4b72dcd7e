from absacli.cli.main import main

main()
