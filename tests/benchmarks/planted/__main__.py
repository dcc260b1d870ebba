from tests.benchmarks.planted import main

main()
