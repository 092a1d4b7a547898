from boatyard.starter.cli.main import main

main()
