from jaxcv.cli import main

main()
