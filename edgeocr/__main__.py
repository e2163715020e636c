from edgeocr.cli.main import main

main()
